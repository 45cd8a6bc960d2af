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

---@param listed pix.Delegation[]
---@return table<string, boolean> has_changed By id.
function present.look_at_worktrees(listed)
  local waiting, has_changed, lookers = {}, {}, {}
  for _, delegation in ipairs(listed) do
    -- The merge queue may be removing the worktree of one that is landing.
    if delegation.worktree and delegation.phase ~= "starting" and delegation.phase ~= "landing" then
      table.insert(waiting, delegation.id)
    end
  end
  for i = 1, AT_ONCE do
    lookers[i] = function()
      while waiting[1] do
        local record = records.get(table.remove(waiting))
        if record and record.worktree then
          has_changed[record.id] = look_at_worktree(record)
        end
      end
    end
  end
  pix.all(lookers)
  return has_changed
end

--- With what their running sessions have cost so far.
---@param listed pix.Delegation[]
---@return pix.Delegation[]
function present.with_costs(listed)
  local running = {}
  for _, session in ipairs(pix.sessions.list({ live = true })) do
    running[session.id] = session
  end
  for _, delegation in ipairs(listed) do
    local session = running[delegation.session]
    local record = session and delegation.fork and records.get(delegation.id)
    if session then
      delegation.cost = math.max(session.cost - (record and record.details.inherited_cost or 0), 0)
      delegation.unpriced = require("lib.estimates").unpriced(session)
    end
  end
  return listed
end

---@param listed pix.Delegation[]
---@return pix.Delegation[]
function present.of(listed)
  local has_changed, delegations = present.look_at_worktrees(listed), pix.array()
  for i, delegation in ipairs(listed) do
    delegations[i] = has_changed[delegation.id] and records.public(delegation) or delegation
    delegations[i].details = nil
  end
  return present.with_costs(delegations)
end

return present
