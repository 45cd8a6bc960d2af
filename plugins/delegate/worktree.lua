-- Makes and removes a delegate's own git branch and worktree.

local git = require("delegate.git")

local worktree = {}

--- `src/work/rules/state.rs` explains each field.
---@class pix.Worktree
---@field path string
---@field branch string
---@field base string
---@field target? string
---@field on_top_of? string
---@field repository string
---@field git_dir? string
---@field folder? string
---@field kept? string
---@field origin? string
---@field earlier_kept? string[]
---@field lacks_setup? boolean
---@field removed? boolean

--- Where to run git for the repository as a whole.
---@param tree pix.Worktree
---@return string
function worktree.home(tree)
  return tree.git_dir or tree.repository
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

--- Changes nothing yet.
---@param cwd string
---@param name string Unique.
---@param start string? What to start from, if not HEAD.
---@return pix.Worktree
---@return string cwd The same folder in the worktree.
function worktree.plan(cwd, name, start)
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
  local plain, git_dir = name:gsub("%.", "-"), git.run(cwd, "rev-parse", "--git-common-dir")
  ---@type pix.Worktree
  local tree = {
    -- Named as the checkout is, so that the delegate is listed and found under the same project.
    path = ("%s/worktrees/%s/%s"):format(pix.paths().state, plain, repository:match("[^/]+$") or "root"),
    -- git cannot have both a branch `pix` and branches below it.
    branch = (git.tip(cwd, "pix") and "pix-" or "pix/") .. plain,
    base = point.base,
    target = point.target,
    on_top_of = point.on_top_of,
    lacks_setup = true,
    repository = repository,
    git_dir = pix.fs.real_path(git_dir:find("^/") and git_dir or cwd .. "/" .. git_dir),
    folder = cwd,
  }
  return tree, tree.path .. "/" .. git.run(cwd, "rev-parse", "--show-prefix")
end

--- Call it in `worktree.with_lock`. A branch that is there already keeps its commits.
---@param tree pix.Worktree
function worktree.make(tree)
  -- From the checkout if it is still there, so that its hooks and sparse patterns apply.
  local home = pix.fs.exists(tree.repository) and tree.repository or worktree.home(tree)
  local has_branch = git.tip(home, tree.branch)
  local what = has_branch and { "--force", tree.path, tree.branch }
    or { "-b", tree.branch, tree.path, tree.base }
  local ok, err = pcall(git.run, home, "worktree", "add", "--quiet", table.unpack(what))
  if not ok and pix.fs.exists(tree.path .. "/.git") then
    pix.error(
      "the repository's post-checkout hook failed in the new worktree: " .. (err --[[@as pix.Error]]).message
    )
  elseif not ok then
    error(err, 0)
  end
end

--- Call it in `worktree.with_lock`. Removes it and its branch, whatever they hold.
---@param tree pix.Worktree
function worktree.destroy(tree)
  local home = worktree.home(tree)
  -- git refuses to remove one that is half gone, and forgets one whose folder is gone.
  pix.fs.remove(tree.path, { recursive = true })
  git.try(home, "worktree", "remove", "--force", "--force", tree.path)
  if git.tip(home, tree.branch) then
    git.run(home, "branch", "--delete", "--force", tree.branch)
  end
  pcall(pix.fs.remove, tree.path:match("^(.*/worktrees/[^/]+)/[^/]+$"))
end

--- Whether the target has the same changes in other commits, as after a squash or a rebase.
---@param tree pix.Worktree
---@param commit string
---@return boolean
local function has_equivalent(tree, commit)
  local home = worktree.home(tree)
  local target = git.tip(home, tree.target)
  local fork_point = target and git.try(home, "merge-base", target, commit)
  if not (target and fork_point) then
    return false
  end
  local has_merges = git.run(home, "rev-list", "--merges", fork_point .. ".." .. commit) ~= ""
  local squashed = require("delegate.changes").scratch_commit(home, commit .. "^{tree}", { fork_point })
  return not has_merges and not git.run(home, "cherry", target, commit):find("+", 1, true)
    or git.run(home, "cherry", target, squashed):find("^%-") ~= nil
end

---@param tree pix.Worktree
---@param commit string
---@param own_branch string? The one that the worktree is on.
---@return boolean
local function is_merged(tree, commit, own_branch)
  local holders =
    git.run(worktree.home(tree), "for-each-ref", "--format=%(refname)", "--contains", commit, "refs/heads")
  for branch in holders:gmatch("refs/heads/([^\n]+)") do
    -- Another delegate's branch may be removed as well.
    if branch == tree.target or branch ~= own_branch and not branch:find("^pix[/-]") then
      return true
    end
  end
  return commit == tree.base or has_equivalent(tree, commit)
end

--- Why removing it would lose work.
---@param tree pix.Worktree
---@param spares_ignored boolean Whether files that git ignores count as work.
---@return string? why
---@return boolean has_commits Whether it has any of its own, merged or not.
function worktree.unsaved_work(tree, spares_ignored)
  local has_folder = pix.fs.exists(tree.path)
  local status = { "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none" }
  status[#status + 1] = spares_ignored and "--ignored=matching" or nil
  if has_folder and git.run(tree.path, table.unpack(status)) ~= "" then
    return "it has uncommitted changes", false
  end
  local own_branch = has_folder and git.current_branch(tree.path) or nil
  local head = has_folder and git.run(tree.path, "rev-parse", "HEAD") or nil
  local has_commits = false
  for _, commit in pairs({ head = head, tip = git.tip(worktree.home(tree), tree.branch) }) do
    if not is_merged(tree, commit, own_branch) then
      return "it has commits that are not merged", true
    end
    has_commits = has_commits or commit ~= tree.base
  end
  return has_folder and require("delegate.changes").nested_work(tree) or nil, has_commits
end

return worktree
