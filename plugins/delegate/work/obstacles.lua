-- The states of a worktree in which no commit can stand for the work.

local git = require("delegate.git")
local objects = require("delegate.objects")
local quote = require("lib.shell").quote
local records = require("delegate.records")
local some_of = require("lib.some_of")

local obstacles = {}

--- Whether others can get the commit that a submodule's entry names.
---@param root string
---@param content string
---@param difference pix.Difference
---@return boolean
local function is_published(root, content, difference)
  local modules = git.try(
    root,
    "config",
    "-z",
    "--blob",
    content .. ":.gitmodules",
    "--get-regexp",
    "\\.path$"
  ) or ""
  local inner, commit = root .. "/" .. difference.path, assert(difference.new):match(" (.*)")
  if not modules:find("\n" .. difference.path .. "\0", 1, true) then
    return false
  end
  return not pix.fs.exists(inner .. "/.git")
    or git.try(inner, "rev-list", "-1", commit, "--not", "--remotes", "--tags") == ""
end

--- A commit of the outer repository only names a commit of an inner one, and so cannot hold its work.
---@param tree pix.Worktree
---@param found pix.Work
---@return string? why
function obstacles.nested_work(tree, found)
  local nested = {}
  for _, path in ipairs(found.snapshot.nested) do
    nested[#nested + 1] = not found.byproducts[path] and path or nil
  end
  for _, difference in
    ipairs(nested[1] and {} or objects.differences(tree.path, found.origin.tree, found.content))
  do
    if objects.is_submodule(difference.new) and not is_published(tree.path, found.content, difference) then
      nested[#nested + 1] = difference.path
    end
  end
  return nested[1] and "work in a submodule or a nested repository, " .. some_of(nested)
end

---@param record pix.DelegationRecord
---@param found pix.Work
---@return pix.Refusal?
function obstacles.to_merging(record, found)
  local tree, now = assert(records.tree(record)), found.snapshot
  local operation, lost = git.operation(now.git_dir), found.lost
  -- A merge whose conflicts are all resolved lacks only its commit, and a bisect has only moved HEAD.
  if now.unmerged[1] or (operation and operation ~= "a merge" and operation ~= "a bisect") then
    operation = operation or "resolving a conflict"
    return {
      kind = "unfinished",
      message = ("%s is in the middle of %s in its worktree, %s"):format(record.name, operation, tree.path),
      hint = "Send it a message to finish that, or finish it there yourself.",
      request = ("Your worktree is in the middle of %s. Finish that, and commit."):format(operation),
    }
  elseif found.clashes then
    local text = "HEAD has left its branch %s, and the two conflict in %s"
    text = text:format(tree.branch, some_of(found.clashes))
    return {
      kind = "unfinished",
      message = ("in the worktree of %s, %s"):format(record.name, text),
      hint = "Send it a message to put all its work on that branch.",
      request = ("In your worktree, %s. Check out that branch, put all your work on it, and commit."):format(
        text
      ),
    }
  elseif lost[1] then
    return {
      kind = "lost",
      message = ("files that %s did not delete are missing from its worktree: %s"):format(
        record.name,
        some_of(lost)
      ),
      hint = ("In %s, `git restore` brings a file back, and `git rm` says that it is to go."):format(
        quote(tree.path)
      ),
    }
  end
  local recovered = require("delegate.work.backup").recovered_branch(tree)
  if recovered then
    local steps = ("`git merge --squash %s` takes that in, and `git branch -D %s` lets the merge go on"):format(
      quote(recovered),
      quote(recovered)
    )
    return {
      kind = "lost",
      message = ("the folder of %s was deleted, so part of its work is only on the branch %s"):format(
        record.name,
        recovered
      ),
      hint = ("In %s, %s."):format(quote(tree.path), steps),
    }
  end
  local nested = obstacles.nested_work(tree, found)
  return nested
    and {
      kind = "nested",
      message = ("%s has %s, which a merge cannot carry"):format(record.name, nested),
      hint = "Commit and push a submodule's work. Delete a nested repository's .git to make ordinary files of it.",
    }
end

return obstacles
