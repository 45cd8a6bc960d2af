-- The commits that a delegate has made on a detached HEAD, and then left. They are not part of its work, but only the
-- worktree's reflog knows of them, and that goes with the worktree.

local git = require("delegate.git")

---@param tree pix.Worktree
---@param found pix.Work
---@return string[] commits
return function(tree, found)
  local log = require("delegate.work.reflog").read(tree)
  local is_left, lines, commits = log.is_left, {}, {}
  if not next(is_left) then
    return commits
  end
  -- Those were on its branch, until it amended or rebased them.
  local earlier_tips = git.try(tree.path, "rev-list", "--walk-reflogs", "refs/heads/" .. tree.branch, "--")
  for _, commit in ipairs(git.lines(earlier_tips or "")) do
    is_left[commit] = nil
  end
  for commit in pairs(is_left) do
    lines[#lines + 1] = commit .. "\n"
  end
  local place = { cwd = tree.path, stdin = table.concat(lines) }
  local flags =
    { "--ignore-missing", "--stdin", "--not", "--branches", "--tags", "--remotes", found.head, "--" }
  for _, commit in ipairs(git.lines(git.run(place, "rev-list", table.unpack(flags)))) do
    commits[#commits + 1] = is_left[commit] and log.is_made_here[commit] and commit or nil
  end
  return commits
end
