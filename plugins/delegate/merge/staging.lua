-- The merge's own checkout, in which checks and hooks run. It is made only if one of them has to.

local git = require("delegate.git")
local objects = require("delegate.objects")
local resources = require("delegate.resources")
local worktree = require("delegate.worktree")

---@class pix.Staging
---@field ctx { via: string }
---@field id? string
---@field path? string
---@field made_for? pix.Worktree
---@field is_set_up? boolean
local Staging = {}
Staging.__index = Staging

--- Hooks and checks may ask for the name of their branch. git makes it first and pix deletes it last, so it also
--- tells what a killed merge has left.
local BRANCH_PREFIX = "pix-merging-"
local ID_DIGITS = 12

---@param id string
---@return string
local function folder_of(id)
  return pix.fs.real_path(pix.paths().state) .. "/merging/" .. id
end

--- Declare it with `<close>`.
---@param ctx { via: string }
---@return pix.Staging
function Staging.new(ctx)
  return setmetatable({ ctx = ctx }, Staging)
end

---@param tree pix.Worktree
---@param id string
local function delete(tree, id)
  local home, inside = worktree.home(tree), folder_of(id) .. "/"
  for _, name in ipairs(pix.fs.exists(inside) and pix.fs.list(inside) or {}) do
    resources.release(tree, inside .. name)
  end
  worktree.delete_folder(folder_of(id))
  worktree.with_lock(tree, function()
    for _, checkout in ipairs(require("delegate.merge.checkouts").list(home)) do
      if checkout.path:sub(1, #inside) == inside then
        worktree.delete_checkout(home, checkout.path)
      end
    end
    git.try(home, "update-ref", "-d", "refs/heads/" .. BRANCH_PREFIX .. id)
  end)
end

--- Call it under the repository's merge lock. Deletes those of merges that were killed.
---@param tree pix.Worktree
function Staging.clear(tree)
  local pattern = "refs/heads/" .. BRANCH_PREFIX .. ("[0-9a-f]"):rep(ID_DIGITS)
  for _, ref in
    ipairs(git.lines(git.run(worktree.home(tree), "for-each-ref", "--format=%(refname)", pattern)))
  do
    delete(tree, ref:sub(-ID_DIGITS))
  end
end

function Staging:__close()
  if self.id then
    -- What stays is deleted by the next merge.
    pcall(delete, self.made_for, self.id)
  end
end

--- Makes it anew, so that nothing that ran there before can decide a check. Raises if the setup fails.
---@param tree pix.Worktree Whose settings apply.
---@param commit string
---@return string path
function Staging:make(tree, commit)
  self:__close()
  self.made_for, self.is_set_up = tree, false
  self.id = pix.uuid():sub(-ID_DIGITS)
  self.path = folder_of(self.id) .. tree.path:match("/[^/]+$")
  worktree.with_lock(tree, function()
    -- A check must see all the files, also where the user's checkout is sparse.
    worktree.add(
      tree,
      self.path,
      { "--no-track", "-b", BRANCH_PREFIX .. self.id, self.path, commit },
      "core.sparseCheckout=false"
    )
  end)
  require("delegate.prepare").checkout(tree, self.path, { name = "merge-" .. self.id }, self.ctx)
  self.is_set_up = true
  return self.path
end

--- Runs a check in the checkout that was made last.
---@param tree pix.Worktree
---@param check pix.Check
---@return pix.CheckVerdict
function Staging:run(tree, check)
  local env, folder =
    resources.variables(self.path, { name = "merge-" .. self.id }), self.path .. check.folder
  env.PIX_PROJECT = tree.folder
  pix.fs.mkdir(folder)
  return require("delegate.verdicts").run({ "sh", "-c", check.command }, folder, env)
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
