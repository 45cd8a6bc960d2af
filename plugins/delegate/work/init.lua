-- What a delegate's work is. The diff, the list, the check, the merge and the discard all ask here, so they agree.

local byproducts = require("delegate.work.byproducts")
local git = require("delegate.git")
local notes = require("delegate.work.notes")
local objects = require("delegate.objects")
local origin = require("delegate.work.origin")
local records = require("delegate.records")

local work = {}

---@class pix.Work
---@field snapshot pix.Snapshot
---@field parents string[] Its last commit. It has two during a merge, or if HEAD and its branch have diverged.
---@field head string One commit that stands for those.
---@field is_split boolean HEAD and its branch have diverged.
---@field origin pix.Origin
---@field byproducts table<string, pix.Byproduct>
---@field left_out pix.Byproduct[] Those that the worktree has now.
---@field own_files string The worktree's files without them, as a git tree.
---@field content string The work as a git tree: `own_files`, and the branch's commits if HEAD has left those.
---@field clashes? string[] The files in which those two conflict.

--- Whether the delegate has only checked out someone else's commit, as to look at it.
---@param tree pix.Worktree
---@param now pix.Snapshot
---@return boolean
local function is_visiting(tree, now)
  for _, ref in
    ipairs(git.lines(git.run(tree.path, "for-each-ref", "--format=%(refname)", "--contains", now.head)))
  do
    if ref ~= "refs/heads/" .. (now.branch or "") then
      return not origin.was_made_here(tree, now.head)
    end
  end
  return false
end

---@param tree pix.Worktree
---@param now pix.Snapshot
---@return string[] parents
---@return string? tip The branch's, if it has work that the worktree's files lack.
local function parents_of(tree, now)
  local tip = now.branch ~= tree.branch and git.tip(tree.path, tree.branch) or now.head
  if tip ~= now.head and (git.is_ancestor(tree.path, now.head, tip) or is_visiting(tree, now)) then
    return { tip }, tip
  elseif not git.is_ancestor(tree.path, tip, now.head) then
    return { tip, now.head }, tip
  end
  local merging = now.git_dir .. "/MERGE_HEAD"
  return { now.head, table.unpack(pix.fs.exists(merging) and git.lines(pix.fs.read(merging)) or {}) }, nil
end

---@param record pix.DelegationRecord One whose worktree is there.
---@return pix.Work
function work.read(record)
  local tree = assert(records.tree(record))
  local path, now = tree.path, require("delegate.work.snapshot")(tree)
  local parents, tip = parents_of(tree, now)
  local found = { snapshot = now, parents = parents, is_split = tip ~= nil and #parents > 1 }
  found.head = parents[2] and objects.scratch_commit(path, now.committed, parents) or parents[1]
  found.origin, found.byproducts = origin.of(tree, found.head), byproducts.of(record, now)
  found.own_files, found.left_out = byproducts.strip(path, found.byproducts, found.origin.tree, now.files)
  found.content = found.own_files
  if tip then
    local on_head = objects.scratch_commit(path, found.own_files, { now.head })
    local on_branch = found.is_split and tip or objects.scratch_commit(path, tip .. "^{tree}", { now.head })
    local both, clashes = objects.merge_commits(path, on_branch, on_head)
    found.clashes = clashes
    found.content = not clashes and byproducts.strip(path, found.byproducts, found.origin.tree, both)
      or found.content
  end
  return found
end

--- Whether some of the work is in no commit.
---@param found pix.Work
---@return boolean
function work.has_uncommitted(found)
  local is_left_out = {}
  for _, one in ipairs(found.left_out) do
    is_left_out[one.path] = true
  end
  for path in pairs(found.snapshot.files ~= found.snapshot.committed and found.snapshot.is_dirty or {}) do
    if not is_left_out[path] then
      return true
    end
  end
  for _, path in ipairs(found.snapshot.nested) do
    if not found.byproducts[path] then
      return true
    end
  end
  return false
end

--- Notes what only the end of a round can tell: which files it has deleted, and which commits are not its own.
---@param record pix.DelegationRecord
---@param round integer
---@param found pix.Work
function work.note_round(record, round, found)
  local tree, others = assert(records.tree(record)), {}
  for _, commit in ipairs(found.origin.commits) do
    others[#others + 1] = (commit == tree.base or not origin.was_made_here(tree, commit)) and commit or nil
  end
  local note = { number = tostring(round) }
  note.origin = others[1] and table.concat(others, " ") or notes.read(tree, "round").origin
  for _, path in ipairs(found.snapshot.missing) do
    note["deleted " .. path] = ""
  end
  notes.write(tree, "round", note)
end

return work
