-- The one way in which a worktree that a session has used is removed.
--
-- First all that it holds is saved. Then pix stores that it is out of use, and only then does its first file go.

local git = require("delegate.git")
local ignored = require("delegate.work.ignored")
local objects = require("delegate.objects")
local records = require("delegate.records")
local work = require("delegate.work")
local worktree = require("delegate.worktree")

local removal = {}

local MOST_KEPT_MIB = 100

---@param tree pix.Worktree
---@return string? why_it_stays
function removal.occupied(tree)
  local occupant = pix.sessions.list({ live = true, cwd = tree.path })[1]
  return occupant
    and ("Its worktree %s stays, because %s runs in it."):format(
      tree.path,
      occupant.name or occupant.short_id
    )
end

--- Its own ignored files. With them go the check's files, since a person may have saved one while the check ran.
---@param tree pix.Worktree
---@param found pix.Work
---@return string[] paths
---@return string? why_not They are too large.
local function files_to_keep(tree, found)
  local stamps, of_check = ignored.own(tree, found.snapshot), {}
  for path, one in pairs(found.byproducts) do
    of_check[#of_check + 1] = (one.by == "check" or one.is_edited) and path or nil
  end
  for path, stamp in pairs(ignored.list(tree.path, of_check)) do
    stamps[path] = stamp
  end
  local paths, bytes, by_top, largest = {}, 0, {}, nil
  for path, stamp in pairs(stamps) do
    local size, top = tonumber(stamp:match("%d+")), path:match("[^/]+")
    paths[#paths + 1], bytes, by_top[top] = path, bytes + size, (by_top[top] or 0) + size
    largest = by_top[top] >= (by_top[largest] or 0) and top or largest
  end
  local text = "it has %d MiB of ignored files, most of it in %s, and pix keeps up to %d MiB"
  return paths,
    bytes > MOST_KEPT_MIB << 20 and text:format(
      math.ceil(bytes / 2 ^ 20),
      pix.ui.fit(largest, 100),
      MOST_KEPT_MIB
    ) or nil
end

---@param tree pix.Worktree
---@param found pix.Work
---@param name string
---@return string ref
local function keep_work(tree, found, name)
  local ref, parents = "refs/pix/kept/" .. name, found.parents
  if found.clashes and not found.is_split then
    parents = { found.snapshot.head, parents[1] }
  end
  local left = require("delegate.work.left_commits")(tree, found)
  parents = table.move(left, 1, #left, #parents + 1, { table.unpack(parents) })
  local is_all_committed = #parents == 1 and found.content == objects.tree_of(tree.path, parents[1])
  git.run(
    tree.path,
    "update-ref",
    ref,
    is_all_committed and parents[1] or objects.scratch_commit(tree.path, found.content, parents)
  )
  if left[1] then
    local text =
      "Commits that were left behind on a detached HEAD are not part of the work, and are kept in %s: %s."
    pix.ui.notify(text:format(ref, require("lib.some_of")(left)), "warning")
  end
  return ref
end

--- Call it under the worktree's lock.
---@param record pix.DelegationRecord
---@param found pix.Work? Nil if its folder is gone.
---@param fate { keeps_work?: boolean, has_landed?: boolean }
---@return string? why_it_stays
function removal.remove(record, found, fate)
  local tree, event =
    assert(records.tree(record)), { type = "worktree_removed", has_landed = fate.has_landed }
  if found then
    local nested = require("delegate.work.obstacles").nested_work(tree, found)
    local paths, why_not = files_to_keep(tree, found)
    if nested or why_not then
      return (nested and "it has " .. nested or why_not) .. ". Move that away, and run this command again"
    end
    local name = ("%d-%s"):format(os.time(), worktree.name(tree))
    if paths[1] then
      event.kept_files = ("%s/kept/%s"):format(pix.paths().state, name)
      pix.fs.mkdir(event.kept_files)
      local problem = require("delegate.copy_files")(tree.path, paths, event.kept_files)
      if problem then
        worktree.delete_folder(event.kept_files)
        return "its ignored files could not be kept: " .. problem
      end
    end
    event.kept, event.origin = fate.keeps_work and keep_work(tree, found, name) or nil, found.origin.commit
  else
    require("delegate.work.backup").recover(record, tree)
  end
  pix.delegations.report(record.id, event)
  local ok, err = pcall(worktree.destroy, tree)
  if not ok then
    pix.ui.notify(
      ("The worktree of %s has left something behind: %s"):format(record.name, tostring(err)),
      "warning"
    )
  end
end

--- Call it under the worktree's lock. Removes it unless it holds work that no other branch has.
---@param record pix.DelegationRecord
---@param spares_ignored boolean Whether it stays for the files in it that git does not take, such as `.env`.
---@return string? why_it_stays
---@return boolean? has_work A merge or a discard would end it.
function removal.if_spent(record, spares_ignored)
  local tree = assert(records.tree(record))
  if (record.pr or {}).state == "open" and record.phase ~= "landed" then
    return "its pull request is open", true
  end
  local found = not worktree.is_missing(tree) and work.read(record) or nil
  if spares_ignored and found and require("delegate.rule_files").has_others(tree, found) then
    return "it has files that git does not take"
  end
  local why, has_commits = require("delegate.unsaved_work")(tree, found)
  return why or removal.remove(record, found, { has_landed = has_commits }), why ~= nil
end

--- The effect that deletes the files of a removed worktree, and finishes a removal that was cut off.
---@param record pix.DelegationRecord
function removal.sweep(record)
  local ok, err = pcall(records.with_worktree_lock, record, function(_, tree)
    -- Its delegate may have been woken since, and then the folder is a new worktree.
    return tree.removed and worktree.destroy(tree)
  end)
  worktree.empty_trash(assert(records.tree(record)))
  return ok or error(err, 0)
end

return removal
