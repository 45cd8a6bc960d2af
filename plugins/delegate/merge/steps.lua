-- What the merge queue's steps are, for one branch of a real repository.

local checkouts = require("delegate.merge.checkouts")
local git = require("delegate.git")
local moving = require("delegate.merge.moving")
local objects = require("delegate.objects")
local records = require("delegate.records")
local refusals = require("delegate.merge.refusals")
local some_of = require("lib.some_of")
local verdicts = require("delegate.verdicts")
local worktree = require("delegate.worktree")

local steps = {}

local MOST_LEFT_OUT = 20

--- One delegation in the queue.
---@class pix.MergeItem
---@field record pix.DelegationRecord
---@field branch string As a person would name it.
---@field ref string
---@field options pix.MergeOptions
---@field staging pix.Staging
---@field work pix.Work
---@field settings table<string, string|boolean> git's.
---@field check? pix.Check
---@field origin? pix.Origin As of its latest build, like the next three.
---@field foreign_origin? string A commit that it builds on, and that the branch lacks.
---@field is_empty? boolean
---@field has_rest? boolean It has left something uncommitted.
---@field rest? { [1]: string?, [2]: pix.Refusal? } The commit of that, or why there is none.
---@field naming? pix.WorkToName
---@field commit? string The one that has it, in its latest build.
---@field merged? pix.Merged
---@field was_merged_before? boolean
---@field refusal? pix.Refusal

--- The merges of one command into one branch.
---@class pix.MergeRun
---@field common_dir string
---@field branch string
---@field tree pix.Worktree Any of the repository's.
---@field options pix.MergeOptions
---@field ctx { via: string }
---@field landed pix.MergeItem[] Later work must pass their checks too.
---@field failures table<string, string> What a check said, by the git tree and the check.
---@field dry_tip? string Where a dry run would have moved the branch by now.

---@param run pix.MergeRun
---@param text string
local function say(run, text)
  (run.ctx.via == "cli" and pix.ui.notify or pix.ui.progress)(text)
end

--- A check can take long, and meanwhile a person may discard the work or ask for more.
---@param item pix.MergeItem
---@return pix.Refusal?
function steps.overtaken(item)
  local latest = records.get(item.record.id)
  local is_same = latest
    and latest.worktree
    and (latest.phase == "landing" or (latest.ended_at and (item.options.style == "pr" or not item.options.unattended)))
    and records.latest_round(latest) == records.latest_round(item.record)
  if not is_same then
    local fate = latest and latest.worktree and "was given more work" or "was discarded"
    return {
      kind = "overtaken",
      message = ("%s %s meanwhile, so it was not %s"):format(item.record.name, fate, refusals.verb(item)),
    }
  end
end

---@param run pix.MergeRun
---@param item pix.MergeItem
---@param earlier pix.MergeItem[] Those before it in its batch.
---@return pix.Refusal?
function steps.out_of_order(run, item, earlier)
  local is_in = {}
  for _, others in ipairs({ run.landed, earlier }) do
    for _, other in ipairs(others) do
      is_in[other.record.id] = true
    end
  end
  for _, below in ipairs(run.options.force and {} or require("delegate.stacking").all_below(item.record)) do
    local has_landed = below.phase == "landed" or below.phase == "done" or below.branch == run.branch
    -- Its check tells whether it can do without work that was discarded.
    if not (has_landed or is_in[below.id] or (below.phase == "discarded" and item.check)) then
      local advice = below.phase == "discarded" and "That work was discarded."
        or ("Merge %s first."):format(below.name)
      return {
        kind = "stacked",
        message = ("%s builds on the work of %s, which has not landed"):format(item.record.name, below.name),
        hint = advice .. " --force merges its own changes without that, and without a check.",
      }
    end
  end
end

