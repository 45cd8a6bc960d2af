-- Sums up a delegate's work for lists and results.

local git = require("delegate.git")

local changes = {}

local MOST_LINES = 40
--- With more uncommitted files than this, no fingerprint is kept.
local MOST_FINGERPRINTED = 1000

---@class pix.Changes
---@field branch? string The one that the worktree is on.
---@field text string
---@field files? string[] None if git could not tell.
---@field is_empty? boolean
---@field content? string
---@field fingerprint? string

--- The flags with which `git diff-tree` shows work.
changes.DIFF_FLAGS = { "-r", "--find-renames", "--ignore-submodules=none" }

--- One line for each of the first files, and a sum.
---@param folder string
---@param from string
---@param to string
---@param lines integer
---@return string
function changes.stat(folder, from, to, lines)
  local args = { "--stat=100", "--stat-count=" .. lines, table.unpack(changes.DIFF_FLAGS) }
  table.move({ from, to, "--" }, 1, 3, #args + 1, args)
  return git.run(folder, "diff-tree", table.unpack(args))
end

---@param tree pix.Worktree
---@param found pix.Work
---@return pix.Changes
local function describe(tree, found)
  local path, from, files = tree.path, found.origin.tree, pix.array()
  for i, difference in ipairs(require("delegate.objects").differences(path, from, found.content)) do
    files[i] = pix.ui.style(difference.path)
  end
  local range = { "--count", table.unpack(found.parents) }
  table.move({ "--not", table.unpack(found.origin.commits) }, 1, #found.origin.commits + 1, #range + 1, range)
  local commits = tonumber(git.run(path, "rev-list", table.unpack(range))) or 0
  local is_dirty = require("delegate.work").has_uncommitted(found)
  if commits == 0 and not is_dirty then
    return { branch = found.snapshot.branch, text = "no changes", files = files, is_empty = true }
  end
  local lines =
    { require("lib.count")(commits, "commit") .. (is_dirty and ", and uncommitted changes" or "") }
  lines[2] = files[1] and changes.stat(path, from, found.content, MOST_LINES)
  return { branch = found.snapshot.branch, text = pix.ui.style(table.concat(lines, "\n")), files = files }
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
    "--ignore-submodules=none",
    "-z",
  }
  -- With the target as its upstream, git also says how many of its commits that lacks.
  local upstream = tree.target
    and {
      ("branch.%s.remote=."):format(branch),
      ("branch.%s.merge=refs/heads/%s"):format(branch, tree.target),
    }
  local status = git.try({ cwd = tree.path, settings = upstream }, table.unpack(args))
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
---@param record pix.DelegationRecord
---@param known pix.Changes? It is returned if it still holds.
---@param ended_round integer? The round that has just ended.
---@return pix.Changes
function changes.of(record, known, ended_round)
  local tree = assert(require("delegate.records").tree(record))
  local ok, found = pcall(function()
    require("delegate.worktree").check_whole(tree)
    local mark = fingerprint(tree, (record.details.changes or {}).branch or tree.branch)
    if known and mark and known.fingerprint == mark then
      return known
    end
    local work = require("delegate.work")
    local read = ended_round and work.read_after_round(record, ended_round) or work.read(record)
    local described = describe(tree, read)
    described.fingerprint, described.content = mark, read.content
    return described
  end)
  return ok and found or { text = "its changes are unknown: " .. tostring(found) }
end

return changes
