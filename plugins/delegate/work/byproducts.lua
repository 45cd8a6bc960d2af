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
local snapshot = require("delegate.work.snapshot")
local stamp_of = require("delegate.files").stamp
local submodules = require("delegate.work.submodules")

local byproducts = {}

---@class pix.Byproduct: pix.Difference
---@field by "setup"|"check"|"nobody" By nobody, a file has gone missing. A nested repository has no `old` and no `new`.
---@field is_edited? boolean It stays out all the same, as `.env` must, and is kept with the ignored files.
---@field is_left_out? boolean The worktree has it now.
---@field is_absent? boolean A setup's file that git does not take now. Only earlier commits can have it.
---@field stamp? string Tells whether it has been written since.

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
  local lost = notes.read(tree, "lost")
  for _, difference in ipairs(objects.differences(tree.path, run.before, now.files)) do
    local path, known = difference.path, found[difference.path]
    local stamp = stamp_of(tree.path .. "/" .. path)
    local written = stamp and stamp:match(" (.*)")
    local is_in_time = not ended or (written and written >= note_file.modified_at and written <= ended)
    if
      is_in_time
      and now.is_dirty[path]
      and not lost[path]
      and not (known and known.by == "setup" and known.new == difference.new)
    then
      found[path] = { path = path, old = difference.old, new = difference.new, by = run.by, stamp = stamp }
    end
  end
  for _, path in ipairs(ended and {} or now.nested) do
    if not (found[path] or run["nested " .. path]) then
      found[path] = { path = path, by = run.by, stamp = submodules.stamp(tree.path .. "/" .. path) }
    end
  end
end

--- The end of the second in which git last wrote the worktree's files anew, as a rebase does.
---@param root string
---@return string time
local function last_checkout(root)
  local flags =
    { "--walk-reflogs", "-1", "--no-show-signature", "--date=unix", "--format=%gd", "--extended-regexp" }
  table.move({ "--grep-reflog=^(rebase|checkout|reset|pull)", "HEAD", "--" }, 1, 3, #flags + 1, flags)
  local seconds = tonumber((git.try(root, "log", table.unpack(flags)) or ""):match("{(%d+)}"))
  return os.date("!%Y-%m-%dT%H:%M:%S.999Z", seconds or 0) --[[@as string]]
end

--- A setup's file is never the delegate's while it has that content, even if `git add -A` has committed it.
--- A check's file becomes the delegate's if the delegate writes it again. So does a check's edit to a tracked file,
--- such as a formatter's, if the delegate commits it.
---@param record pix.DelegationRecord
---@param now pix.Snapshot
---@param has_just_ended boolean? The command that `watch` runs.
---@return table<string, pix.Byproduct> by_path
function byproducts.of(record, now, has_just_ended)
  local tree, found, checked_out = assert(records.tree(record)), {}, nil
  for path, text in pairs(notes.read(tree, "byproducts")) do
    local one, file = pix.json.decode(text), tree.path .. "/" .. path
    local is_adopted = false
    if not (one.old or one.new) then
      is_adopted = one.stamp ~= submodules.stamp(file)
    elseif one.by == "check" then
      local stamp = stamp_of(file)
      checked_out = checked_out or stamp ~= one.stamp and last_checkout(tree.path) or nil
      local is_written = stamp ~= one.stamp and (not stamp or stamp:match(" (.*)") > checked_out)
      is_adopted = is_written or (one.old and not now.is_dirty[path])
    end
    one.path, found[path] = path, not is_adopted and one or nil
  end
  add_latest(record, now, found, has_just_ended)
  return found
end

--- Adds the files that git ignored when pix or `setup` put them there, and takes now, as after an edit to .gitignore.
---@param tree pix.Worktree
---@param known table<string, pix.Byproduct>
---@param origin string
---@param files string
function byproducts.add_unignored(tree, known, origin, files)
  local given = notes.read(tree, "ignored-setup")
  for _, difference in ipairs(next(given) and objects.differences(tree.path, origin, files) or {}) do
    local path, is_given = difference.path, given[difference.path] ~= nil
    for slash in path:gmatch("()/") do
      is_given = is_given or given[
        path:sub(1, slash --[[@as integer]])
      ] ~= nil
    end
    if is_given and not difference.old then
      local is_edited = given[path] and given[path] ~= stamp_of(tree.path .. "/" .. path)
      known[path] = { path = path, new = difference.new, by = "setup", is_edited = is_edited }
    end
  end
  -- One of its commits may have such a file, although a later one has taken it out again.
  for path in pairs(given) do
    known[path] = known[path] or { path = path, by = "setup", is_absent = true }
  end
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
    -- An earlier commit may have another version of the same new file.
    local is_earlier = one and (one.is_left_out or one.is_absent) and not (one.old or difference.old)
    left_out[#left_out + 1] = one
        and (is_nested or is_earlier or not one.is_absent and one.new == difference.new)
        and one
      or nil
  end
  return ScratchIndex.edit_tree(folder, files, left_out, "old"), left_out
end

---@param record pix.DelegationRecord
---@param now pix.Snapshot
---@param has_just_ended boolean?
local function store(record, now, has_just_ended)
  local tree, note = assert(records.tree(record)), {}
  for path, one in pairs(byproducts.of(record, now, has_just_ended)) do
    note[path] = pix.json.encode({ old = one.old, new = one.new, by = one.by, stamp = one.stamp })
  end
  notes.write(tree, "byproducts", note)
  notes.remove(tree, "running")
end

--- Puts back the uncommitted work that a command has undone, as `git clean` or `git restore` does.
---@param root string
---@param before pix.Work
---@param now pix.Snapshot
---@return boolean has_any
local function bring_back(root, before, now)
  local undone, paths = {}, {}
  for _, difference in
    ipairs(now.head == before.snapshot.head and objects.differences(root, before.own_files, now.files) or {})
  do
    if not now.is_dirty[difference.path] then
      undone[#undone + 1], paths[#paths + 1] = difference, difference.old and difference.path
    end
  end
  local index <close> = ScratchIndex.new(root)
  index:set(undone, "old")
  index:run_on(paths, "checkout-index", "--force")
  return paths[1] ~= nil
end

--- Notes what `command` does to the worktree.
---@param record pix.DelegationRecord
---@param by "setup"|"check"
---@param before pix.Work
---@param command fun()
---@return boolean has_changed Whether it has changed any file that git does not ignore.
function byproducts.watch(record, by, before, command)
  local tree = assert(records.tree(record))
  local own_ignored = ignored.own(tree, before.snapshot)
  local run = { by = by, round = tostring(record.details.last_round), before = before.own_files }
  store(record, before.snapshot)
  for _, path in ipairs(before.snapshot.nested) do
    run["nested " .. path] = ""
  end
  notes.write(tree, "running", run)
  command()
  local now = snapshot(tree)
  local has_changed = now.files ~= before.snapshot.files
  if has_changed and bring_back(tree.path, before, now) then
    now = snapshot(tree)
  end
  ignored.note(tree, now, by, own_ignored)
  store(record, now, true)
  return has_changed
end

--- For a `command` that makes the worktree. All that differs from its HEAD then counts as the setup's.
---@param record pix.DelegationRecord
---@param command fun()
function byproducts.watch_checkout(record, command)
  local tree = assert(records.tree(record))
  notes.write(tree, "running", { by = "setup", before = "HEAD" })
  command()
  local now = snapshot(tree)
  ignored.note(tree, now, "setup", {})
  store(record, now, true)
end

return byproducts
