-- What a delegate's work is. The diff, the list, the check, the merge and the discard all ask here, so they agree.
--
-- It notes what `setup` and the check have written in files beside the worktree, and keeps each round's uncommitted
-- work under `refs/pix/backup/`.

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
---@field lost string[] Files that are gone, although the delegate has not deleted them.
---@field own_files string The worktree's files as a git tree, without the byproducts.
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
      return not require("delegate.work.reflog").read(tree).is_made_here[now.head]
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

--- The files that have gone missing while the delegate was at rest. They are noted, since a later round cannot tell.
---@param record pix.DelegationRecord
---@param now pix.Snapshot
---@param known table<string, pix.Byproduct> It adds them, so that they count as still there.
---@return string[]
local function lost_files(record, now, known)
  local tree, lost, note = assert(records.tree(record)), {}, {}
  local round, earlier = notes.read(tree, "round"), notes.read(tree, "lost")
  local is_at_rest = round.number == tostring(records.latest_round(record))
    and not record.details.assignment.is_plain
  for _, path in ipairs(now.missing) do
    local is_known = known[path] and not known[path].is_absent
    if not is_known and (earlier[path] or (is_at_rest and not round["deleted " .. path])) then
      lost[#lost + 1], note[path] = path, ""
    end
  end
  if lost[1] or next(earlier) then
    notes.write(tree, "lost", note)
  end
  for _, difference in ipairs(lost[1] and objects.differences(tree.path, now.committed, now.files) or {}) do
    known[difference.path] = note[difference.path]
        and { path = difference.path, old = difference.old, by = "nobody" }
      or known[difference.path]
  end
  return lost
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
  byproducts.add_unignored(tree, found.byproducts, found.origin.tree, now.files)
  found.lost = lost_files(record, now, found.byproducts)
  found.own_files, found.left_out = byproducts.strip(path, found.byproducts, found.origin.tree, now.files)
  for _, one in ipairs(found.left_out) do
    one.is_left_out = true
  end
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
  for path in pairs(found.snapshot.files ~= found.snapshot.committed and found.snapshot.is_dirty or {}) do
    if not (found.byproducts[path] or {}).is_left_out then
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

--- Also notes what only the end of a round can tell: which files it has deleted, and which commits are not its own.
--- And it takes a copy of what is uncommitted.
---@param record pix.DelegationRecord
---@param round integer
---@return pix.Work
function work.read_after_round(record, round)
  local tree, found = assert(records.tree(record)), work.read(record)
  local note = { number = tostring(round), origin = table.concat(origin.taken_in(tree, found.head), " ") }
  for _, path in ipairs(found.snapshot.missing) do
    note["deleted " .. path] = ""
  end
  notes.write(tree, "round", note)
  local is_copied, problem = pcall(require("delegate.work.backup").take, record, found)
  if not is_copied then
    pix.log.warn("The uncommitted work of", record.name, "has no copy:", tostring(problem))
  end
  local is_as_read = note.origin == "" or note.origin == table.concat(found.origin.commits, " ")
  return is_as_read and found or work.read(record)
end

return work
