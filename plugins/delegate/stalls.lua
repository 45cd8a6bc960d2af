-- The effects that find out whether a delegate has stalled, and end its run if so.

local records = require("delegate.records")
local running_session = require("lib.running_session")

local stalls = {}

--- A host that is being restarted does not answer either, so one silence is no stall.
local ASKS, ANSWER_SECONDS, ASK_PAUSE = 3, 8, 1
local ABORT_SECONDS = 10

---@param record pix.DelegationRecord
function stalls.probe(record)
  local ok, signs
  for _ = 1, ASKS do
    ok, signs = pcall(
      pix.request,
      { id = record.session },
      { type = "pix.probe" },
      { timeout = ANSWER_SECONDS }
    )
    if ok then
      break
    end
    pix.sleep(ASK_PAUSE)
  end
  signs = ok and signs or {}
  pix.delegations.report(
    record.id,
    { type = "probed", quiet = signs.quiet, tool = signs.tool, is_background = signs.is_background }
  )
end

---@param record pix.DelegationRecord
---@param round integer
---@return boolean has_ended
local function ends_soon(record, round)
  return (
    pcall(pix.timeout, ABORT_SECONDS, function()
      local changes, _, _, closer <close> = pix.delegations.changes()
      while closer and not records.round(assert(records.get(record.id)), round).ending do
        changes()
      end
    end)
  )
end

--- A program that cannot abort its run, or does not, is ended. The next round wakes it again.
---@param record pix.DelegationRecord
---@param effect { round: integer }
function stalls.interrupt(record, effect)
  local session = running_session(record.session)
  local can_abort = session and pix.harnesses.get(session.harness).can.abort
  if can_abort and pcall(pix.request, session, { type = "abort" }, { timeout = ANSWER_SECONDS }) then
    if ends_soon(record, effect.round) then
      return
    end
  end
  if session then
    pix.sessions.stop(session)
  end
  ends_soon(record, effect.round)
end

return stalls
