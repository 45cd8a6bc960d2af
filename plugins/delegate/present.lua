-- Adds to delegations what may have changed since their last round: the files in a worktree, and a session's cost.

local records = require("delegate.records")

local present = {}

--- Each one starts git, so they are not all asked at once.
local AT_ONCE = 4

--- Stores what it finds, so that the next look is quick and the board has it too.
---@param record pix.DelegationRecord
local function look_at_worktree(record)
  local known = record.details.changes
  local found = require("delegate.changes").of(record, known)
  if found ~= known then
    pix.delegations.report(record.id, { type = "inspected", changes = found })
  end
  return found ~= known
end

---@param listed pix.DelegationRecord[]
---@return table<string, boolean> has_changed By id.
function present.look_at_worktrees(listed)
  local waiting, has_changed, lookers = {}, {}, {}
  for _, record in ipairs(listed) do
    if record.worktree and record.phase ~= "starting" then
      table.insert(waiting, record)
    end
  end
  for i = 1, AT_ONCE do
    lookers[i] = function()
      while waiting[1] do
        local record = table.remove(waiting)
        has_changed[record.id] = look_at_worktree(record)
      end
    end
  end
  pix.all(lookers)
  return has_changed
end

---@param listed pix.DelegationRecord[]
---@return pix.Delegation[]
function present.of(listed)
  local has_changed, running, delegations = present.look_at_worktrees(listed), {}, pix.array()
  for _, session in ipairs(pix.sessions.list({ live = true })) do
    running[session.id] = session
  end
  for i, record in ipairs(listed) do
    local delegation, session =
      has_changed[record.id] and records.public(record) or record, running[record.session]
    if session then
      delegation.cost = math.max(session.cost - (record.details.inherited_cost or 0), 0)
    end
    delegations[i], delegation.details = delegation, nil
  end
  return delegations
end

return present
