-- Reads what no session's events report: delegations, workflows, and the sessions that a reboot closed.

local state = require("board.state")

local records = {}

local RECENT_SECONDS = 24 * 3600
--- Of the finished delegations without a worktree, the board looks at this many.
local MOST_FINISHED = 200

--- Work in a worktree waits for a merge or a discard. Other results stay for a day, unless a parent has had a good one.
---@param delegation pix.Delegation
---@param recent string
---@return boolean
local function is_shown(delegation, recent)
  if delegation.worktree or not delegation.ended_at then
    return true
  end
  local is_with_parent = delegation.parent and delegation.phase == "done"
  return not (delegation.state == "closed" or is_with_parent) and delegation.ended_at > recent
end

--- Asks neither git nor any session.
function records.read_work()
  local recent = os.date("!%Y-%m-%dT%H:%M:%S", os.time() - RECENT_SECONDS) --[[@as string]]
  local delegations, workflows, has_delegate = {}, {}, {}
  local listed = pix.delegations.list({ recent = MOST_FINISHED })
  state.unpriced = require("lib.estimates").unpriced_by_workflow(listed)
  for _, delegation in ipairs(listed) do
    if is_shown(delegation, recent) then
      delegations[delegation.session], has_delegate[delegation.workflow or ""] = delegation, true
    end
  end
  for _, workflow in ipairs(pix.workflows.list()) do
    if workflow.state ~= "done" or has_delegate[workflow.id] then
      table.insert(workflows, workflow)
    end
  end
  state.delegations, state.workflows, state.unsent =
    delegations, workflows, require("board.diff.comments").counts()
end

function records.read_lost()
  -- That plugin may be turned off.
  local ok, lost = pcall(pix.call, "restore", { dry_run = true })
  state.lost = ok and lost or {}
end

--- Finds what happened while nothing watched: a crash, or a person's edits in a worktree. It arrives as changes.
function records.catch_up()
  pix.delegations.catch_up()
  require("delegate.present").look_at_worktrees((pix.delegations.list({ recent = 0 })))
end

return records
