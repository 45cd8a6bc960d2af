-- The work as it was when a person last sent comments on it. It is a commit with those files, whose parent is the one
-- that the work then started from.

local git = require("delegate.git")
local objects = require("delegate.objects")
local records = require("delegate.records")
local worktree = require("delegate.worktree")

local reviewed = {}

---@param record pix.DelegationRecord
---@param origin string
---@param content string The git tree that was shown.
function reviewed.mark(record, origin, content)
  local tree = assert(records.tree(record))
  local home = worktree.home(tree)
  git.run(
    home,
    "update-ref",
    worktree.own_ref(tree, "reviewed"),
    objects.scratch_commit(home, content, { origin })
  )
end

--- The reviewed files on top of what the work starts from now, so that a merge of its target is not shown as news.
---@param record pix.DelegationRecord
---@param folder string
---@param origin string A commit.
---@return string tree
function reviewed.files(record, folder, origin)
  local ref = worktree.own_ref(assert(records.tree(record)), "reviewed")
  local commit, parent = (git.try(folder, "rev-list", "--parents", "-1", ref, "--") or ""):match(
    "^(%x+) (%x+)"
  )
  if not commit then
    pix.error({
      message = record.name .. " has had no review",
      hint = "On `pix board`, `d` opens its diff, `c` comments, and `S` sends the comments.",
    })
  end
  local function files_of(one)
    return objects.tree_of(folder, one)
  end
  -- Where the two conflict, the diff shows how the delegate has resolved that.
  return (objects.merge({ cwd = folder }, files_of(parent), files_of(origin), files_of(commit)))
end

return reviewed
