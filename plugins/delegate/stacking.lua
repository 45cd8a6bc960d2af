-- Work that starts from another delegate's, as with `--base LABEL`.

local changes = require("delegate.changes")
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
  local base = tree.kept and git.run(home, "rev-parse", tree.kept)
  base = base or changes.commit_of_worktree(require("delegate.landing").tree_of(other), other.name)
  return { base = base, target = tree.target, on_top_of = other.id }
end

--- `pix diff` shows only its own changes, so it must not bring in the other's unseen.
---@param record pix.DelegationRecord
function stacking.check_order(record)
  local id = assert(records.tree(record)).on_top_of
  local other = id and records.get(id)
  if other and other.phase ~= "landed" and other.phase ~= "done" then
    local advice = other.phase == "discarded" and "That work was discarded."
      or ("Merge %s first."):format(other.name)
    pix.error({
      message = ("%s builds on the work of %s, which has not landed"):format(record.name, other.name),
      hint = advice .. " --force merges both all the same.",
    })
  end
end

return stacking
