-- The merge's own checkout, in which checks and hooks run. It is made only if one of them has to.

local git = require("delegate.git")
local objects = require("delegate.objects")
local worktree = require("delegate.worktree")

---@class pix.Staging
---@field ctx { via: string }
---@field path? string
---@field made_for? pix.Worktree
---@field is_set_up? boolean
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

--- Hooks and checks may ask for the name of their branch. It is new each time, as a killed git may leave a ref locked.
---@param path string
---@return string
local function branch_of(path)
  return "pix-merging-" .. path:match("(%x+)/[^/]+$")
end

---@param tree pix.Worktree
---@param path string
local function delete(tree, path)
  worktree.delete_folder(path:match("(.*)/"))
  worktree.with_lock(tree, function()
    worktree.delete_checkout(worktree.home(tree), path)
    git.try(worktree.home(tree), "update-ref", "-d", "refs/heads/" .. branch_of(path))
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

--- Makes it anew, so that nothing that ran there before can decide a check. Raises if the setup fails.
---@param tree pix.Worktree Whose settings apply.
---@param commit string
---@return string path
function Staging:make(tree, commit)
  self:__close()
  self.made_for, self.is_set_up = tree, false
  self.path = ("%s%s/%s"):format(root(), pix.uuid(), tree.path:match("[^/]+$"))
  worktree.with_lock(tree, function()
    -- A check must see all the files, also where the user's checkout is sparse.
    worktree.add(
      tree,
      self.path,
      { "--no-track", "-b", branch_of(self.path), self.path, commit },
      "core.sparseCheckout=false"
    )
  end)
  require("delegate.prepare").checkout(tree, self.path, self.ctx)
  self.is_set_up = true
  return self.path
end

--- For hooks: HEAD is the parent, and the new commit's files are staged. One setup serves all the hooks in a row.
---@param tree pix.Worktree
---@param parent string
---@param files string
---@return string path
function Staging:stage(tree, parent, files)
  if self.is_set_up then
    git.run(self.path, "read-tree", "--reset", "-u", files)
  else
    self:make(tree, objects.scratch_commit(worktree.home(tree), files, { parent }))
  end
  git.run(self.path, "update-ref", "HEAD", parent)
  return self.path
end

return Staging
