-- Goes on with the backlogs and the queued delegations that a reboot has cut off.

---@class pix.RestoredWork: pix.Outcome
---@field outcome "restored"|"would_restore"|"failed"
---@field kind "backlog"|"delegation"
---@field name string
---@field cwd? string

--- A workflow with a script is left to `pix workflows resume`, since it may repeat what it did outside its steps.
---@return { entry: pix.RestoredWork, go_on: function, id: string }[]
local function lost_work()
  local lost, has_halted_task = {}, {}
  pix.delegations.catch_up()
  for _, record in ipairs((require("delegate.records").list({ recent = 0 }))) do
    if record.details.needs_restore and record.backlog then
      has_halted_task[record.workflow] = true
    elseif record.details.needs_restore then
      local entry = { kind = "delegation", name = record.name, short_id = record.short_id, cwd = record.cwd }
      lost[#lost + 1] = { entry = entry, go_on = pix.delegations.go_on, id = record.id }
    end
  end
  for _, workflow in ipairs(pix.workflows.list()) do
    if
      workflow.jobs
      and (workflow.state == "interrupted" or (has_halted_task[workflow.id] and workflow.state ~= "stopped"))
    then
      local entry = { kind = "backlog", name = workflow.name, short_id = "backlog", cwd = workflow.cwd }
      lost[#lost + 1] = { entry = entry, go_on = pix.workflows.resume, id = workflow.name }
    end
  end
  return lost
end

---@param is_dry boolean?
---@return pix.RestoredWork[]
return function(is_dry)
  local entries = {}
  for i, one in ipairs(lost_work()) do
    entries[i], one.entry.ok = one.entry, true
    if not is_dry then
      require("lib.outcomes").attempt(one.entry, one.go_on, one.id)
    end
    one.entry.outcome = is_dry and "would_restore" or one.entry.ok and "restored" or "failed"
  end
  return entries
end
