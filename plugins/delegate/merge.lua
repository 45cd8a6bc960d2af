-- Merges a worktree into a branch. The merge is made in a scratch checkout, and the branch then only moves forward.
-- So a conflict or a kill leaves the user's checkout and the delegate's as they were.

local changes = require("delegate.changes")
local git = require("delegate.git")
local worktree = require("delegate.worktree")

--- The scratch checkout has no installed tools for hooks to run.
local NO_HOOKS = "core.hooksPath=/dev/null"

---@class pix.MergeOptions
---@field style "merge"|"squash"|"rebase"
---@field into? string
---@field resolve? boolean
---@field force? boolean

---@type table<string, fun(scratch: string, work: string, target: string, message: string)>
local STYLES = {
  merge = function(scratch, work, _, message)
    git.run(scratch, "-c", NO_HOOKS, "merge", "--ff", "--no-edit", "-m", message, work)
  end,
  squash = function(scratch, work, target, message)
    git.run(scratch, "-c", NO_HOOKS, "merge", "--ff", "--squash", work)
    local subjects =
      git.run(scratch, "log", "--reverse", "--no-merges", "--format=- %s", target .. ".." .. work)
    git.run(scratch, "-c", NO_HOOKS, "commit", "--allow-empty", "-m", message, "-m", subjects)
  end,
  rebase = function(scratch, work, target)
    git.run(scratch, "-c", NO_HOOKS, "-c", "rebase.updateRefs=false", "rebase", target, work)
  end,
}

---@param tree pix.Worktree
---@param target string The commit to merge into.
---@param merge fun(scratch: string)
---@return string? commit
---@return string[] conflicts
local function in_scratch_checkout(tree, target, merge)
  local home, scratch = worktree.home(tree), tree.path .. ".merging"
  -- Also what a killed merge has left.
  local function clear()
    pix.fs.remove(scratch, { recursive = true })
    git.try(home, "worktree", "remove", "--force", "--force", scratch)
  end
  clear()
  git.run(home, "-c", NO_HOOKS, "worktree", "add", "--quiet", "--detach", scratch, target)
  local ok, err = pcall(merge, scratch)
  local commit = ok and git.run(scratch, "rev-parse", "HEAD") or nil
  local conflicts = git.entries(git.run(scratch, "diff", "--name-only", "-z", "--diff-filter=U"))
  clear()
  if not ok and #conflicts == 0 then
    error(err, 0)
  end
  return commit, conflicts
end

--- The files to which a commit adds the start of a conflict. A new file may be a test's sample, and does not count.
---@param home string
---@param before string
---@param commit string
---@return string[]
local function with_new_markers(home, before, commit)
  local found, file = {}, nil
  local flags = { "-r", "--unified=0", "--no-prefix", "--diff-filter=M", "-G^<<<<<<< ", before, commit }
  for line in git.run(home, "diff-tree", table.unpack(flags)):gmatch("[^\n]+") do
    file = line:match("^%+%+%+ ([^\t]+)") or file
    found[#found + 1] = line:find("^%+<<<<<<< ") and found[#found] ~= file and file or nil
  end
  return found
end

--- git refuses if the branch has moved meanwhile, or if a file that the user has changed would be overwritten.
---@param home string
---@param branch string
---@param commit string
local function move_forward(home, branch, commit)
  for entry in (git.run(home, "worktree", "list", "--porcelain") .. "\n\n"):gmatch("(.-\n)\n") do
    local checkout = entry:match("^worktree ([^\n]+)")
    if entry:find("\nbranch refs/heads/" .. branch .. "\n", 1, true) and pix.fs.exists(checkout) then
      local flags = { "--ff-only", "--no-overwrite-ignore", "--quiet", commit }
      local ok, err = pcall(git.run, checkout, "-c", "merge.autoStash=false", "merge", table.unpack(flags))
      return ok
        or pix.error({
          message = ("nothing was merged, because of the state of your checkout %s"):format(checkout),
          hint = (err --[[@as pix.Error]]).message,
        })
    end
  end
  git.run(home, "fetch", "--quiet", "--no-recurse-submodules", ".", commit .. ":refs/heads/" .. branch)
end

--- Call it in `worktree.with_lock`.
---@param tree pix.Worktree
---@param name string The delegate's.
---@param branch string
---@param options pix.MergeOptions
---@return pix.Merged? merged
---@return string[] conflicts
return function(tree, name, branch, options)
  local home = worktree.home(tree)
  local target = git.tip(home, branch)
    or pix.error({ message = "there is no branch " .. branch, hint = "--into names another." })
  local work, content, committed = changes.commit_of_worktree(tree, name)
  local commit, conflicts = in_scratch_checkout(tree, target, function(scratch)
    STYLES[options.style](scratch, work, target, ("Merge the work of %s"):format(name))
  end)
  if not commit then
    return nil, conflicts
  end
  local marked = options.force and {} or with_new_markers(home, target, commit)
  if marked[1] then
    pix.error({
      message = ("%s has left conflict markers, so nothing was changed:\n  %s"):format(
        name,
        table.concat(marked, "\n  ")
      ),
      hint = "Send it a message to remove them. --force merges it all the same.",
    })
  end
  local was_empty = git.try(home, "diff-tree", "--quiet", target, commit) ~= nil
  if not was_empty then
    move_forward(home, branch, commit)
  end
  return {
    into = branch,
    commit = was_empty and target or commit,
    content = content,
    committed = committed,
    was_empty = was_empty,
  },
    conflicts
end
