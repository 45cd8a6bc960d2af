-- A copy of the checkout as it is now, for an agent whose changes are not wanted, such as the reviewer.
-- It is a git worktree without a branch. Nothing in it is kept, so it can be removed and made again at any time.

local fill = require("delegate.copy_contents")
local git = require("delegate.git")
local notes = require("delegate.work.notes")
local worktree = require("delegate.worktree")

local copy = {}

--- Changes nothing yet. Nil outside a repository with a commit.
---@param cwd string
---@param name string Unique.
---@return pix.Worktree?
---@return string? cwd The same folder in the copy.
function copy.plan(cwd, name)
  -- A folder that git ignores would not be in the copy. A repository of dotfiles would bring the whole home with it.
  local top = git.try(cwd, "rev-parse", "--show-toplevel")
  local is_covered = top
    and top ~= pix.fs.real_path(pix.paths().home)
    and git.try(cwd, "rev-parse", "--verify", "HEAD^{commit}")
    and not git.try(cwd, "check-ignore", "--quiet", ".")
  if is_covered then
    return worktree.at(worktree.site(cwd, "HEAD"), name)
  end
end

--- Call it in `worktree.with_lock`.
---@param tree pix.Worktree
function copy.remove(tree)
  require("delegate.resources").release(tree, tree.path)
  worktree.delete_checkout(worktree.home(tree), tree.path)
  worktree.delete_folder(tree.path:match("(.*)/"))
end

--- Makes it, unless it is there and whole.
---@param record pix.DelegationRecord
---@param ctx { via: string }
function copy.provide(record, ctx)
  local assignment, prepare = record.details.assignment, require("delegate.prepare")
  local tree = assert(assignment.copy)
  local is_new = worktree.with_lock(tree, function()
    if not worktree.is_missing(tree) then
      return false
    end
    copy.remove(tree)
    notes.write(tree, "unfinished", {})
    local head = git.run(tree.repository, "rev-parse", "HEAD")
    worktree.add(tree, tree.path, { "--detach", tree.path, head })
    fill.uncommitted(tree.repository, tree.path)
    return true
  end)
  if is_new then
    prepare.workplace(record, require("delegate.rule_files").lacking(tree, record.harness), ctx)
    fill.packages(tree.repository, tree.path)
    pix.fs.mkdir(assignment.cwd)
    notes.remove(tree, "unfinished")
  end
end

--- Removes a delegation's copy, if it has one that no session is in or on its way to.
---@param record pix.DelegationRecord
function copy.release(record)
  local tree = record.details.assignment.copy
  return tree
    and worktree.with_lock(tree, function()
      -- Whoever wakes it takes this lock after storing `starting`.
      local state = pix.sessions.state(record.session)
      if state ~= "starting" and state ~= "running" and not require("delegate.removal").occupied(tree) then
        copy.remove(tree)
      end
    end)
end

return copy
