-- Reads from git what a delegate has changed by now. Nothing here touches its files, index or branch.

local git = require("delegate.git")

local changes = {}

local MOST_LINES = 40
--- With more uncommitted files than this, no fingerprint is kept.
local MOST_FINGERPRINTED = 1000
--- For commits that go on no branch, which must work where git has no name and address set.
local SCRATCH_AUTHOR = {
  GIT_AUTHOR_NAME = "pix",
  GIT_AUTHOR_EMAIL = "pix@localhost",
  GIT_COMMITTER_NAME = "pix",
  GIT_COMMITTER_EMAIL = "pix@localhost",
}

---@class pix.Changes
---@field branch? string The one that the worktree is on.
---@field text string
---@field files? string[] None if git could not tell.
---@field is_empty? boolean
---@field fingerprint? string

---@param place string|table As for `git.run`.
---@param content string A git tree.
---@param parents string[]
---@param message string
---@param flags string[]?
---@return string commit
function changes.commit(place, content, parents, message, flags)
  local args = { "commit-tree", content, "-m", message, table.unpack(flags or {}) }
  for _, parent in ipairs(parents) do
    table.move({ "-p", parent }, 1, 2, #args + 1, args)
  end
  return git.run(place, table.unpack(args))
end

---@param folder string
---@param content string
---@param parents string[]
---@return string commit
function changes.scratch_commit(folder, content, parents)
  return changes.commit({ cwd = folder, env = SCRATCH_AUTHOR }, content, parents, "Work that pix saved")
end

--- The worktree's files as a git tree, with those that are uncommitted or new.
---@param tree pix.Worktree
---@return string
function changes.snapshot(tree)
  local own_index = git.run(tree.path, "rev-parse", "--absolute-git-dir") .. "/index"
  local index = own_index .. ".pix-" .. pix.uuid()
  -- A copy knows which files a sparse checkout leaves out. With its time kept, git still sees a very recent edit.
  pix.exec({ "cp", "-p", own_index, index })
  local place = { cwd = tree.path, env = { GIT_INDEX_FILE = index } }
  local ok, content = pcall(function()
    git.run(place, "add", "--all")
    return git.run(place, "write-tree")
  end)
  pix.fs.remove(index)
  return ok and content or error(content, 0)
end

--- The worktree as a commit, which is on no branch if something was uncommitted.
---@param tree pix.Worktree
---@param name string
---@return string commit
---@return string content
---@return boolean is_new
function changes.commit_of_worktree(tree, name)
  local git_dir = git.run(tree.path, "rev-parse", "--absolute-git-dir")
  if git.run(tree.path, "ls-files", "--unmerged") ~= "" or pix.fs.exists(git_dir .. "/rebase-merge") then
    pix.error({
      message = ("%s is in the middle of a merge or a rebase in its worktree, %s"):format(name, tree.path),
      hint = "Send it a message to finish that, or finish it there yourself.",
    })
  end
  local head, content = git.run(tree.path, "rev-parse", "HEAD"), changes.snapshot(tree)
  local parents = { head, git.try(tree.path, "rev-parse", "--verify", "--quiet", "MERGE_HEAD") }
  if #parents == 1 and content == git.run(tree.path, "rev-parse", "HEAD^{tree}") then
    return head, content, false
  end
  local signs = git.try(tree.path, "config", "--bool", "commit.gpgSign") == "true"
  return changes.commit(
    tree.path,
    content,
    parents,
    "Uncommitted work of " .. name,
    signs and { "-S" } or nil
  ),
    content,
    true
end

--- What to compare with: its base, or a later commit of the target that the delegate has taken in.
---@param tree pix.Worktree
---@return string
function changes.origin(tree)
  local target = git.tip(tree.path, tree.target)
  local shared = target and git.try(tree.path, "merge-base", target, "HEAD")
  local is_later = shared
    and shared ~= git.run(tree.path, "rev-parse", "HEAD")
    and git.is_ancestor(tree.path, tree.base, shared)
  return is_later and shared or tree.base
end

--- A commit of the outer repository only names a commit of an inner one, and so cannot save its work.
---@param tree pix.Worktree
---@return string? why_it_must_stay
function changes.nested_work(tree)
  local status = git.run(tree.path, "status", "--porcelain=v2", "--ignore-submodules=none")
  local differences = git.run(
    tree.path,
    "diff",
    "--raw",
    "--ignore-submodules=none",
    changes.origin(tree),
    changes.snapshot(tree)
  )
  local has_any = ("\n" .. status):find("\n[12] %S+ S") or differences:find(":%d+ 160000 ")
  return has_any and "it has work in a submodule or a nested repository" or nil
end

---@param tree pix.Worktree
---@return pix.Changes
local function read(tree)
  local path, origin = tree.path, changes.origin(tree)
  local commits = git.run(path, "rev-list", "--count", origin .. "..HEAD")
  local is_dirty = git.run(path, "status", "--porcelain", "--untracked-files=normal") ~= ""
  local found = { branch = git.current_branch(path), text = "no changes", files = pix.array() }
  if commits == "0" and not is_dirty then
    found.is_empty = true
    return found
  end
  local stat = git.run(path, "diff", "--stat=100", "--stat-count=" .. MOST_LINES, "--no-color", origin, "--")
  local untracked = git.entries(git.run(path, "ls-files", "-z", "--others", "--exclude-standard"))
  found.files = git.entries(git.run(path, "diff", "--name-only", "--no-renames", "-z", origin, "--"))
  table.move(untracked, 1, #untracked, #found.files + 1, found.files)
  local lines = {
    require("lib.count")(tonumber(commits) or 0, "commit")
      .. (is_dirty and ", and uncommitted changes" or ""),
  }
  lines[2] = stat ~= "" and stat or nil
  lines[#lines + 1] = untracked[1]
    and " untracked: " .. pix.ui.fit(table.concat(untracked, ", "), 100 * MOST_LINES)
  found.text = pix.ui.style(table.concat(lines, "\n"))
  return found
end

--- Differs whenever its changes do, and takes one run of git.
---@param tree pix.Worktree
---@param branch string The one that it was last seen on.
---@return string?
local function fingerprint(tree, branch)
  local args = {
    "status",
    "--porcelain=v2",
    "--branch",
    "--ahead-behind",
    "--untracked-files=all",
    "--no-renames",
    "-z",
  }
  if tree.target then
    -- With the target as its upstream, git also says how many of its commits that lacks.
    local upstream = {
      "-c",
      ("branch.%s.remote=."):format(branch),
      "-c",
      ("branch.%s.merge=refs/heads/%s"):format(branch, tree.target),
    }
    args = table.move(args, 1, #args, #upstream + 1, upstream)
  end
  local status = git.try(tree.path, table.unpack(args))
  local entries = git.entries(status or "")
  if not status or #entries > MOST_FINGERPRINTED then
    return nil
  end
  for i, entry in ipairs(entries) do
    local file = entry:match("^%? (.*)")
      or entry:match("^1" .. (" %S+"):rep(7) .. " (.*)")
      or entry:match("^u" .. (" %S+"):rep(9) .. " (.*)")
    local about = file and pix.fs.stat(tree.path .. "/" .. file)
    -- How far the target has moved on makes no difference.
    entries[i] = about and ("%s %d %s"):format(entry, about.size, about.modified_at)
      or entry:gsub("^(# branch%.ab %S+).*", "%1")
  end
  return pix.ui.style(table.concat(entries, "\n"))
end

--- Never raises, since a result must get through.
---@param tree pix.Worktree
---@param known pix.Changes? It is returned if it still holds.
---@return pix.Changes
function changes.of(tree, known)
  local mark = fingerprint(tree, known and known.branch or tree.branch)
  if known and mark and known.fingerprint == mark then
    return known
  end
  local ok, found = pcall(read, tree)
  if not ok then
    return { text = "its changes are unknown: " .. tostring(found) }
  end
  found.fingerprint = mark
  return found
end

return changes
