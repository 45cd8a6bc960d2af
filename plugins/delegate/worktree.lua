-- Makes and removes a delegate's own git branch and worktree.

local git = require("delegate.git")
local notes = require("delegate.work.notes")

local worktree = {}

--- `src/work/rules/worktree.rs` explains each field.
---@class pix.Worktree
---@field path string
---@field branch string
---@field base string
---@field target? string
---@field upstream? string
---@field on_top_of? string
---@field repository string
---@field git_dir? string
---@field folder? string
---@field kept? string
---@field kept_files? string
---@field origin? string
---@field earlier_kept? string[]
---@field lacks_setup? boolean
---@field removed? boolean
---@field has_remains? boolean

--- Where to run git for the repository as a whole.
---@param tree pix.Worktree
---@return string
function worktree.home(tree)
  return tree.git_dir or tree.repository
end

--- The folder with the repository itself. A worktree of an earlier release has not stored it.
---@param tree pix.Worktree
---@return string
function worktree.common_dir(tree)
  return tree.git_dir or git.common_dir(tree.repository)
end

--- Whether it lies in the folder that has the worktrees and copies of all delegates.
---@param real_path string
---@return boolean
function worktree.is_made_by_pix(real_path)
  local folder = pix.fs.real_path(pix.paths().state .. "/worktrees") .. "/"
  return real_path:sub(1, #folder) == folder
end

--- Unique, and fit for a ref or a file.
---@param tree pix.Worktree
---@return string
function worktree.name(tree)
  return (tree.branch:gsub("^pix.", ""))
end

--- A ref that goes with the worktree. `work/backup.lua`, `publish/push.lua` and `reviewed.lua` explain them.
---@param tree pix.Worktree
---@param kind "backup"|"pushed"|"reviewed"
---@return string
function worktree.own_ref(tree, kind)
  return ("refs/pix/%s/%s"):format(kind, worktree.name(tree))
end

--- Where its target is now, as far as this repository knows.
---@param tree pix.Worktree
---@return string? commit
function worktree.tip_of_target(tree)
  local home = worktree.home(tree)
  return tree.upstream and git.try(home, "rev-parse", "--verify", tree.upstream) or git.tip(home, tree.target)
end

--- Whether its folder is gone, or has never been filled to the end. It can then be made again from its branch.
---@param tree pix.Worktree
---@return boolean
function worktree.is_missing(tree)
  return not pix.fs.exists(tree.path) or pix.fs.exists(notes.path(tree, "unfinished"))
end

--- Raises unless git can be trusted to tell what has changed there.
---@param tree pix.Worktree
function worktree.check_whole(tree)
  if worktree.is_missing(tree) then
    pix.error(("the worktree %s is gone"):format(tree.path))
  elseif not pix.fs.exists(tree.path .. "/.git") then
    pix.error({
      message = ("the worktree %s has lost its .git"):format(tree.path),
      hint = "Move that folder away, and pix makes it again from its branch.",
    })
  end
end

--- Two changes at once can trip over each other's files in .git.
---@param tree pix.Worktree
---@param work function
---@return any
function worktree.with_lock(tree, work)
  return pix.lock("worktrees of " .. worktree.home(tree), work)
end

--- What `--base` means: a commit of git's, or else a delegate's work as it is now.
---@param cwd string
---@param typed string
---@return { base: string, target?: string, on_top_of?: string }
local function starting_point(cwd, typed)
  local commit = git.try(cwd, "rev-parse", "--verify", "--end-of-options", typed .. "^{commit}")
  if commit then
    return { base = commit, target = git.tip(cwd, typed) and typed or git.current_branch(cwd) }
  end
  local ok, other = pcall(require("delegate.records").find, typed)
  local err = other --[[@as pix.Error]]
  if not ok then
    local message = ("--base: there is no commit `%s`, and %s"):format(pix.ui.fit(typed, 80), err.message)
    pix.error({ kind = "usage", message = message, hint = err.hint })
  end
  local point = require("delegate.stacking").starting_point(other)
  if not git.try(cwd, "cat-file", "-e", point.base) then
    pix.error({ kind = "usage", message = ("--base: %s works in another repository"):format(other.name) })
  end
  return point
end

--- What all the worktrees for tasks that are given in one folder have in common.
---@class pix.WorktreeSite
---@field point { base: string, target?: string, on_top_of?: string, upstream?: string }
---@field follows_branch? boolean
---@field repository string
---@field git_dir string
---@field folder string
---@field inner string That folder's path below the top.
---@field branch_prefix string

---@param cwd string
---@param start string? What to start from, if not HEAD.
---@return pix.WorktreeSite
function worktree.site(cwd, start)
  git.check_version()
  local ok, repository = pcall(git.run, cwd, "rev-parse", "--show-toplevel")
  local head = ok and git.try(cwd, "rev-parse", "--verify", "HEAD^{commit}")
  if not (head or (ok and start)) then
    local hint = "Make a first commit."
    if git.try(cwd, "rev-parse", "--is-bare-repository") == "true" then
      hint = "This one is bare. Start in one of its checkouts."
    elseif not ok then
      hint = (repository --[[@as pix.Error]]).message
    end
    pix.error({ message = "a worktree needs a git repository with a commit", hint = hint })
  end
  local point = start and starting_point(cwd, start) or { base = head, target = git.current_branch(cwd) }
  local git_dir = git.common_dir(cwd)
  local below = not point.on_top_of and require("delegate.stacking").owner_of(git_dir, point.target)
  return {
    point = below and require("delegate.stacking").starting_point(below) or point,
    repository = repository,
    git_dir = git_dir,
    folder = cwd,
    follows_branch = not (below or point.on_top_of) and (not start or start == point.target),
    inner = git.run(cwd, "rev-parse", "--show-prefix"),
    -- git cannot have both a branch `pix` and branches below it.
    branch_prefix = git.tip(cwd, "pix") and "pix-" or "pix/",
  }
end

--- Changes nothing yet.
---@param site pix.WorktreeSite
---@param name string Unique.
---@return pix.Worktree
---@return string cwd The site's folder in the worktree.
function worktree.at(site, name)
  local plain = name:gsub("%.", "-")
  ---@type pix.Worktree
  local tree = {
    -- Named as the checkout is, so that the delegate is listed and found under the same project.
    path = ("%s/worktrees/%s/%s"):format(pix.paths().state, plain, site.repository:match("[^/]+$") or "root"),
    branch = site.branch_prefix .. plain,
    base = site.point.base,
    target = site.point.target,
    upstream = site.point.upstream,
    on_top_of = site.point.on_top_of,
    lacks_setup = true,
    repository = site.repository,
    git_dir = site.git_dir,
    folder = site.folder,
  }
  return tree, tree.path .. "/" .. site.inner
end

--- Call it in `worktree.with_lock`. Makes a checkout as `git worktree add` does with these arguments.
---@param tree pix.Worktree Whose repository.
---@param path string
---@param args string[]
---@param setting string?
function worktree.add(tree, path, args, setting)
  -- From the checkout if it is still there, so that its hooks and sparse patterns apply.
  local home = pix.fs.exists(tree.repository) and tree.repository or worktree.home(tree)
  local place = { cwd = home, settings = { "core.logAllRefUpdates=true", setting }, tied = true }
  local ok, err = pcall(git.run, place, "worktree", "add", "--quiet", table.unpack(args))
  if not ok and pix.fs.exists(path .. "/.git") then
    pix.error("the repository's post-checkout hook failed in the new worktree: " .. tostring(err))
  elseif not ok then
    error(err, 0)
  end
end

--- Deletes a folder, also one that holds read-only folders, as Go's cache does.
---@param path string
function worktree.delete_folder(path)
  if not pcall(pix.fs.remove, path, { recursive = true }) then
    pix.exec({ "chmod", "-R", "u+w", path })
    pix.fs.remove(path, { recursive = true })
  end
end

--- Call it in `worktree.with_lock`. Deletes a checkout, and has git forget it.
---@param home string
---@param path string
function worktree.delete_checkout(home, path)
  -- git refuses to remove one that is half gone, and forgets one whose folder is gone.
  worktree.delete_folder(path)
  git.try(home, "worktree", "remove", "--force", "--force", path)
end

--- Call it in `worktree.with_lock`, on one that `is_missing`. A branch that is there already keeps its commits.
---@param record pix.DelegationRecord
---@param tree pix.Worktree
function worktree.make(record, tree)
  local home = worktree.home(tree)
  notes.write(tree, "unfinished", {})
  worktree.delete_checkout(home, tree.path)
  require("delegate.work.backup").recover(record, tree)
  -- A post-checkout hook may add files.
  require("delegate.work.byproducts").watch_checkout(record, function()
    local what = git.tip(home, tree.branch) and { "--force", tree.path, tree.branch }
      or { "--no-track", "-b", tree.branch, tree.path, tree.base }
    worktree.add(tree, tree.path, what)
    notes.remove(tree, "unfinished")
  end)
end

---@param tree pix.Worktree
---@return string
local function trash_of(tree)
  return ("%s/trash/%s"):format(pix.paths().state, worktree.name(tree))
end

---@param tree pix.Worktree
function worktree.empty_trash(tree)
  -- The runner and `pix gc` may both be at it.
  pix.lock(trash_of(tree), function()
    worktree.delete_folder(trash_of(tree))
  end)
end

--- Call it in `worktree.with_lock`. Removes it and its branch, whatever they hold.
--- Deleting a large folder takes seconds, so it only goes to the trash, which the effect `sweep` empties.
---@param tree pix.Worktree
function worktree.destroy(tree)
  local home = worktree.home(tree)
  require("delegate.resources").release(tree, tree.path)
  if pix.fs.exists(tree.path) then
    -- If the trash is on another disk, the folder is deleted in place.
    pcall(function()
      pix.fs.mkdir(trash_of(tree))
      pix.fs.rename(tree.path, trash_of(tree) .. "/" .. pix.uuid())
    end)
  end
  worktree.delete_checkout(home, tree.path)
  pix.fs.remove(notes.path(tree), { recursive = true })
  pcall(pix.fs.remove, tree.path:match("^(.*/worktrees/[^/]+)/[^/]+$"))
  local branch, is_own = "refs/heads/" .. tree.branch, {}
  local refs = { branch }
  for _, kind in ipairs({ "backup", "pushed", "reviewed" }) do
    refs[#refs + 1], is_own[worktree.own_ref(tree, kind)] = worktree.own_ref(tree, kind), true
  end
  for _, ref in
    ipairs(git.lines(git.try(home, "for-each-ref", "--format=%(refname)", table.unpack(refs)) or ""))
  do
    if is_own[ref] then
      git.run(home, "update-ref", "-d", ref)
    elseif ref == branch then
      git.run(home, "branch", "--delete", "--force", tree.branch)
    end
  end
end

return worktree
