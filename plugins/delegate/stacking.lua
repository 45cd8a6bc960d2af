-- Work that starts from another delegate's, as with `--base LABEL`.

local git = require("delegate.git")
local records = require("delegate.records")

local stacking = {}

--- The other delegate's work as a commit, with what it has left uncommitted. The new work has the same target.
---@param other pix.DelegationRecord
---@return { base: string, target?: string, on_top_of?: string }
function stacking.starting_point(other)
  local tree = records.tree(other)
    or pix.error({ kind = "usage", message = ("--base: %s has no worktree"):format(other.name) })
  local home = require("delegate.worktree").home(tree)
  if other.merged then
    return { base = other.merged.commit, target = other.merged.into }
  elseif tree.removed and not tree.kept then
    return { base = git.tip(home, tree.target) or tree.base, target = tree.target }
  elseif other.phase == "starting" then
    pix.error({ message = ("--base: %s has not begun yet"):format(other.name) })
  end
  local point =
    { base = tree.kept and git.run(home, "rev-parse", tree.kept), target = tree.target, on_top_of = other.id }
  if not point.base then
    local objects = require("delegate.objects")
    local found = require("delegate.work").read(require("delegate.landing").with_worktree(other))
    local obstacle = require("delegate.work.obstacles").to_merging(other, found)
    if obstacle then
      pix.error({ message = "--base: " .. obstacle.message, hint = obstacle.hint })
    end
    -- A merge takes only the commits after its base, so this one never reaches a branch.
    point.base = found.content == objects.tree_of(home, found.head) and found.head
      or objects.scratch_commit(home, found.content, found.parents)
  end
  return point
end

--- The delegation whose worktree is on a branch.
---@param git_dir string
---@param branch string?
---@return pix.DelegationRecord?
function stacking.owner_of(git_dir, branch)
  if not (branch and branch:find("^pix[/-]")) then
    return nil
  end
  for _, record in ipairs((records.list({ recent = 0 }))) do
    local tree = records.tree(record)
    if tree and not tree.removed and tree.branch == branch and tree.git_dir == git_dir then
      return record
    end
  end
end

--- The delegation whose work it started from.
---@param record pix.DelegationRecord
---@return pix.DelegationRecord?
function stacking.below(record)
  local id = assert(records.tree(record)).on_top_of
  return id and records.get(id) or nil
end

--- The branch that it is merged into unless `--into` names one. Stacked work goes where the work below it went.
---@param record pix.DelegationRecord
---@return string?
function stacking.target(record)
  local below = stacking.below(record)
  return below and below.merged and below.merged.into or assert(records.tree(record)).target
end

--- The same order, except that each comes after the one that it builds on.
---@param listed pix.DelegationRecord[]
---@return pix.DelegationRecord[]
function stacking.in_order(listed)
  local waiting, ordered = {}, {}
  local function add(id)
    local record = waiting[id]
    if record then
      waiting[id] = nil
      add((records.tree(record) or {}).on_top_of or "")
      table.insert(ordered, record)
    end
  end
  for _, record in ipairs(listed) do
    waiting[record.id] = record
  end
  for _, record in ipairs(listed) do
    add(record.id)
  end
  return ordered
end

return stacking
