-- A delegate that inherits its parent's conversation, and reads it from the parent's prompt cache.

local records = require("delegate.records")

local fork = {}

local PENDING_CALL = "This call was still running in the parent session when you were forked from it. "
  .. "Its outcome goes to the parent. Do not repeat it."
local MOVED = "\n\nIMPORTANT: YOUR WORKING DIRECTORY HAS CHANGED. Your folder is %s. The system prompt and the "
  .. "conversation above name your parent's checkout, %s, where your edits are refused. "
  .. "In every such path, put %s in its place, or use relative paths."

---@param record { parent?: string, model?: string, thinking?: string }
---@param with_body boolean
---@return pix.Capture
local function usable_capture(record, with_body)
  local capture = pix.replay.capture({ id = record.parent }, { body = with_body })
  if capture.model ~= record.model then
    pix.error(("its model is not %s, whose cache the parent has"):format(capture.model))
  elseif capture.thinking ~= record.thinking then
    pix.error("its thinking level is not the parent's")
  end
  return capture
end

---@param ok boolean
---@param err any
---@return pix.ForkState
local function state(ok, err)
  return { replayed = ok, reason = not ok and (type(err) == "table" and err.message or tostring(err)) or nil }
end

--- What the parent can tell before the fork starts.
---@param record { parent?: string, model?: string, thinking?: string }
---@return pix.ForkState
function fork.foresee(record)
  return state(pcall(usable_capture, record, false))
end

--- A replayed request keeps the parent's system prompt, so the rest has to go in the first message.
---@param record pix.DelegationRecord
---@param task string
---@return string
function fork.first_message(record, task)
  local opening =
    "You are now a fork of this session: the conversation above is your parent's, which goes on without you."
  local cwd = record.details.assignment.cwd
  local tree, place = records.tree_or_copy(record), ("Your folder is %s."):format(cwd)
  if tree then
    place = MOVED:format(cwd, tree.repository, tree.path)
  end
  return ("%s %s\n\n%s\n\nYour task:\n\n%s"):format(opening, place, record.details.role, task)
end

--- In the fork's own host, before its first run.
---@param record pix.DelegationRecord
---@param session pix.Session
function fork.inherit(record, session)
  local was_set_up = record.details.inherited_by ~= nil
  local may_replay = not was_set_up and assert(record.fork).replayed
  local ok, result = pcall(usable_capture, record, may_replay)
  local capture = may_replay and ok and result or nil
  local request = { type = "inherit", note = PENDING_CALL, capture = capture, onEnd = "delegate.fork_ended" }
  local was_taken, err = pcall(pix.request, session, request)
  local event = { type = "forked", inherited_by = session.pid }
  if may_replay then
    event.fork = ok and state(was_taken, err) or state(ok, result)
  end
  pix.delegations.report(record.id, event)
  if was_set_up then
    fork.note_end(record.id, "its session was resumed")
  end
end

--- The fork sends its own requests from now on.
---@param id string
---@param reason string
function fork.note_end(id, reason)
  local record = records.get(id)
  if record and assert(record.fork).replayed then
    pix.delegations.report(id, { type = "forked", fork = state(false, reason) })
  end
end

return fork
