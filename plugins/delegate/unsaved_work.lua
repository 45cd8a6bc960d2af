-- Whether removing a worktree and its branch would lose work.

local git = require("delegate.git")
local worktree = require("delegate.worktree")

--- Whether the target has the same changes in other commits, as after a squash or a rebase.
---@param tree pix.Worktree
---@param commit string
---@return boolean
local function has_equivalent(tree, commit)
  local home = worktree.home(tree)
  local target = git.tip(home, tree.target)
  local fork_point = target and git.try(home, "merge-base", target, commit)
  if not (target and fork_point) then
    return false
  end
  local has_merges = git.run(home, "rev-list", "--merges", fork_point .. ".." .. commit) ~= ""
  local squashed = require("delegate.objects").scratch_commit(home, commit .. "^{tree}", { fork_point })
  return not has_merges and not git.run(home, "cherry", target, commit):find("+", 1, true)
    or git.run(home, "cherry", target, squashed):find("^%-") ~= nil
end

---@param tree pix.Worktree
---@param commit string
---@param own_branch string? The one that the worktree is on.
---@return boolean
local function is_merged(tree, commit, own_branch)
  local holders =
    git.run(worktree.home(tree), "for-each-ref", "--format=%(refname)", "--contains", commit, "refs/heads")
  for branch in holders:gmatch("refs/heads/([^\n]+)") do
    -- Another delegate's branch may be removed as well.
    if branch == tree.target or branch ~= own_branch and not branch:find("^pix[/-]") then
      return true
    end
  end
  return commit == tree.base or has_equivalent(tree, commit)
end

---@param tree pix.Worktree
---@param found pix.Work? Nil if its folder is gone.
---@return string? why
---@return boolean has_commits Whether it has any of its own, merged or not.
return function(tree, found)
  if found and require("delegate.work").has_uncommitted(found) then
    return "it has uncommitted changes", false
  end
  for _, commit in ipairs(found and require("delegate.work.left_commits")(tree, found) or {}) do
    if not is_merged(tree, commit) then
      return "it has commits that are on no branch", false
    end
  end
  local has_commits = false
  for _, commit in ipairs(found and found.parents or { git.tip(worktree.home(tree), tree.branch) }) do
    if not is_merged(tree, commit, found and found.snapshot.branch) then
      return "it has commits that are not merged", true
    end
    has_commits = has_commits or commit ~= tree.base
  end
  return nil, has_commits
end
