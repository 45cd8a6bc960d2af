-- A delegate's own git branch and worktree.

local worktree = {}

---@class pix.Worktree
---@field path string
---@field branch string
---@field base string The commit that it started from.
---@field repository string The folder of the checkout that it was made from.
---@field removed? boolean

local MOST_LINES = 40

--- Set inside git's hooks, where they would override the folder.
local GIT_ENV = { GIT_DIR = false, GIT_WORK_TREE = false, GIT_INDEX_FILE = false, GIT_OPTIONAL_LOCKS = "0" }

---@param folder string
---@param ... string
---@return string
local function git(folder, ...)
  local result = pix.exec({ "git", "-c", "core.quotePath=false", ... }, { cwd = folder, env = GIT_ENV })
  if not result.ok then
    pix.error(("git %s failed: %s"):format((...), pix.ui.fit(result.stderr:gsub("\n$", ""), 500)))
  end
  return (result.stdout:gsub("\n$", ""))
end

--- Changes nothing yet.
---@param cwd string
---@param name string Unique.
---@return pix.Worktree
---@return string cwd The same folder in the worktree.
function worktree.plan(cwd, name)
  local ok, base = pcall(git, cwd, "rev-parse", "--verify", "HEAD")
  if not ok then
    pix.error({
      message = "a worktree needs a git repository with a commit",
      hint = (base --[[@as pix.Error]]).message,
    })
  end
  local plain = name:gsub("%.", "-")
  local repository = git(cwd, "rev-parse", "--show-toplevel")
  -- Named as the checkout is, so that the delegate is listed and found under the same project.
  local path = ("%s/worktrees/%s/%s"):format(pix.paths().state, plain, repository:match("[^/]+$") or "root")
  local planned = { path = path, branch = "pix/" .. plain, base = base, repository = repository }
  return planned, path .. "/" .. git(cwd, "rev-parse", "--show-prefix")
end

---@param tree pix.Worktree
function worktree.make(tree)
  -- Two at once can trip over each other's files in .git.
  pix.lock("worktrees of " .. tree.repository, function()
    git(tree.repository, "worktree", "add", "--quiet", "-b", tree.branch, tree.path, tree.base)
  end)
end

---@param tree pix.Worktree
---@return string
local function summary(tree)
  local lines = {}
  local commits = git(tree.path, "rev-list", "--count", tree.base .. "..HEAD")
  local stat =
    git(tree.path, "diff", "--stat=100", "--stat-count=" .. MOST_LINES, "--no-color", tree.base, "--")
  local untracked =
    git(tree.path, "ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
  local is_dirty = git(tree.path, "status", "--porcelain", "--untracked-files=normal") ~= ""
  if commits == "0" and not is_dirty then
    return "no changes"
  end
  lines[1] = ("%s commit%s%s"):format(
    commits,
    commits == "1" and "" or "s",
    is_dirty and ", and uncommitted changes" or ""
  )
  lines[2] = stat ~= "" and stat or nil
  if untracked ~= "" then
    lines[#lines + 1] = " untracked: " .. pix.ui.fit(untracked:gsub("\n", ", "), 100 * MOST_LINES)
  end
  return pix.ui.style(table.concat(lines, "\n"))
end

--- Never raises, since a result must get through.
---@param tree pix.Worktree
---@return string
function worktree.changes(tree)
  local ok, text = pcall(summary, tree)
  return ok and text
    or "its changes are unknown: " .. (
      (text --[[@as pix.Error]]).message or text
    )
end

---@param tree pix.Worktree
---@param commit string
---@return boolean
local function is_merged(tree, commit)
  local holders =
    git(tree.repository, "for-each-ref", "--format=%(refname)", "--contains", commit, "refs/heads")
  for ref in holders:gmatch("[^\n]+") do
    -- Another delegate's branch may be removed as well.
    if not ref:find("^refs/heads/pix/") then
      return true
    end
  end
  return commit == tree.base
end

---@param tree pix.Worktree
---@param spares_ignored boolean Whether files that git ignores count as work.
---@return string? why_kept
local function remove(tree, spares_ignored)
  local has_folder = pix.fs.exists(tree.path)
  local status = { "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none" }
  status[#status + 1] = spares_ignored and "--ignored=matching" or nil
  if has_folder and git(tree.path, table.unpack(status)) ~= "" then
    return "it has uncommitted changes"
  end
  local has_branch, tip = pcall(git, tree.repository, "rev-parse", "--verify", "refs/heads/" .. tree.branch)
  local head = has_folder and git(tree.path, "rev-parse", "HEAD")
  if (head and not is_merged(tree, head)) or (has_branch and not is_merged(tree, tip)) then
    return "it has commits that are not merged"
  end
  local was_removed, err = pcall(git, tree.repository, "worktree", "remove", tree.path)
  if has_folder and not was_removed then
    error(err, 0)
  elseif has_branch then
    git(tree.repository, "branch", "--delete", "--force", tree.branch)
  end
  pcall(pix.fs.remove, tree.path:match("^(.*/worktrees/[^/]+)/[^/]+$"))
end

--- Removes it and its branch, unless that would lose work.
---@param tree pix.Worktree
---@param spares_ignored boolean
---@return string? why_kept
function worktree.remove_if_spent(tree, spares_ignored)
  return pix.lock("worktrees of " .. tree.repository, function()
    local ok, why = pcall(remove, tree, spares_ignored)
    return ok and why or not ok and tostring(why) or nil
  end)
end

return worktree
