-- Shows a person the delegates of the session that they have left. The results still go to that session.

local records = require("delegate.records")

local RESULT_COLUMNS = 500

---@param record pix.DelegationRecord
---@return boolean
local function has_unseen_news(record)
  local details = record.details
  if details.returned or details.untold then
    return true
  end
  local message = details.news_message and pix.mail.get(details.news_message)
  return message ~= nil and message.state == "queued"
end

---@param delegation pix.Delegation?
local function show_end(delegation)
  if delegation and (delegation.result or delegation.state == "gone") then
    local result = delegation.result
    local outcome = result and "has a result: " .. pix.ui.fit(result.text, RESULT_COLUMNS) or "is gone."
    local text = "Delegate %s of the session that you left %s\n`/pix delegation_status %s` shows all of it."
    pix.ui.notify(text:format(delegation.name, outcome, delegation.name), "warning")
  end
end

---@param session pix.Session
---@param previous string? The id of the session that was left. None after a reload.
return function(session, previous)
  for _, record in ipairs(records.list({ session = previous or session.id })) do
    local is_running = record.state == "running"
    if record.parent ~= session.id and (is_running or (previous and has_unseen_news(record))) then
      pix.delegations.carry_over(record.id, session.id)
      pix.task(function()
        require("lib.after_start")()
        if previous and is_running then
          local text =
            "Delegate %s still works for the session that you left. Its result goes there, and is shown here."
          pix.ui.notify(text:format(record.name), "warning")
        end
        show_end(pix.delegations.wait(record, { goal = "result", outwait_budget = true }))
      end)
    end
  end
end
