-- The commits that a delegate has made on a detached HEAD, and then left. They are not part of its work, but only the
-- worktree's reflog knows of them, and that goes with the worktree.

local git = require("delegate.git")

local SHORTEST_ID = 40

---@param tree pix.Worktree
---@param found pix.Work
---@return string[] commits
return function(tree, found)
  local flags = { "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD", "--" }
  local log, is_left, lines = git.try(tree.path, "log", table.unpack(flags)) or "", {}, {}
  for from in log:gmatch("checkout: moving from (%x+) to ") do
    if #from >= SHORTEST_ID then
      is_left[from], lines[#lines + 1] = true, from .. "\n"
    end
  end
  if not lines[1] then
    return {}
  end
  local place, commits = { cwd = tree.path, stdin = table.concat(lines) }, {}
  flags = { "--ignore-missing", "--stdin", "--not", "--branches", "--tags", "--remotes", found.head, "--" }
  for _, commit in ipairs(git.lines(git.run(place, "rev-list", table.unpack(flags)))) do
    commits[#commits + 1] = is_left[commit] and commit or nil
  end
  return commits
end
