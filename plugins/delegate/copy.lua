-- A copy of the checkout as it is now, for an agent whose changes are not wanted, such as the reviewer.
-- It is a git worktree without a branch. Nothing in it is kept, so it can be removed and made again at any time.

local ScratchIndex = require("delegate.scratch_index")
local git = require("delegate.git")
local notes = require("delegate.work.notes")
local worktree = require("delegate.worktree")

local copy = {}

--- Changes nothing yet. Nil outside a repository with a commit.
---@param cwd string
---@param name string Unique.
---@return pix.Worktree?
---@return string? cwd The same folder in the copy.
function copy.plan(cwd, name)
  -- A folder that git ignores, or the .git folder, would not be in the copy.
  local is_covered = git.try(cwd, "rev-parse", "--is-inside-work-tree") == "true"
    and git.try(cwd, "rev-parse", "--verify", "HEAD^{commit}")
    and not git.try(cwd, "check-ignore", "--quiet", ".")
  if is_covered then
    return worktree.plan(cwd, name, "HEAD")
  end
end

---@param tree pix.Worktree
local function add_uncommitted(tree)
  local function changed(...)
    local flags = { "--name-only", "-z", "--no-renames", "--ignore-submodules=all", ... }
    return git.entries(git.run(tree.repository, "diff-index", table.unpack(flags)))
  end
  local git_dir = git.run(tree.repository, "rev-parse", "--absolute-git-dir")
  local index <close> = ScratchIndex.new(tree.repository, git_dir .. "/index")
  -- There is none in the middle of a conflict.
  local staged = git.try(index:place(), "write-tree")
  if staged then
    git.run(tree.path, "read-tree", "--reset", staged)
  end
  for _, path in ipairs(changed("HEAD")) do
    pix.fs.remove(tree.path .. "/" .. path, { recursive = true })
  end
  local paths = changed("--diff-filter=d", "HEAD")
  for _, path in
    ipairs(git.entries(git.run(tree.repository, "ls-files", "-z", "--others", "--exclude-standard")))
  do
    -- With a slash it is a repository of its own.
    paths[#paths + 1] = path:sub(-1) ~= "/" and path or nil
  end
  local problem = require("delegate.copy_files")(tree.repository, paths, tree.path)
  if problem then
    pix.error("cannot copy the uncommitted changes: " .. problem)
  end
end

--- So that tests run without an install. Each folder is a real one with links in it: git then ignores it as in the
--- checkout, and programs can add their caches.
---@param tree pix.Worktree
local function link_packages(tree)
  local listed =
    git.run(tree.repository, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
  for _, path in ipairs(git.entries(listed)) do
    local from, to = tree.repository .. "/" .. path, tree.path .. "/" .. path
    local has_packages = ("/" .. path):find("/node_modules/$") or pix.fs.exists(from .. "pyvenv.cfg")
    if has_packages and not pix.fs.exists(to) then
      local targets = {}
      for _, name in ipairs(pix.fs.list(from)) do
        local is_cache = name:find("^%.") and (name:find("cache") or name:find("vite") or name:find("tmp"))
        targets[#targets + 1] = not is_cache and from .. name or nil
      end
      pix.fs.mkdir(to)
      local link = { "xargs", "-0", "sh", "-c", '[ $# = 0 ] || ln -s "$@" .', "sh" }
      require("lib.program")(link, { cwd = to, stdin = git.input(targets) })
    end
  end
end

--- Call it in `worktree.with_lock`.
---@param tree pix.Worktree
function copy.remove(tree)
  worktree.delete_checkout(worktree.home(tree), tree.path)
  worktree.delete_folder(tree.path:match("(.*)/"))
end

--- Makes it, unless it is there and whole.
---@param record pix.DelegationRecord
---@param ctx { via: string }
function copy.provide(record, ctx)
  local assignment, prepare = record.details.assignment, require("delegate.prepare")
  local tree = assert(assignment.copy)
  local is_new = worktree.with_lock(tree, function()
    if not worktree.is_missing(tree) then
      return false
    end
    copy.remove(tree)
    notes.write(tree, "unfinished", {})
    local head = git.run(tree.repository, "rev-parse", "HEAD")
    worktree.add(tree, tree.path, { "--detach", tree.path, head })
    add_uncommitted(tree)
    return true
  end)
  if is_new then
    prepare.workplace(tree, require("delegate.rule_files").lacking(tree, record.harness), ctx)
    link_packages(tree)
    pix.fs.mkdir(assignment.cwd)
    notes.remove(tree, "unfinished")
  end
end

--- Removes a delegation's copy, if it has one that no session is in or on its way to.
---@param record pix.DelegationRecord
function copy.release(record)
  local tree = record.details.assignment.copy
  return tree
    and worktree.with_lock(tree, function()
      -- Whoever wakes it takes this lock after storing `starting`.
      local state = pix.sessions.state(record.session)
      if state ~= "starting" and state ~= "running" and not require("delegate.removal").occupied(tree) then
        copy.remove(tree)
      end
    end)
end

return copy
