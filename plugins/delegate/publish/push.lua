-- Commits and checks a delegate's work as a merge would, and pushes it.

local Staging = require("delegate.merge.staging")
local commits = require("delegate.publish.commits")
local git = require("delegate.git")
local merging = require("delegate.merge")
local objects = require("delegate.objects")
local records = require("delegate.records")
local remotes = require("pr.remotes")
local steps = require("delegate.merge.steps")
local worktree = require("delegate.worktree")

--- How often it starts again because someone else has pushed meanwhile.
local MOST_TRIES = 5

--- The tip of its branch on the remote, and the latest of pix's pushes that has arrived there.
---@param record pix.DelegationRecord
---@param route pix.Route
---@return string? tip
---@return pix.Push? pushed
local function on_remote(record, route)
  local tree, known = assert(records.tree(record)), record.details.publication
  local home = worktree.home(tree)
  local tip = remotes.fetch(home, route.push_remote, route.branch)
  if not (known and known.route.branch == route.branch) then
    return tip, nil
  end
  local has_arrived = tip
    and known.pushing
    and git.try(home, "merge-base", "--is-ancestor", known.pushing.commit, tip)
  return tip, has_arrived and known.pushing or known.pushed
end

--- Raises if its work is made on commits of the user's that the remote lacks.
---@param item pix.MergeItem
---@param route pix.Route
---@param pushed pix.Push?
---@param onto string
---@return boolean goes_along Those commits are to be part of the pull request.
local function mind_unpushed(item, route, pushed, onto)
  local tree = assert(records.tree(item.record))
  local origin = require("delegate.work.origin").of(tree, item.work.head, onto)
  -- The work of a delegate below it stays out, as in a merge, and so does what an earlier push has left out.
  local excused = { tree.on_top_of and tree.base }
  excused[#excused + 1] = pushed and pushed.head
  local unpushed = remotes.unpushed(tree.path, route.remote, origin.commits, excused)
  if unpushed and not item.options.with_unpushed then
    pix.error({
      message = ("%s builds on your own unpushed work: %s"):format(item.record.name, unpushed),
      hint = "Push that first, or give --with-unpushed to publish it in the pull request.",
    })
  end
  return unpushed ~= nil or (pushed ~= nil and git.is_ancestor(tree.path, origin.commit, pushed.commit))
end

---@param run pix.MergeRun
---@param item pix.MergeItem
---@param route pix.Route
---@param tip string?
---@param pushed pix.Push?
---@return string? commit
---@return pix.Refusal?
local function build_and_check(run, item, route, tip, pushed)
  local record, home = item.record, run.common_dir
  local is_delegates_own = tip
    and route.branch == run.tree.branch
    and git.is_ancestor(home, tip, item.work.head)
  if tip and not (pushed or is_delegates_own) then
    pix.error({
      message = ("%s has a branch %s already, with commits that are not pix's"):format(
        route.push_remote,
        route.branch
      ),
      hint = "--branch names another.",
    })
  end
  local refusal = steps.out_of_order(run, item, {})
  if refusal then
    refusal.may_pass = true
    return nil, refusal
  end
  local onto = remotes.fetch_target(home, route.remote, route.into)
  local origin = mind_unpushed(item, route, pushed, onto)
    and require("delegate.work.origin").against(run.tree, item.work.head, onto)
  local build, commit, merged
  build, refusal = require("delegate.merge.build").prepare(item, onto, origin or nil)
  if not build then
    return nil, refusal
  elseif pushed then
    commit, refusal = commits.next(build, tip or pushed.commit, pushed)
  elseif item.is_empty then
    return nil, { kind = "empty", message = ("%s has nothing new for %s"):format(record.name, item.branch) }
  else
    commit, refusal = commits.first(build, record.pr ~= nil and record.pr.state == "merged")
  end
  if commit then
    merged, refusal = commits.as_merged(build, commit)
  end
  local failure = merged and steps.check(run, merged, { item })
  refusal = refusal or (failure and failure(item)) or steps.overtaken(item)
  return not refusal and commit or nil, refusal
end

--- A pre-push hook gets a checkout of that very commit, as it may run the tests.
---@param item pix.MergeItem
---@param route pix.Route
---@param commit string
---@return boolean has_arrived False if someone else has pushed meanwhile.
---@return pix.Refusal?
local function send(item, route, commit)
  local tree = assert(records.tree(item.record))
  local hooks = require("delegate.merge.hook_folder")(tree, item.settings, "pre-push")
  local place = hooks and { cwd = item.staging:make(tree, commit), settings = { "core.hooksPath=" .. hooks } }
    or { cwd = tree.path }
  local refspec = ("%s:refs/heads/%s"):format(commit, route.branch)
  local args = {
    "push",
    "--porcelain",
    "--no-follow-tags",
    "--recurse-submodules=check",
    "--",
    route.push_remote,
    refspec,
  }
  local result = remotes.run(place, route.push_remote, args)
  local said = pix.ui.style((result.stdout .. result.stderr):sub(-4000))
  if result.ok or result.stdout:find("\t%[rejected%]") then
    return result.ok
  elseif hooks and not result.stdout:find("\t%[remote ") then
    return false, require("delegate.merge.refusals").hook(item, "pre-push", said)
  end
  local reason = result.stdout:match("\t%[remote %a+%] ([^\n]*)") or ""
  local lines = { ("%s has refused the push %s"):format(route.push_remote, reason) }
  lines[2] = pix.ui.style(result.stderr:sub(-2000)):match("^(.*%S)")
  return false,
    {
      kind = "remote",
      message = table.concat(lines, "\n"),
      hint = "`pix pr` tries again, and --branch names another branch.",
    }
end

---@param run pix.MergeRun
---@param item pix.MergeItem
---@param route pix.Route
---@return pix.Refusal?
local function push(run, item, route)
  local tree, work = assert(records.tree(item.record)), item.work
  for _ = 1, MOST_TRIES do
    local tip, pushed = on_remote(records.get(item.record.id) or item.record, route)
    local commit, refusal = build_and_check(run, item, route, tip, pushed)
    if not commit then
      return refusal
    end
    local origin = assert(item.origin).commit
    -- The ref keeps git from pruning what the next push is compared with.
    local parents = { work.head, commit ~= work.head and commit or nil }
    parents[#parents + 1] = git.try(tree.path, "rev-parse", "--verify", worktree.own_ref(tree, "pushed"))
    git.run(
      tree.path,
      "update-ref",
      worktree.own_ref(tree, "pushed"),
      objects.scratch_commit(tree.path, work.content, parents)
    )
    local pushing = { commit = commit, content = work.content, head = work.head, origin = origin }
    pix.delegations.report(
      item.record.id,
      { type = "pushing", route = route, pushed = pushed, pushing = pushing }
    )
    if commit == tip then
      return nil
    end
    local has_arrived, why = send(item, route, commit)
    if why then
      pix.delegations.report(item.record.id, { type = "pushing", route = route, pushed = pushed })
    end
    if has_arrived or why then
      return why
    end
  end
  return pix.error(("%s was not pushed, because its branch moved again at each try"):format(item.record.name))
end

---@param record pix.DelegationRecord
---@param route pix.Route
---@param options pix.PublishOptions
---@param ctx { via: string }
---@return pix.MergeItem item It has a `refusal` unless all its work is on the remote.
return function(record, route, options, ctx)
  local tree = assert(records.tree(record))
  local run =
    { common_dir = worktree.common_dir(tree), branch = route.into, tree = tree, options = options, ctx = ctx }
  run.landed, run.failures = {}, {}
  local item = { record = record, branch = route.remote .. "/" .. route.into, options = options }
  item.ref = remotes.ref(route.remote, route.into)
  pix.lock("merges in " .. run.common_dir, function()
    Staging.clear(tree)
    local staging <close> = Staging.new(ctx)
    item.staging = staging
    merging.read_work(item)
    item.refusal = item.refusal or push(run, item, route)
  end)
  return item
end
