-- Where a delegate's own work begins: the commits of others that it has started from or taken in.

local git = require("delegate.git")
local notes = require("delegate.work.notes")
local objects = require("delegate.objects")

local origin = {}

---@class pix.Origin
---@field commits string[] The latest commits in its history that are not its own. Usually one.
---@field commit string One that stands for them all.
---@field tree string That commit's.

--- Whether the worktree's reflog has it as a new commit, and not only as a place that HEAD has moved to.
---@param tree pix.Worktree
---@param commit string
---@return boolean
function origin.was_made_here(tree, commit)
  local log = git.try(
    tree.path,
    "log",
    "--walk-reflogs",
    "--no-show-signature",
    "--format=%H %gs",
    "HEAD",
    "--"
  ) or ""
  for action in log:gmatch(commit .. " ([^\n]*)") do
    local is_move = action:find("^checkout") or action:find("^reset") or action:find("[Ff]ast%-forward$")
    if action ~= "" and not (is_move or action:find("%(start%)") or action:find("%(finish%)")) then
      return true
    end
  end
  return false
end

---@param tree pix.Worktree
---@param head string A commit with all the delegate's history.
---@param onto string? The commit that it is to be merged into, if that is not the tip of its target.
---@return pix.Origin
function origin.of(tree, head, onto)
  local path, others = tree.path, { tree.base }
  -- The note covers commits that the delegate took in, and that the user has rewritten since.
  for commit in (notes.read(tree, "round").origin or ""):gmatch("%x+") do
    others[#others + 1] = commit
  end
  others[#others + 1] = tree.target and "refs/heads/" .. tree.target
  others[#others + 1] = onto
  others = git.lines(git.run(path, "rev-list", "--no-walk", "--ignore-missing", table.unpack(others)))
  local has_shared, shared = git.ask(path, "merge-base", "--all", head, table.unpack(others))
  local commits = has_shared and git.lines(shared) or { tree.base }
  local commit = commits[1]
  for i = 2, #commits do
    commit =
      objects.scratch_commit(path, objects.merge_commits(path, commit, commits[i]), { commit, commits[i] })
  end
  return { commits = commits, commit = commit, tree = objects.tree_of(path, commit) }
end

return origin
