-- What a delegation did when, from its rounds.

---@class pix.TimeSpan
---@field kind "working"|"checking"|"waiting"|"landing"
---@field from number In Unix seconds.
---@field to number

---@param delegation pix.Delegation|pix.ReportEntry
---@return pix.TimeSpan[]
return function(delegation)
  local spans, now = {}, pix.now()
  local function add(kind, from, to)
    spans[#spans + 1] = from and to and { kind = kind, from = pix.unix_time(from), to = pix.unix_time(to) }
      or nil
  end
  for i, round in ipairs(delegation.rounds) do
    local later, phase = delegation.rounds[i + 1], delegation.phase
    add("working", round.started_at, round.ended_at or delegation.needs_you_since or now)
    add("checking", round.ended_at, round.checked_at or (not later and phase == "checking" and now))
    if round.refusal and round.refusal ~= "account" then
      add("waiting", round.ended_at, later and later.started_at or (phase == "waiting" and now))
    elseif delegation.merge and round.check and round.check.passed then
      local landed_at = phase == "landing" and now or delegation.ended_at
      add(
        "landing",
        round.checked_at,
        later and later.cause == "merge" and later.started_at or (not later and landed_at)
      )
    end
  end
  return spans
end
