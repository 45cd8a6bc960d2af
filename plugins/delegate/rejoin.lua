-- Lets a workflow's step that runs again find the delegate that it started before, in whatever state that was left.

local records = require("delegate.records")

local rejoin = {}

---@param id string
---@return pix.DelegationRecord?
local function started_as(id)
  local ok, found = pcall(records.find, id)
  local err = found --[[@as pix.Error]]
  if not ok and err.kind ~= "target" then
    error(err, 0)
  end
  return ok and found or nil
end

--- Whether it failed to start, or died before it had read its task.
---@param record pix.DelegationRecord
---@return boolean
local function has_nothing_to_go_on_from(record)
  if record.state == "running" then
    return false
  end
  local has_session = pix.sessions.state(record.session) ~= "closed"
    or (record.file and pix.fs.exists(record.file))
  return not record.details.is_started or (record.details.was_cut_off and not has_session)
end

---@param args table<string, any> Of `delegate`.
---@return string id For a new delegation.
---@return pix.DelegationRecord? earlier The one that this step has started already.
function rejoin.find(args)
  local subject = pix.json.encode({ "delegate", args.agent, args.task, args.label or "", args.model or "" })
  while true do
    local id = pix.workflows.stable_id(subject)
    if not id then
      return pix.uuid()
    end
    local record = started_as(id)
    if not record then
      -- A start that was withdrawn has used its task's id up.
      if not pix.mail.get("task-" .. id) then
        return id
      end
    elseif has_nothing_to_go_on_from(record) then
      require("delegate.closing").close(record)
    elseif record.result or record.state ~= "closed" then
      return id, record
    end
  end
end

--- Whether it has ended early, or waits for the person who has now resumed the workflow.
---@param record pix.DelegationRecord
---@return boolean
function rejoin.needs_push(record)
  local details = record.details
  local is_halted = record.phase == "needs_you" and (details.pending or details.merge_failure) ~= nil
  return details.was_cut_off or details.has_outdated_result or details.needs_restore or is_halted
end

return rejoin
