-- What is in a worktree right now, whoever put it there.

local ScratchIndex = require("delegate.scratch_index")
local git = require("delegate.git")
local notes = require("delegate.work.notes")

---@class pix.Snapshot
---@field git_dir string The worktree's own.
---@field is_sparse boolean
---@field head string
---@field branch? string The one that it is on.
---@field files string A git tree of all that git does not ignore, committed or not.
---@field committed string The tree of `head`.
---@field is_dirty table<string, boolean> The paths that are not as `head` has them.
---@field missing string[] The files that are gone, although nobody has told git so.
---@field unmerged string[]
---@field nested string[] The untracked repositories inside it, and the submodules with uncommitted changes.
---@field ignored string[] A folder that is ignored as a whole ends in a slash.

local STATUS = {
  "status",
  "--porcelain=v2",
  "-z",
  "--branch",
  "--no-ahead-behind",
  "--no-renames",
  "--untracked-files=all",
  "--ignored=matching",
  "--ignore-submodules=none",
}
local CHANGED = "^1 .(.) (%S+)" .. (" %S+"):rep(5) .. " (.*)"
local UNMERGED = "^u" .. (" %S+"):rep(9) .. " (.*)"

---@param status string
---@param found table
---@return string[] to_add The files that differ from the index.
local function read_status(status, found)
  local to_add = {}
  for _, entry in ipairs(git.entries(status)) do
    local state, submodule, changed = entry:match(CHANGED)
    local unmerged, new = entry:match(UNMERGED), entry:match("^%? (.*)")
    local path = changed or unmerged or new
    if new and new:find("/$") then
      table.insert(found.nested, new:sub(1, -2))
    elseif path then
      found.is_dirty[path] = true
      found.unmerged[#found.unmerged + 1] = unmerged
      found.nested[#found.nested + 1] = changed and submodule:find("[MU]") and path or nil
      if state ~= "." then
        table.insert(state == "D" and found.missing or to_add, path)
      end
    end
    found.ignored[#found.ignored + 1] = entry:match("^! (.*)")
    found.head = entry:match("^# branch%.oid (%x+)$") or found.head
    found.branch = entry ~= "# branch.head (detached)" and entry:match("^# branch%.head (.*)") or found.branch
  end
  return to_add
end

--- The files at which git has been told not to look, by `update-index` or by the setting core.ignoreStat.
---@param tree pix.Worktree
---@param now pix.Snapshot
---@return string[]
local function hidden_files(tree, now)
  -- Listing a large index takes a while, so pix notes the last one that had none.
  local stamp = require("delegate.files").stamp(now.git_dir .. "/index")
  if stamp == notes.read(tree, "plain-index").stamp then
    return {}
  end
  local hidden, entries = {}, "\0" .. git.run(tree.path, "ls-files", "-v", "-z", "--sparse")
  -- In a sparse checkout, git itself marks the files that it leaves out.
  for _, tag in ipairs(now.is_sparse and { "h" } or { "h", "s", "S" }) do
    -- A plain search is far quicker than a pattern, and nearly always finds nothing.
    local first = entries:find("\0" .. tag .. " ", 1, true)
    for path in entries:sub(first or -1):gmatch("%z" .. tag .. " (%Z+)") do
      hidden[#hidden + 1] = path
    end
  end
  if not hidden[1] then
    pcall(notes.write, tree, "plain-index", { stamp = stamp or "" })
  end
  return hidden
end

---@param tree pix.Worktree
---@return pix.Snapshot
return function(tree)
  local path = tree.path
  require("delegate.worktree").check_whole(tree)
  local found = { is_dirty = {}, missing = {}, unmerged = {}, nested = {}, ignored = {} }
  local status, hidden = table.unpack(pix.all({
    function()
      return git.run(path, table.unpack(STATUS))
    end,
    function()
      found.git_dir = git.run(path, "rev-parse", "--absolute-git-dir")
      found.is_sparse = pix.fs.exists(found.git_dir .. "/info/sparse-checkout")
      return hidden_files(tree, found)
    end,
  }))
  local needs_index = hidden[1] or status:find("%z[1u?] ")
  local index <close> = ScratchIndex.new(path, needs_index and found.git_dir .. "/index" or nil)
  if hidden[1] then
    index:run_on(hidden, "update-index", "--no-assume-unchanged")
    index:run_on(found.is_sparse and {} or hidden, "update-index", "--no-skip-worktree")
    status = git.run(index:place(), table.unpack(STATUS))
  end
  local to_add = read_status(status, found)
  -- After `git checkout --orphan`, HEAD has no commit.
  found.head = found.head or git.tip(path, tree.branch) or tree.base
  found.committed = require("delegate.objects").tree_of(path, found.head)
  index:run_on(found.missing, "update-index", "--force-remove")
  index:run_on(to_add, "update-index", "--add", "--remove", "--replace")
  found.files = next(found.is_dirty) and git.run(index:place(), "write-tree") or found.committed
  require("delegate.work.submodules").add_unseen(path, found)
  return found
end
