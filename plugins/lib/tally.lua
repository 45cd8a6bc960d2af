-- Counts what needs a person and what goes on, for a status bar. It asks no session, no git and no other machine.

local tally = {}

--- Such a delegation is at work, although its session may be idle or not there.
local IS_BUSY = { starting = true, checking = true, landing = true }

---@class pix.Tally
---@field needs_you integer
---@field working integer
---@field ready integer
---@field failed integer
---@field idle integer

--- A delegate and its session count once.
---@param sessions pix.Session[] The running ones.
---@param phases table<string, pix.Phase> By session.
---@return pix.Tally
function tally.of(sessions, phases)
  local counts, kinds = { needs_you = 0, working = 0, ready = 0, failed = 0, idle = 0 }, {}
  for id, phase in pairs(phases) do
    kinds[id] = IS_BUSY[phase] and "working" or phase ~= "working" and counts[phase] and phase or nil
  end
  for _, session in ipairs(sessions) do
    local kind = kinds[session.id]
    if session.status == "needs_you" or (session.status == "working" and not session.subagent) then
      kind = kind == "needs_you" and kind or session.status
    end
    kinds[session.id] = kind or not session.subagent and "idle" or nil
  end
  for _, kind in pairs(kinds) do
    counts[kind] = counts[kind] + 1
  end
  return counts
end

--- Idle sessions show only when there is nothing else to say.
---@param counts pix.Tally
---@return string
function tally.line(counts)
  local parts = {}
  for _, kind in ipairs({ "needs_you", "working", "ready", "failed", "idle" }) do
    local word = kind ~= "needs_you" and kind or counts[kind] == 1 and "needs you" or "need you"
    if counts[kind] > 0 and not (kind == "idle" and parts[1]) then
      parts[#parts + 1] = ("%d %s"):format(counts[kind], word)
    end
  end
  return table.concat(parts, " · ")
end

return tally
