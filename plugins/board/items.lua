-- Makes one list of the running sessions, the delegates that wait for review, and the workflows.

local state = require("board.state")

--- What a row stands for. One that is no running session has only some of a session's fields.
---@class pix.BoardItem: pix.Session
---@field delegation? pix.Delegation
---@field workflow? pix.Workflow

local WORKFLOW_STATUS = { running = "working", failed = "needs_you", interrupted = "needs_you" }

---@param delegation pix.Delegation
---@return string?
local function parent_of(delegation)
  return delegation.workflow and "workflow " .. delegation.workflow or delegation.parent
end

--- A copy that is listed under the project that it works for, and not under its worktree.
---@param session pix.Session
---@param delegation pix.Delegation
---@return pix.BoardItem
local function as_delegate(session, delegation)
  local item = { delegation = delegation, parent = parent_of(delegation), cwd = delegation.cwd }
  for field, value in pairs(session) do
    item[field] = item[field] or value
  end
  return item
end

---@return pix.BoardItem[]
return function()
  local items, is_running = {}, {}
  for _, session in pairs(state.sessions) do
    local delegation = not session.host and state.delegations[session.id] or nil
    items[#items + 1] = delegation and as_delegate(session, delegation) or session
    is_running[session.id] = is_running[session.id] or not session.host
  end
  for id, delegation in pairs(state.delegations) do
    items[#items + 1] = not is_running[id]
        and {
          id = id,
          short_id = delegation.short_id,
          harness = delegation.harness,
          name = delegation.name,
          cwd = delegation.cwd,
          parent = parent_of(delegation),
          status = "closed",
          status_at = delegation.ended_at or delegation.started_at,
          model = delegation.model,
          file = delegation.file,
          cost = delegation.cost,
          unpriced = delegation.unpriced,
          delegation = delegation,
        }
      or nil
  end
  for _, workflow in ipairs(state.workflows) do
    items[#items + 1] = {
      id = "workflow " .. workflow.id,
      short_id = workflow.name,
      name = workflow.name,
      cwd = workflow.cwd,
      status = WORKFLOW_STATUS[workflow.state] or "closed",
      status_at = workflow.updated_at,
      cost = workflow.cost,
      unpriced = state.unpriced[workflow.id],
      workflow = workflow,
    }
  end
  return items
end
