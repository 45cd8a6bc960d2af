-- Finds the checkout that has a branch, and what in it forbids moving that branch. Nothing here changes one.

local ScratchIndex = require("delegate.scratch_index")
local git = require("delegate.git")
local objects = require("delegate.objects")
local type_of = require("delegate.files").type_of

local checkouts = {}

local MOST_PATHSPECS = 100

---@class pix.Checkout
---@field path string
---@field git_dir string Its own.

--- The files in which git names the branch that a rebase or a bisect has left, and will come back to.
local LEFT_BRANCHES =
  { "rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START" }

---@param home string
---@return { path: string, branch?: string }[]
function checkouts.list(home)
  local listed = {}
  for _, line in ipairs(git.entries(git.run(home, "worktree", "list", "--porcelain", "-z"))) do
    listed[#listed + 1] = line:find("^worktree ") and { path = line:sub(#"worktree " + 1) } or nil
    listed[#listed].branch = line:match("^branch refs/heads/(.*)") or listed[#listed].branch
  end
  return listed
end

---@param place string
---@param operation string?
---@param branch string
local function refuse_during(place, operation, branch)
  pix.error({
    message = ("%s is in the middle of %s in your checkout %s"):format(branch, operation, place),
    hint = "Finish that or abort it, and then merge again.",
  })
end

--- Each checkout's own, the main one's first.
---@param common_dir string
---@return string[]
function checkouts.git_dirs(common_dir)
  local linked, git_dirs = common_dir .. "/worktrees", { common_dir }
  -- git deletes that folder with the last linked worktree, which may be just now.
  local is_there, names = pcall(pix.fs.list, linked)
  if not is_there then
    names = pix.fs.exists(linked) and pix.fs.list(linked) or {}
  end
  for _, name in ipairs(names) do
    git_dirs[#git_dirs + 1] = linked .. "/" .. name
  end
  return git_dirs
end

--- During those, HEAD is detached, and git lists the branch as free.
---@param common_dir string
---@param branch string
---@param main_checkout string
local function check_not_left(common_dir, branch, main_checkout)
  for _, git_dir in ipairs(checkouts.git_dirs(common_dir)) do
    for _, name in ipairs(LEFT_BRANCHES) do
      local file = git_dir .. "/" .. name
      local names = "\n" .. (pix.fs.exists(file) and pix.fs.read(file) or ""):gsub("refs/heads/", "")
      if names:find("\n" .. branch .. "\n", 1, true) then
        local path = git_dir ~= common_dir and pix.fs.read(git_dir .. "/gitdir"):match("(.*)/%.git")
          or main_checkout
        refuse_during(path, git.operation(git_dir), branch)
      end
    end
  end
end

--- Raises if a person is in the middle of something there.
---@param checkout pix.Checkout
---@param branch string
function checkouts.check_at_rest(checkout, branch)
  local operation = git.operation(checkout.git_dir)
  if operation then
    refuse_during(checkout.path, operation, branch)
  end
end

--- The checkout that has the branch, if any. Raises if the branch must not be moved now.
---@param tree pix.Worktree Any of the repository's.
---@param common_dir string
---@param branch string
---@return pix.Checkout?
function checkouts.of_branch(tree, common_dir, branch)
  local listed, found = checkouts.list(common_dir), {}
  -- With `--separate-git-dir`, and in a submodule, git gives the repository's folder as its main checkout.
  for _, folder in ipairs(listed[1].path == common_dir and { tree.repository, "." } or {}) do
    if git.try(folder, "rev-parse", "--absolute-git-dir") == common_dir then
      listed[1].path = git.try(folder, "rev-parse", "--show-toplevel") or listed[1].path
    end
  end
  check_not_left(common_dir, branch, listed[1].path)
  for _, one in ipairs(listed) do
    found[#found + 1] = one.branch == branch and pix.fs.exists(one.path) and one.path or nil
  end
  if found[1] == common_dir then
    pix.error({
      message = ("git cannot tell which checkout has %s"):format(branch),
      hint = "Run the merge in that one.",
    })
  elseif found[2] then
    pix.error(("%s is checked out twice, in %s and %s"):format(branch, found[1], found[2]))
  elseif found[1] then
    local checkout = { path = found[1], git_dir = git.run(found[1], "rev-parse", "--absolute-git-dir") }
    checkouts.check_at_rest(checkout, branch)
    return checkout
  end
end

--- What is in the way of a new file. git itself would overwrite it if it is ignored.
---@param root string
---@param added pix.Difference
---@param is_deleted fun(path: string): boolean Whether the merge deletes the file that is found at a path.
---@return string? path
local function in_the_way(root, added, is_deleted)
  local function first_kept(path)
    if type_of(root, path) ~= "folder" then
      return type_of(root, path) and not is_deleted(path) and path or nil
    end
    for _, name in ipairs(pix.fs.list(root .. "/" .. path)) do
      local kept = first_kept(path .. "/" .. name)
      if kept then
        return kept
      end
    end
  end
  for slash in added.path:gmatch("()/") do
    local above = added.path:sub(1, slash - 1)
    if type_of(root, above) ~= "folder" then
      return first_kept(above)
    end
  end
  return not objects.is_submodule(added.new) and first_kept(added.path) or nil
end

--- Naming a few paths spares git a look at every file. None means all.
---@param differences pix.Difference[]
---@return string[]
local function pathspecs_of(differences)
  local pathspecs = {}
  for i, difference in ipairs(differences) do
    if i > MOST_PATHSPECS or not utf8.len(difference.path) then
      return {}
    end
    pathspecs[i] = ":(literal)" .. difference.path
  end
  return pathspecs
end

--- The user's uncommitted files that these changes would overwrite.
---@param index pix.ScratchIndex A copy of the checkout's. It may be refreshed.
---@param differences pix.Difference[]
---@return string[]
function checkouts.endangered(index, differences)
  local root, is_touched, deleted, folded, found = index.folder, {}, {}, {}, {}
  for _, difference in ipairs(differences) do
    is_touched[difference.path] = true
    if not difference.new then
      deleted[difference.path], folded[difference.path:lower()] = true, true
    end
  end
  local function is_deleted(path)
    -- On a disk that does not tell the cases apart, the new name of a renamed file finds the old one.
    return deleted[path] or (folded[path:lower()] and git.settings(root)["core.ignorecase"] == true)
  end
  local pathspecs = pathspecs_of(differences)
  local function edited()
    local paths = {}
    local flags = { "--name-only", "-z", "--no-renames", "--ignore-submodules=all", "HEAD", "--" }
    table.move(pathspecs, 1, #pathspecs, #flags + 1, flags)
    for _, path in ipairs(git.entries(git.run(index:place(), "diff-index", table.unpack(flags)))) do
      paths[#paths + 1] = is_touched[path] and path or nil
    end
    return paths
  end
  if edited()[1] then
    index:refresh()
    found = edited()
  end
  for _, difference in ipairs(found[1] and {} or differences) do
    found[#found + 1] = not difference.old and in_the_way(root, difference, is_deleted) or nil
  end
  return found
end

--- The same, for a look ahead of the merge.
---@param checkout pix.Checkout
---@param commit string
---@return string[]
function checkouts.endangered_by(checkout, commit)
  local index <close> = ScratchIndex.new(checkout.path, checkout.git_dir .. "/index")
  return checkouts.endangered(index, objects.differences(checkout.path, "HEAD", commit))
end

return checkouts
