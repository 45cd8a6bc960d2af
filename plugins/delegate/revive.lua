-- Makes a delegate's worktree again when the delegate is woken after that was removed.

local git = require("delegate.git")
local records = require("delegate.records")
local worktree = require("delegate.worktree")

---@param record pix.DelegationRecord
---@param cwd string The delegate's folder in the worktree.
---@param ctx pix.Context
return function(record, cwd, ctx)
  local home = worktree.home(assert(records.tree(record)))
  if not pix.fs.exists(home) then
    return
  end
  local lacks_setup = records.with_worktree_lock(record, function(latest, tree)
    if not (tree.removed or worktree.is_missing(tree)) then
      -- This notes the files that have gone missing, before a new round could be taken to have deleted them.
      pcall(require("delegate.work").read, latest)
      return tree.lacks_setup
    elseif tree.removed and tree.has_remains then
      worktree.destroy(tree)
    end
    if not git.tip(home, tree.branch) then
      -- Whatever it did is in the target by now, or was thrown away.
      tree.base = worktree.tip_of_target(tree) or tree.base
    end
    worktree.delete_checkout(home, tree.path)
    -- First, so that a worktree which a crash leaves behind is on record.
    pix.delegations.report(record.id, { type = "worktree_made", base = tree.base, lacks_setup = true })
    worktree.make(latest, tree)
    return true
  end)
  if lacks_setup then
    require("delegate.prepare").worktree(records.get(record.id) or record, ctx)
    pix.fs.mkdir(cwd)
  end
end
