-- A copy of the work that a delegate's branch lacks, as its last round left it. It is in the repository, so it outlives
-- the worktree's folder, and git does not prune the files that a check overwrites.
--
-- It is a commit on top of the branch. With a second parent, it holds more than uncommitted files.

local git = require("delegate.git")
local objects = require("delegate.objects")
local records = require("delegate.records")
local worktree = require("delegate.worktree")

local backup = {}

---@param tree pix.Worktree
---@return boolean
function backup.exists(tree)
  return git.try(worktree.home(tree), "rev-parse", "--verify", worktree.backup_ref(tree)) ~= nil
end

---@param tree pix.Worktree
local function delete(tree)
  -- Even for a ref that is not there, git would take the lock that all deletions share.
  if backup.exists(tree) then
    git.run(worktree.home(tree), "update-ref", "-d", worktree.backup_ref(tree))
  end
end

---@param record pix.DelegationRecord
---@param found pix.Work
function backup.take(record, found)
  local tree, now = assert(records.tree(record)), found.snapshot
  local tip = now.branch == tree.branch and now.head or git.tip(tree.path, tree.branch) or tree.base
  local head = found.clashes and now.head or found.head
  if head == tip and found.content == objects.tree_of(tree.path, tip) then
    return delete(tree)
  end
  local commit = objects.scratch_commit(tree.path, found.content, { tip, head ~= tip and head or nil })
  git.run(tree.path, "update-ref", worktree.backup_ref(tree), commit)
  -- A discard may have come in between. It stores the removal before it deletes the refs.
  if not (records.get(record.id) or {}).worktree then
    delete(tree)
  end
end

--- The files for a worktree that is made again. A copy that does not fit its branch becomes a branch of its own.
---@param record pix.DelegationRecord
---@param tree pix.Worktree
---@return string? files A git tree. Nil if they are those of its branch.
function backup.recover(record, tree)
  local home, ref = worktree.home(tree), worktree.backup_ref(tree)
  local commit, parent, second_parent = (git.try(home, "rev-list", "--parents", "-1", ref, "--") or ""):match(
    "^(%x+) (%x+) ?(%x*)"
  )
  if not commit then
    return nil
  end
  local tip, deleted = git.tip(home, tree.branch), ("The folder of %s was deleted."):format(record.name)
  if tip and second_parent == "" then
    local ours = objects.tree_of(home, tip)
    local files, conflicts =
      objects.merge({ cwd = home }, objects.tree_of(home, parent), ours, objects.tree_of(home, commit))
    local paths = {}
    for i, difference in ipairs(conflicts and {} or objects.differences(home, ours, files)) do
      paths[i] = difference.path
    end
    if paths[1] then
      local text = "%s pix brings back what its last round left uncommitted: %s."
      pix.ui.notify(text:format(deleted, require("lib.some_of")(paths)), "warning")
    end
    if not conflicts then
      return files
    end
  end
  local branch = ("%s-recovered-%s"):format(tree.branch, commit:sub(1, 8))
  git.run(home, "update-ref", "refs/heads/" .. branch, commit)
  local text = "%s Its last round left work that does not fit on its branch. That is on the branch %s."
  pix.ui.notify(text:format(deleted, branch), "warning")
  delete(tree)
end

return backup
