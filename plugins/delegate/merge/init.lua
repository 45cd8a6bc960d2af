-- Merges delegations: waits for each, puts those of one branch through the queue, and closes the ones that have landed.

local Staging = require("delegate.merge.staging")
local git = require("delegate.git")
local landing = require("delegate.landing")
local quote = require("lib.shell").quote
local records = require("delegate.records")
local refusals = require("delegate.merge.refusals")
local stacking = require("delegate.stacking")
local verdicts = require("delegate.verdicts")

local merging = {}

--- How often `--resolve` goes back to one delegate in one command.
local MOST_HAND_BACKS = 5

---@class pix.MergeOptions
---@field style "merge"|"squash"|"rebase"|"pr"
---@field into? string
---@field message? string
---@field resolve? boolean
---@field force? boolean
---@field dry_run? boolean
---@field with_unpushed? boolean A pull request may have the user's commits that the remote lacks.
---@field unattended? boolean The runner does it, for those that are set to merge.
---@field all? boolean Nobody has named them, so one that has landed is only closed, whatever it holds by now.

---@class pix.MergeOutcome
---@field delegation pix.Delegation
---@field refusal? pix.Refusal

--- Waits for a check and the rounds that follow from it, but not for a delegate that is at work.
---@param record pix.DelegationRecord
---@param options pix.MergeOptions
function merging.wait_for_check(record, options)
  if options.resolve then
    require("delegate.merge.resolving").rejoin(record)
  end
  local session = require("lib.running_session")(record.session)
  -- The end of a prompt's run reaches its delegation a moment after its session has settled.
  local is_settling = record.phase == "working" and session and session.settled
  local is_retrying = record.phase == "working" and record.rounds[#record.rounds].cause == "check"
  if record.phase == "checking" or record.phase == "landing" or is_retrying or is_settling then
    pix.delegations.wait(record)
  end
end

---@param record pix.DelegationRecord
---@param options pix.MergeOptions
local function check_finished(record, options)
  if not (record.ended_at or record.phase == "landing") then
    pix.error({
      message = record.name .. " is still working",
      hint = ("`pix wait %s` waits for it."):format(quote(record.name)),
    })
  elseif record.check and record.check.skipped and not options.force then
    pix.error({
      message = record.name .. " ended before its check had passed",
      hint = "Send it a message to go on. --force takes it as it is.",
    })
  end
end

---@param item pix.MergeItem
local function look_at_worktree(item)
  local record = records.get(item.record.id) or item.record
  item.record = landing.with_worktree(record)
  check_finished(record, item.options)
  item.work, item.check = require("delegate.work").read(item.record), verdicts.check_of(record)
  -- In the user's checkout, since a setting can depend on the folder or the branch.
  local tree = assert(records.tree(record))
  item.settings = git.settings(pix.fs.exists(tree.repository) and tree.repository or tree.path)
end

---@param item pix.MergeItem
local function find_obstacle(item)
  if not (item.options.force or verdicts.has_own_check(item.record)) then
    require("delegate.project_settings").require_check(assert(records.tree(item.record)))
  end
  item.refusal = require("delegate.work.obstacles").to_merging(item.record, item.work)
end

--- Gives it its `work`, `check` and `settings`, and a `refusal` if that work is in no state to leave its worktree.
---@param item pix.MergeItem
function merging.read_work(item)
  look_at_worktree(item)
  find_obstacle(item)
end

--- Reads its work, or learns that it has landed already or cannot.
---@param run pix.MergeRun
---@param item pix.MergeItem
local function examine(run, item)
  local record = records.get(item.record.id) or item.record
  local earlier = record.phase == "landed" and record.merged or nil
  local is_landed = earlier
    and earlier.into == run.branch
    and git.try(run.common_dir, "merge-base", "--is-ancestor", earlier.commit, "refs/heads/" .. run.branch)
  if is_landed and not record.worktree then
    item.merged, item.was_merged_before = earlier, true
    return
  end
  if earlier and not is_landed and run.options.all then
    pix.error({
      message = ("%s was merged before, and %s no longer has that"):format(record.name, run.branch),
      hint = "Name it to merge it again, or discard it.",
    })
  end
  look_at_worktree(item)
  if earlier and is_landed and (earlier.content == item.work.content or run.options.all) then
    item.merged, item.was_merged_before = earlier, true
  else
    find_obstacle(item)
  end
end

--- If all of a batch have failed a check, the fault may be the branch's own.
---@param run pix.MergeRun
---@param batch pix.MergeItem[]
---@param steps pix.QueueSteps
local function blame_branch(run, batch, steps)
  for _, item in ipairs(batch) do
    if
      (item.refusal or {}).kind ~= "check"
      or not item.check
      or item.check.command ~= (batch[1].check or {}).command
    then
      return
    end
  end
  if steps.check(steps.tip(), { batch[1] }, true) then
    pix.ui.notify(("%s fails that check by itself, without any of this work."):format(run.branch), "warning")
  end
end

--- One pass of the queue. Each item that it returns has its `merged` or its `refusal`.
---@param run pix.MergeRun
---@param listed pix.DelegationRecord[]
---@return pix.MergeItem[]
local function pass(run, listed)
  local items = {}
  for i, record in ipairs(listed) do
    items[i] =
      { record = record, branch = run.branch, ref = "refs/heads/" .. run.branch, options = run.options }
  end
  local ok, err = pcall(pix.lock, "merges in " .. run.common_dir, function()
    require("delegate.merge.moving").recover(run.common_dir)
    Staging.clear(run.tree)
    local staging <close> = Staging.new(run.ctx)
    local batch = {}
    for _, item in ipairs(items) do
      local is_read, problem = pcall(examine, run, item)
      item.staging, item.refusal =
        staging, not is_read and refusals.error(item.record.name, problem) or item.refusal
      batch[#batch + 1] = not (item.merged or item.refusal) and item or nil
    end
    if batch[1] then
      local steps = require("delegate.merge.steps").of(run)
      require("delegate.merge.queue")(batch, steps)
      if batch[2] then
        blame_branch(run, batch, steps)
      end
    end
  end)
  for _, item in ipairs(items) do
    item.refusal = not (ok or item.merged or item.refusal) and refusals.error(item.record.name, err)
      or item.refusal
  end
  return items
end

--- Goes on while each answer gets it further, or the branch has moved meanwhile.
---@param run pix.MergeRun
---@param item pix.MergeItem
---@return pix.MergeItem latest
local function resolve(run, item)
  local was_tried, reply = {}, nil
  for _ = 1, MOST_HAND_BACKS do
    local refusal = item.refusal
    local attempt = refusal
      and refusal.request
      and refusal.kind .. tostring(git.tip(run.common_dir, run.branch))
    if not attempt or was_tried[attempt] then
      break
    end
    was_tried[attempt] = true
    local ok, answer = pcall(require("delegate.merge.resolving").hand_back, item)
    if not ok then
      assert(refusal).hint = "It could not resolve that: " .. tostring(answer)
      return item
    end
    -- The check may pass by now for a reason outside the files.
    run.failures = {}
    item, reply = pass(run, { item.record })[1], answer
  end
  if reply and item.refusal and item.refusal.request then
    item.refusal.hint = ("It did not resolve that, and said: %s"):format(pix.ui.fit(reply, 500))
  end
  return item
end

---@param record pix.DelegationRecord
---@param refusal pix.Refusal
---@return pix.MergeOutcome
local function left_out(record, refusal)
  local delegation = records.public(record)
  delegation.problem, delegation.conflicts = refusal.message, refusal.conflicts
  return { delegation = delegation, refusal = refusal }
end

---@param item pix.MergeItem
---@return pix.MergeOutcome
local function conclude(item)
  local record, merged = item.record, item.merged
  if not merged then
    return left_out(record, assert(item.refusal))
  end
  local delegation = records.public(record)
  if item.options.dry_run then
    delegation.would_merge = not item.was_merged_before and merged or nil
  else
    local ok, closed = pcall(landing.finish, record, merged.content)
    delegation = ok and closed or delegation
    delegation.problem = not ok and "It could not be closed: " .. tostring(closed) or delegation.problem
  end
  delegation.was_merged_before = item.was_merged_before
  return { delegation = delegation }
end

---@param run pix.MergeRun
---@param listed pix.DelegationRecord[]
---@param outcomes table<string, pix.MergeOutcome> It adds theirs, by id.
local function merge_into_branch(run, listed, outcomes)
  local left = {}
  for _, item in ipairs(pass(run, listed)) do
    if item.refusal and run.options.resolve then
      table.insert(left, item)
    else
      outcomes[item.record.id] = conclude(item)
    end
  end
  local landed_before = #run.landed
  for _, item in ipairs(left) do
    -- What has landed since may have changed the reason, or removed it.
    local latest = #run.landed > landed_before and pass(run, { item.record })[1] or item
    outcomes[item.record.id] = conclude(resolve(run, latest))
  end
end

---@param record pix.DelegationRecord
---@param options pix.MergeOptions
---@return string common_dir
---@return string branch
local function destination(record, options)
  local tree = records.tree(record) or records.tree(landing.with_worktree(record)) --[[@as pix.Worktree]]
  local branch = options.into
    or (record.phase == "landed" and record.merged and record.merged.into)
    or stacking.target(record)
    or pix.error({
      message = record.name .. " did not start from a branch",
      hint = "--into names the one to merge into.",
    })
  return require("delegate.worktree").common_dir(tree), branch
end

--- For delegations that go to one branch.
---@param record pix.DelegationRecord Any of them.
---@param options pix.MergeOptions
---@param ctx { via: string }
---@return pix.MergeRun
function merging.begin(record, options, ctx)
  local common_dir, branch = destination(record, options)
  local run = { common_dir = common_dir, branch = branch, tree = records.tree(record), options = options }
  run.ctx, run.landed, run.failures = ctx, {}, {}
  return run
end

merging.pass = pass

--- It may be killed at any step, and run again.
---@param listed pix.DelegationRecord[]
---@param options pix.MergeOptions
---@param ctx { via: string }
---@return pix.MergeOutcome[] outcomes In the order in which they were tried.
function merging.merge(listed, options, ctx)
  git.check_version()
  local ordered, groups, by_id = stacking.in_order(listed), {}, {}
  for _, record in ipairs(ordered) do
    local ok, run = pcall(function()
      local begun = merging.begin(record, options, ctx)
      merging.wait_for_check(record, options)
      return begun
    end)
    if ok then
      local key = run.common_dir .. "\n" .. run.branch
      if not groups[key] then
        groups[key] = { run = run, listed = {} }
        table.insert(groups, groups[key])
      end
      table.insert(groups[key].listed, record)
    elseif ordered[2] then
      by_id[record.id] = left_out(record, refusals.error(record.name, run))
    else
      error(run, 0)
    end
  end
  for _, group in ipairs(groups) do
    merge_into_branch(group.run, group.listed, by_id)
  end
  local outcomes = {}
  for i, record in ipairs(ordered) do
    outcomes[i] = by_id[record.id]
  end
  return outcomes
end

return merging
