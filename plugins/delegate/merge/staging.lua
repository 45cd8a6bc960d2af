-- The merge's own checkout, in which checks and hooks run. It is made only if one of them has to.

local git = require("delegate.git")
local objects = require("delegate.objects")
local worktree = require("delegate.worktree")

---@class pix.Staging
---@field ctx { via: string }
---@field path? string
---@field made_for? pix.Worktree
---@field is_set_up? boolean
---@field fresh? string The git tree that it was set up on, as long as no check has run there.
local Staging = {}
Staging.__index = Staging

---@return string
local function root()
  return pix.fs.real_path(pix.paths().state) .. "/merging/"
end

--- Declare it with `<close>`.
---@param ctx { via: string }
---@return pix.Staging
function Staging.new(ctx)
  return setmetatable({ ctx = ctx }, Staging)
end

---@param tree pix.Worktree
---@param path string
local function delete(tree, path)
  worktree.delete_folder(path:match("(.*)/"))
  worktree.with_lock(tree, function()
    worktree.delete_checkout(worktree.home(tree), path)
  end)
end

--- Call it under the repository's merge lock. Deletes those of merges that were killed.
---@param tree pix.Worktree
function Staging.clear(tree)
  if pix.fs.exists(root()) and pix.fs.list(root())[1] then
    for _, checkout in ipairs(require("delegate.merge.checkouts").list(worktree.home(tree))) do
      if checkout.path:sub(1, #root()) == root() then
        delete(tree, checkout.path)
      end
    end
  end
end

function Staging:__close()
  if self.path then
    -- What stays is deleted by the next merge.
    pcall(delete, self.made_for, self.path)
  end
end

--- A sparse checkout gets the files that the work has outside its patterns too.
---@param path string
---@param since string
local function widen(path, since)
  if not git.settings(path)["core.sparsecheckout"] then
    return
  end
  local paths = {}
  for _, difference in ipairs(objects.differences(path, since, "HEAD")) do
    paths[#paths + 1] = difference.new and difference.path
  end
  local place = { cwd = path, stdin = git.input(paths) }
  git.run(place, "checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin")
end

--- Makes it anew, so that nothing of an earlier check can decide the next.
---@param tree pix.Worktree Whose settings apply.
---@param commit string
---@param since string What the merge started from.
function Staging:make(tree, commit, since)
  self:__close()
  self.made_for, self.is_set_up, self.fresh = tree, false, nil
  self.path = ("%s%s/%s"):format(root(), pix.uuid(), tree.path:match("[^/]+$"))
  worktree.with_lock(tree, function()
    worktree.add(tree, self.path, "--detach", self.path, commit)
  end)
  widen(self.path, since)
  require("delegate.prepare").checkout(tree, self.path, self.ctx)
  self.is_set_up, self.fresh = true, objects.tree_of(self.path, commit)
end

--- For a check. Raises if the setup fails.
---@param tree pix.Worktree
---@param commit string
---@param since string
---@return string path
function Staging:check_out(tree, commit, since)
  if self.fresh == objects.tree_of(worktree.home(tree), commit) then
    git.run(self.path, "update-ref", "--no-deref", "HEAD", commit)
  else
    self:make(tree, commit, since)
  end
  self.fresh = nil
  return self.path
end

--- For hooks: HEAD is the parent, and the new commit's files are staged.
---@param tree pix.Worktree
---@param parent string
---@param files string
---@return string path
function Staging:stage(tree, parent, files)
  local commit = objects.scratch_commit(worktree.home(tree), files, { parent })
  if not self.is_set_up then
    self:make(tree, commit, parent)
  elseif self.fresh ~= files then
    self.fresh = nil
    git.run(self.path, "read-tree", "--reset", "-u", files)
    git.run(self.path, "update-ref", "--no-deref", "HEAD", commit)
    widen(self.path, parent)
  end
  git.run(self.path, "update-ref", "--no-deref", "HEAD", parent)
  return self.path
end

return Staging
