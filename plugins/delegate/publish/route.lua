-- Decides where a delegation's work is pushed to, and for `--pr` what it starts from.

local git = require("delegate.git")
local records = require("delegate.records")
local remotes = require("pr.remotes")
local worktree = require("delegate.worktree")

local route = {}

---@class pix.Route
---@field remote string
---@field push_remote string
---@field into string
---@field branch string
---@field is_draft boolean
---@field retries integer

---@param folder string
---@param flag string
---@param name string?
local function check_name(folder, flag, name)
  if
    name
    and (name:find("^%-") or name == "HEAD" or not git.try(folder, "check-ref-format", "refs/heads/" .. name))
  then
    pix.error({
      kind = "usage",
      message = ("%s: `%s` is no name for a branch"):format(flag, pix.ui.fit(name, 80)),
    })
  end
end

--- An open pull request keeps its branches. After one has ended, the next gets a new branch.
---@param record pix.DelegationRecord
---@param options pix.PublishOptions
---@return pix.Route
function route.of(record, options)
  local tree, assignment, pr = assert(records.tree(record)), record.details.assignment, record.pr
  local home, known = worktree.home(tree), record.details.publication
  -- A route on which nothing can have arrived is forgotten.
  local before = known and (known.pushed or known.pushing) and known.route or {}
  check_name(home, "--branch", options.branch)
  check_name(home, "--into", options.into)
  local retries = options.retries
    or before.retries
    or (assignment.pr or assignment.check or {}).retries
    or records.RETRIES
  if pr and pr.state == "open" then
    if (options.branch or before.branch) ~= before.branch or (options.into or before.into) ~= before.into then
      local text = "the pull request of %s is open already, from %s into %s"
      pix.error({
        message = text:format(record.name, before.branch, before.into),
        hint = "Close it on the forge first.",
      })
    end
    before.retries = retries
    return before
  end
  local into = options.into
    or before.into
    or require("delegate.stacking").target(record)
    or pix.error({
      message = record.name .. " did not start from a branch",
      hint = "--into names the one to merge into.",
    })
  local remote, push_remote = remotes.choose(pix.fs.exists(tree.repository) and tree.repository or home, into)
  -- A worktree that was made again may have had a pull request before.
  local earlier = #(tree.earlier_kept or {})
  local usual = pr and ("%s-after-%d"):format(tree.branch, pr.number)
    or before.branch
    or (earlier > 0 and ("%s-%d"):format(tree.branch, earlier + 1))
    or tree.branch
  local branch = options.branch or usual
  if branch == into and remote == push_remote then
    pix.error({ kind = "usage", message = ("--branch: %s is the branch to merge into"):format(into) })
  end
  local is_draft = options.draft or (not pr and before.is_draft) or false
  return {
    remote = remote,
    push_remote = push_remote,
    into = into,
    branch = branch,
    is_draft = is_draft,
    retries = retries,
  }
end

--- For `--pr`, before anything starts. Raises unless the forge answers. The work starts from the remote's branch.
---@param site pix.WorktreeSite
---@param typed_base string?
function route.prepare(site, typed_base)
  local point, folder = site.point, site.folder
  local target = point.target
    or pix.error({ kind = "usage", message = "--pr needs a branch, and this checkout is on none" })
  if point.on_top_of then
    pix.error({
      kind = "usage",
      message = "--pr cannot start on top of another delegate's work",
      hint = "--after waits for that to land.",
    })
  end
  local remote = remotes.choose(folder, target)
  local forge = require("pr.forge").of(folder, folder, remote)
  forge:call("find", { owner = forge.repo.owner, branch = target })
  if typed_base and typed_base:sub(1, #remote + 1) == remote .. "/" then
    target = typed_base:sub(#remote + 2)
  end
  local tip = remotes.fetch_target(folder, remote, target)
  local unpushed = remotes.unpushed(folder, remote, { point.base }, {})
  if unpushed then
    pix.error({
      message = ("--pr would publish your own unpushed work: %s has %s"):format(
        typed_base or target,
        unpushed
      ),
      hint = ("Push that first, or start without it: --base %s/%s"):format(remote, target),
    })
  end
  site.follows_branch = not typed_base or typed_base == target or typed_base == remote .. "/" .. target
  point.target, point.upstream, point.base =
    target, remotes.ref(remote, target), site.follows_branch and tip or point.base
end

return route
