-- The files that `setup` or the check has made or changed in a worktree. They stay there, and are not part of the work.
--
-- pix notes the files before it runs either command, and compares afterwards. If that never happens, because the
-- command was cut off, each later reader makes the comparison itself.

local ScratchIndex = require("delegate.scratch_index")
local git = require("delegate.git")
local ignored = require("delegate.work.ignored")
local notes = require("delegate.work.notes")
local objects = require("delegate.objects")
local records = require("delegate.records")

local byproducts = {}

---@class pix.Byproduct: pix.Difference
---@field by "setup"|"check"
---@field stamp? string Once a check's file has been written again, it is no longer the check's.

--- When the command that was cut off must have ended, since someone else has had the worktree from then on.
---@param record pix.DelegationRecord
---@param round number The latest when it began.
---@return string? time
local function latest_end(record, round)
  for position, stored in ipairs(record.details.rounds) do
    if stored.number > round then
      return record.rounds[position].started_at
    end
  end
  return record.ended_at
end

--- Adds what the command that is running, or was cut off, has done.
---@param record pix.DelegationRecord
---@param now pix.Snapshot
---@param found table<string, pix.Byproduct>
---@param has_just_ended boolean?
local function add_latest(record, now, found, has_just_ended)
  local tree = assert(records.tree(record))
  local run, note_file = notes.read(tree, "running"), pix.fs.stat(notes.path(tree, "running"))
  if not (run.by and note_file) then
    return
  end
  local ended = not has_just_ended and run.by == "check" and latest_end(record, tonumber(run.round) or 0)
  for _, difference in ipairs(objects.differences(tree.path, run.before, now.files)) do
    local path, known = difference.path, found[difference.path]
    local stamp = ignored.stamp(tree.path .. "/" .. path)
    local written = stamp and stamp:match(" (.*)")
    local is_in_time = not ended or (written and written >= note_file.modified_at and written <= ended)
    if
      is_in_time
      and now.is_dirty[path]
      and not (known and known.by == "setup" and known.new == difference.new)
    then
      found[path] = { path = path, old = difference.old, new = difference.new, by = run.by, stamp = stamp }
    end
  end
  for _, path in ipairs(ended and {} or now.nested) do
    found[path] = found[path] or not run["nested " .. path] and { path = path, by = run.by } or nil
  end
end

--- All that were ever noted, although some may have been changed since.
---@param record pix.DelegationRecord
---@param now pix.Snapshot
---@param has_just_ended boolean?
---@return table<string, pix.Byproduct> by_path
local function noted(record, now, has_just_ended)
  local found = {}
  for path, text in pairs(notes.read(assert(records.tree(record)), "byproducts")) do
    local one = pix.json.decode(text)
    one.path, found[path] = path, one
  end
  add_latest(record, now, found, has_just_ended)
  return found
end

--- A setup's file is never the delegate's while it has that content, even if `git add -A` has committed it.
--- A check's file becomes the delegate's if the delegate writes it again. So does a check's edit to a tracked file,
--- such as a formatter's, if the delegate commits it.
---@param record pix.DelegationRecord
---@param now pix.Snapshot
---@return table<string, pix.Byproduct> by_path
function byproducts.of(record, now)
  local found, root = noted(record, now), assert(records.tree(record)).path
  for path, one in pairs(found) do
    local is_file = one.old or one.new
    if one.by == "check" and is_file then
      local is_adopted = one.stamp ~= ignored.stamp(root .. "/" .. path)
        or (one.old and not now.is_dirty[path])
      found[path] = not is_adopted and one or nil
    end
  end
  return found
end

--- A git tree without those of them that it has. One that `origin` has too is not a change, and stays.
---@param folder string
---@param known table<string, pix.Byproduct>
---@param origin string
---@param files string
---@return string tree
---@return pix.Byproduct[] left_out
function byproducts.strip(folder, known, origin, files)
  local left_out = {}
  for _, difference in ipairs(next(known) and objects.differences(folder, origin, files) or {}) do
    local one = known[difference.path]
    local is_nested = one
      and not (one.old or one.new)
      and not difference.old
      and objects.is_submodule(difference.new)
    left_out[#left_out + 1] = one and (is_nested or one.new == difference.new) and one or nil
  end
  if not left_out[1] then
    return files, left_out
  end
  local index <close> = ScratchIndex.new(folder)
  git.run(index:place(), "read-tree", files)
  index:set(left_out, "old")
  return git.run(index:place(), "write-tree"), left_out
end

---@param record pix.DelegationRecord
---@param now pix.Snapshot
---@param has_just_ended boolean?
local function store(record, now, has_just_ended)
  local tree, note = assert(records.tree(record)), {}
  for path, one in pairs(noted(record, now, has_just_ended)) do
    note[path] = pix.json.encode({ old = one.old, new = one.new, by = one.by, stamp = one.stamp })
  end
  notes.write(tree, "byproducts", note)
  notes.remove(tree, "running")
end

--- Notes what `command` does to the worktree.
---@param record pix.DelegationRecord
---@param by "setup"|"check"
---@param before pix.Work? Nil if the worktree has just been checked out, so that all else in it is a byproduct.
---@param command fun()
---@return pix.Snapshot afterwards
function byproducts.watch(record, by, before, command)
  local tree = assert(records.tree(record))
  local own_ignored = before and ignored.own(tree, before.snapshot) or {}
  local run =
    { by = by, round = tostring(record.details.last_round), before = before and before.own_files or "HEAD" }
  if before then
    store(record, before.snapshot)
    for _, path in ipairs(before.snapshot.nested) do
      run["nested " .. path] = ""
    end
    if before.own_files ~= before.snapshot.committed then
      git.run(tree.path, "update-ref", require("delegate.worktree").ref_before_check(tree), before.own_files)
    end
  end
  notes.write(tree, "running", run)
  command()
  local now = require("delegate.work.snapshot")(tree)
  ignored.note(tree, now, by, own_ignored)
  store(record, now, true)
  return now
end

return byproducts