--- Those that the commit has yet to pass.
---@param run pix.MergeRun
---@param files string
---@param items pix.MergeItem[]
---@return pix.MergeItem[] owners One for each check.
local function due_checks(run, files, items)
  local owners, is_listed = {}, {}
  for _, some in ipairs(run.options.force and {} or { items, run.landed }) do
    for _, item in ipairs(some) do
      local name = item.check and verdicts.name(item.check)
      if name and not is_listed[name] then
        is_listed[name] = true
        owners[#owners + 1] = not verdicts.has_passed(run.tree, files, item.check) and item or nil
      end
    end
  end
  return owners
end

---@param files string[]
---@param checkout pix.Checkout
---@return pix.BatchFailure
local function would_overwrite(files, checkout)
  return function(item)
    local text = "%s was not merged, because that would overwrite your uncommitted %s in %s"
    return {
      kind = "checkout",
      message = text:format(item.record.name, some_of(files), checkout.path),
      hint = "Move that away or commit it, and then merge again.",
    }
  end
end

---@param owner pix.MergeItem
---@param staging pix.Staging
---@return pix.CheckVerdict
local function run_check(owner, staging)
  local tree, due, checkout = assert(records.tree(owner.record)), assert(owner.check), assert(staging.path)
  if not pix.fs.exists(checkout .. due.folder) then
    -- In an empty stand-in for a folder that was moved or deleted, many checks would pass.
    for _, files in ipairs({ owner.work.origin.tree, owner.work.content }) do
      if git.try(checkout, "cat-file", "-e", files .. ":" .. due.folder:sub(2)) then
        return { passed = false, output = ("The merged files lack its folder, %s."):format(due.folder:sub(2)) }
      end
    end
  end
  return staging:run(tree, due)
end

---@param run pix.MergeRun
---@param commit string
---@param items pix.MergeItem[]
---@param is_alone boolean? The commit has none of their work, and only their checks count.
---@return pix.BatchFailure?
function steps.check(run, commit, items, is_alone)
  local files = objects.tree_of(run.common_dir, commit)
  local owners = due_checks(run, files, items)
  -- The move looks again. This look only saves a check whose result could not be used.
  local checkout = (owners[1] or run.options.dry_run)
    and run.options.style ~= "pr"
    and checkouts.of_branch(run.tree, run.common_dir, run.branch)
  local endangered = checkout and checkouts.endangered_by(checkout, commit) or {}
  if checkout and endangered[1] then
    return would_overwrite(endangered, checkout)
  end
  for _, owner in ipairs(owners) do
    local tree, due = assert(records.tree(owner.record)), assert(owner.check)
    local key = files .. verdicts.name(due)
    if not run.failures[key] then
      local what = is_alone and "nothing merged"
        or items[2] and #items .. " delegations"
        or items[1].record.name
      say(run, ("Checking %s with %s: %s"):format(items[1].branch, what, pix.ui.fit(due.command, 200)))
      -- The owner may have landed in an earlier pass, whose checkout nobody would delete.
      local staging = items[1].staging
      ---@type boolean, any
      local is_set_up, path = pcall(staging.make, staging, tree, commit)
      local verdict = is_set_up and run_check(owner, staging)
        or {
          passed = false,
          output = table.concat({ tostring(path), type(path) == "table" and path.hint or nil }, "\n"),
        }
      verdicts.note(run.tree, files, due, verdict.passed)
      run.failures[key] = not verdict.passed and verdict.output or nil
    end
    if run.failures[key] then
      return function(item)
        return refusals.check(item, due, run.failures[key])
      end
    end
  end
end

---@param item pix.MergeItem
---@param commit string
---@return pix.Merged
local function merged_of(item, commit)
  local left_out, below = pix.array(), require("delegate.stacking").below(item.record)
  local has_base_landed = below and below.phase ~= "discarded" and not item.options.force
  for i = 1, math.min(#item.work.left_out, MOST_LEFT_OUT) do
    left_out[i] = pix.ui.style(item.work.left_out[i].path)
  end
  return {
    into = item.branch,
    commit = commit,
    own_commit = item.commit,
    content = item.work.content,
    committed = not item.is_empty and item.has_rest == true,
    was_empty = item.is_empty,
    was_copied = not item.is_empty and item.foreign_origin ~= nil and not has_base_landed,
    left_out = left_out,
  }
end

---@param run pix.MergeRun
---@param tip string
---@param commit string
---@param items pix.MergeItem[]
---@return boolean has_moved
---@return pix.BatchFailure?
local function move(run, tip, commit, items)
  local names, reports = {}, {}
  for i, item in ipairs(items) do
    local event =
      { type = "merged", round = records.latest_round(item.record), merged = merged_of(item, commit) }
    event.origin, names[i], reports[item.record.id] = assert(item.origin).commit, item.record.name, event
  end
  ---@type pix.BranchMove
  local planned = {
    branch = run.branch,
    old = tip,
    new = commit,
    reason = "pix merge " .. some_of(names),
    reports = reports,
  }
  ---@type boolean, string[]?
  local has_moved, endangered = true, nil
  if run.options.dry_run then
    run.dry_tip = commit
  else
    -- With this lock, nobody can discard one of them between the look and the move.
    has_moved, endangered = worktree.with_lock(run.tree, function()
      for _, item in ipairs(items) do
        if steps.overtaken(item) then
          return false
        end
      end
      planned.checkout = commit ~= tip and checkouts.of_branch(run.tree, run.common_dir, run.branch) or nil
      return moving.move(run.common_dir, planned)
    end)
  end
  if not has_moved then
    return false, endangered and would_overwrite(endangered, planned.checkout)
  end
  for _, item in ipairs(items) do
    item.merged = reports[item.record.id].merged
    table.insert(run.landed, item)
  end
  if planned.checkout then
    moving.run_post_merge_hook(planned)
  end
  return true
end

---@param run pix.MergeRun
---@return pix.QueueSteps
function steps.of(run)
  return {
    tip = function()
      return run.dry_tip
        or git.tip(run.common_dir, run.branch)
        or pix.error({ message = "there is no branch " .. run.branch, hint = "--into names another." })
    end,
    add = function(onto, item, earlier)
      local refusal = steps.overtaken(item) or steps.out_of_order(run, item, earlier)
      if refusal then
        return nil, refusal
      end
      local ok, commit, why = pcall(require("delegate.merge.build").merged, item, onto)
      item.commit = ok and commit or nil
      return item.commit, not ok and refusals.error(item.record.name, commit) or why
    end,
    check = function(commit, items, is_alone)
      return steps.check(run, commit, items, is_alone)
    end,
    move = function(tip, commit, items)
      return move(run, tip, commit, items)
    end,
    leave = function(item, refusal)
      item.refusal = refusal
    end,
    outrun = function(item)
      local text = "%s was not merged, because %s moved again during each check"
      return { kind = "outrun", message = text:format(item.record.name, run.branch) }
    end,
  }
end

return steps
