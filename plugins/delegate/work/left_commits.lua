-- The commits that a delegate has made on a detached HEAD, and then left. They are not part of its work, but only the
-- worktree's reflog knows of them, and that goes with the worktree.

local git = require("delegate.git")
local origin = require("delegate.work.origin")

--- Where HEAD was before each checkout, a rebase's included.
---@param path string
---@return table<string, boolean> commits
local function places_left(path)
  local flags = { "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--" }
  local places, is_before_checkout = {}, false
  for _, line in ipairs(git.lines(git.try(path, "log", table.unpack(flags)) or "")) do
    local commit, action = line:match("^(%x+) ?(.*)")
    places[commit] = places[commit] or is_before_checkout or nil
    is_before_checkout = action:find("^checkout: ") or action:find("^rebase[^:]*: checkout ")
  end
  return places
end

---@param tree pix.Worktree
---@param found pix.Work
---@return string[] commits
return function(tree, found)
  local is_left, lines, commits = places_left(tree.path), {}, {}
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
    commits[#commits + 1] = is_left[commit] and origin.was_made_here(tree, commit) and commit or nil
  end
  return commits
end
