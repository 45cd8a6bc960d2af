-- Where a delegate's own work begins: the commits of others that it has started from or taken in.

local git = require("delegate.git")
local notes = require("delegate.work.notes")
local objects = require("delegate.objects")
local reflog = require("delegate.work.reflog")

local origin = {}

local MOST_EARLIER_TIPS = 100

---@class pix.Origin
---@field commits string[] The latest commits in its history that are not its own. Usually one.
---@field commit string One that stands for them all.
---@field tree string That commit's.
---@field others string The ids of the commits that the work was compared with.

--- The latest commits that `head` shares with its base, its target, what was noted of that, and `more`.
---@param tree pix.Worktree
---@param head string
---@param more string[]
---@return string[] commits
---@return string[] others The commits that it was compared with.
local function shared_with(tree, head, more)
  local others = { tree.base, table.unpack(more) }
  for commit in (notes.read(tree, "round").origin or ""):gmatch("%x+") do
    others[#others + 1] = commit
  end
  others[#others + 1] = tree.target and "refs/heads/" .. tree.target
  others[#others + 1] = tree.upstream
  others[#others + 1] = "--"
  local flags =
    { "--no-walk", "--ignore-missing", "--no-commit-header", "--format=%H %T", table.unpack(others) }
  others = {}
  for commit, files in git.run(tree.path, "rev-list", table.unpack(flags)):gmatch("(%x+) (%x+)") do
    others[#others + 1] = commit
    objects.remember_tree(commit, files)
  end
  local shared = others[1]
    and select(2, git.ask(tree.path, "merge-base", "--all", head, table.unpack(others)))
  return git.lines(shared or ""), others
end

--- The commits that it has taken in from its target, also those that the user has since removed from there.
---@param tree pix.Worktree
---@param head string
---@return string[]
function origin.taken_in(tree, head)
  local earlier_tips = tree.target
    and git.try(
      tree.path,
      "rev-list",
      "--walk-reflogs",
      "-n",
      tostring(MOST_EARLIER_TIPS),
      "refs/heads/" .. tree.target,
      "--"
    )
  -- The target may also have had the delegate's own commits for a while, if someone has tried a merge by hand.
  for _, more in ipairs({ git.lines(earlier_tips or ""), {} }) do
    local commits, has_own = shared_with(tree, head, more), false
    for _, commit in ipairs(commits) do
      has_own = has_own or (commit ~= tree.base and reflog.read(tree).is_made_here[commit] == true)
    end
    if not has_own then
      return commits
    end
  end
  return { notes.read(tree, "round").origin }
end

---@param tree pix.Worktree
---@param commits string[]
---@param others string[]
---@return pix.Origin
local function made_of(tree, commits, others)
  commits[1] = commits[1] or tree.base
  local path, commit = tree.path, commits[1]
  for i = 2, #commits do
    commit =
      objects.scratch_commit(path, objects.merge_commits(path, commit, commits[i]), { commit, commits[i] })
  end
  return {
    commits = commits,
    commit = commit,
    tree = objects.tree_of(path, commit),
    others = table.concat(others, " "),
  }
end

---@param tree pix.Worktree
---@param head string A commit with all the delegate's history.
---@param onto string? The commit that it is to be merged into, if that is not the tip of its target.
---@return pix.Origin
function origin.of(tree, head, onto)
  return made_of(tree, shared_with(tree, head, { onto }))
end

--- With this one, all that `onto` lacks counts as its own work, whoever has written it.
---@param tree pix.Worktree
---@param head string
---@param onto string
---@return pix.Origin
function origin.against(tree, head, onto)
  return made_of(tree, git.lines(git.try(tree.path, "merge-base", "--all", head, onto) or ""), { onto })
end

return origin
