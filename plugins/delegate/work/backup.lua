-- A copy of what only the worktree holds, as its last round left it: uncommitted files, and commits off its branch.
-- It is a commit on top of that branch, so it outlives the folder, and git does not prune what a check overwrites.
--
-- pix never puts it back by itself, since a person may have taken something out of the work after that round.

local git = require("delegate.git")
local notes = require("delegate.work.notes")
local objects = require("delegate.objects")
local records = require("delegate.records")
local worktree = require("delegate.worktree")

local backup = {}

---@param tree pix.Worktree
local function delete(tree)
  local home, ref = worktree.home(tree), worktree.own_ref(tree, "backup")
  -- Even for a ref that is not there, git would take the lock that all deletions share.
  if git.try(home, "rev-parse", "--verify", ref) then
    git.run(home, "update-ref", "-d", ref)
  end
end

---@param record pix.DelegationRecord
---@param found pix.Work
function backup.take(record, found)
  local tree, now = assert(records.tree(record)), found.snapshot
  local tip = now.branch == tree.branch and now.head or git.tip(tree.path, tree.branch) or tree.base
  local parents, head =
    require("delegate.work.left_commits")(tree, found), found.clashes and now.head or found.head
  table.insert(parents, 1, tip)
  parents[#parents + 1] = head ~= tip and head or nil
  if not parents[2] and found.content == objects.tree_of(tree.path, tip) then
    return delete(tree)
  end
  local commit = objects.scratch_commit(tree.path, found.content, parents)
  git.run(tree.path, "update-ref", worktree.own_ref(tree, "backup"), commit)
  if not (records.get(record.id) or {}).worktree then
    -- A discard has come in between. It stores the removal before it deletes the refs.
    delete(tree)
  elseif not (parents[2] or require("delegate.work").has_uncommitted(found)) then
    -- It only leaves out committed byproducts, which pix does by itself as long as it has its notes.
    notes.write(tree, "spare-backup", { [commit] = "" })
  end
end

--- Whether its branch, or the one that it is for, has those changes by now.
---@param tree pix.Worktree
---@param commit string
---@param parent string
---@return boolean
local function is_saved(tree, commit, parent)
  local home = worktree.home(tree)
  for _, branch in ipairs({ tree.branch, tree.target }) do
    local tip = git.tip(home, branch)
    if tip then
      local ours = objects.tree_of(home, tip)
      local files, conflicts =
        objects.merge({ cwd = home }, objects.tree_of(home, parent), ours, objects.tree_of(home, commit))
      if files == ours and not conflicts then
        return true
      end
    end
  end
  return false
end

--- Call it under the worktree's lock, when its folder is gone. Makes a branch of the copy, which pix never deletes.
---@param record pix.DelegationRecord
---@param tree pix.Worktree
function backup.recover(record, tree)
  local home = worktree.home(tree)
  local listed = git.try(home, "rev-list", "--parents", "-1", worktree.own_ref(tree, "backup"), "--") or ""
  local commit, parent, second_parent = listed:match("^(%x+) (%x+) ?(%x*)")
  if not commit then
    return
  elseif
    not (notes.read(tree, "spare-backup")[commit] or second_parent == "" and is_saved(tree, commit, parent))
  then
    local branch, recovered =
      ("%s-recovered-%s"):format(tree.branch, commit:sub(1, 8)), notes.read(tree, "recovered")
    git.run(home, "update-ref", "refs/heads/" .. branch, commit)
    recovered[branch] = ""
    notes.write(tree, "recovered", recovered)
    local text = "The folder of %s was deleted. The work that its branch lacked is now on the branch %s."
    pix.ui.notify(text:format(record.name, branch), "warning")
  end
  delete(tree)
end

--- A branch of recovered work that nobody has dealt with yet.
---@param tree pix.Worktree
---@return string? branch
function backup.recovered_branch(tree)
  for branch in pairs(notes.read(tree, "recovered")) do
    if git.tip(worktree.home(tree), branch) then
      return branch
    end
  end
end

return backup
