-- Ends a delegate's work in a worktree by merging or discarding it. Either may be killed at any step, and run again.

local changes = require("delegate.changes")
local closing = require("delegate.closing")
local git = require("delegate.git")
local quote = require("lib.shell").quote
local records = require("delegate.records")
local worktree = require("delegate.worktree")

local landing = {}

local CONFLICT = "%s conflicts with %s, so nothing was changed:\n  %s"
local RESOLVE = [[
Your work conflicts with the branch %s, in: %s

In your worktree, commit any uncommitted work, and run `git %s %s`.
Resolve the conflicts so that the intent of both sides is kept, and commit.]]

---@param record pix.DelegationRecord
---@return pix.Worktree
local function existing_tree(record)
  local tree = records.tree(record)
    or pix.error({ message = record.name .. " has no worktree", hint = "It was started without --worktree." })
  if not tree.removed and (tree.kept or pix.fs.exists(tree.path)) then
    return tree
  end
  local fate = "has no worktree any more"
  if record.merged then
    fate = "was merged into " .. record.merged.into
  elseif tree.kept then
    fate = "was discarded"
  end
  local place = tree.kept or (git.tip(worktree.home(tree), tree.branch) and tree.branch)
  local hint = place and ("Its work is in %s."):format(place) or "It held no unmerged work."
  return pix.error({ message = ("%s %s"):format(record.name, fate), hint = hint })
end

--- Raises if there is none. A folder that someone has deleted is made again from its branch.
---@param record pix.DelegationRecord
---@return pix.Worktree
function landing.tree_of(record)
  local function is_deleted(tree)
    return tree and not (tree.removed or tree.kept or pix.fs.exists(tree.path))
  end
  if not is_deleted(records.tree(record)) then
    return existing_tree(record)
  end
  return records.with_worktree_lock(record, function(latest, tree)
    if is_deleted(tree) and git.tip(worktree.home(tree), tree.branch) then
      pix.delegations.report(record.id, { type = "worktree_made", lacks_setup = true })
      worktree.make(tree)
    end
    return existing_tree(latest)
  end)
end

--- Saves everything that git does not ignore under a ref.
---@param record pix.DelegationRecord
---@param tree pix.Worktree
---@param merged_content string? It stays if it holds anything else by now.
---@return string? why_it_must_stay
local function keep_work(record, tree, merged_content)
  local content, head = changes.snapshot(tree), git.run(tree.path, "rev-parse", "HEAD")
  local why = changes.nested_work(tree)
  if merged_content and merged_content ~= content then
    why = "it has changed since the merge"
  end
  if why then
    return ("Its worktree %s stays, because %s."):format(tree.path, why)
  end
  local tip = git.tip(tree.path, tree.branch)
  local parents = { head, tip and not git.is_ancestor(tree.path, tip, head) and tip or nil }
  local is_all_in_head = #parents == 1 and content == git.run(tree.path, "rev-parse", "HEAD^{tree}")
  local kept = ("refs/pix/kept/%d-%s"):format(os.time(), tree.branch:gsub("^pix.", ""))
  git.run(
    tree.path,
    "update-ref",
    kept,
    is_all_in_head and head or changes.scratch_commit(tree.path, content, parents)
  )
  pix.delegations.report(
    record.id,
    { type = "work_kept", kept = kept, origin = tree.origin or changes.origin(tree) }
  )
end

--- Ends its session, saves its work, and only then removes its worktree.
---@param record pix.DelegationRecord
---@param merged_content string?
---@return pix.Delegation
local function close(record, merged_content)
  closing.end_session(record)
  local problem = closing.occupied(assert(records.tree(record)))
    or records.with_worktree_lock(record, function(_, tree)
      local why = not (tree.removed or tree.kept) and keep_work(record, tree, merged_content) or nil
      if not (why or tree.removed) then
        worktree.destroy(tree)
        pix.delegations.report(record.id, { type = "worktree_removed", has_landed = false })
      end
      return why
    end)
  local delegation = records.public(record)
  delegation.problem = problem
  return delegation
end

--- Waits for a check and the rounds that follow from it, but not for a delegate that is at work.
---@param record pix.DelegationRecord
---@return pix.DelegationRecord
local function once_checked(record)
  local session = require("lib.running_session")(record.session)
  -- The end of a prompt's run reaches its delegation a moment after its session has settled.
  local is_settling = record.phase == "working" and session and session.settled
  local is_retrying = record.phase == "working" and record.rounds[#record.rounds].cause == "check"
  if record.phase == "checking" or is_retrying or is_settling then
    pix.delegations.wait(record)
  end
  return records.get(record.id) or record
end

---@param record pix.DelegationRecord
---@param is_forced boolean?
local function check_ready(record, is_forced)
  local check = record.check
  if not record.ended_at then
    pix.error({
      message = record.name .. " is still working",
      hint = ("`pix wait %s` waits for it."):format(quote(record.name)),
    })
  elseif is_forced then
    return
  elseif check and not check.passed then
    local fate = check.skipped and " ended before its check had passed" or " failed its check"
    local output = not check.skipped and check.output:match("^(.*%S)")
    pix.error({
      message = record.name .. fate .. (output and ":\n" .. output or ""),
      hint = "Nothing was merged. --force merges it all the same.",
    })
  end
  require("delegate.stacking").check_order(record)
end

---@param record pix.DelegationRecord
---@param branch string
---@param options pix.MergeOptions
---@return pix.Merged? merged
---@return string[] conflicts
local function merge(record, branch, options)
  local merged, conflicts = nil, {}
  records.with_worktree_lock(record, function(latest)
    check_ready(latest, options.force)
    local tree = existing_tree(latest)
    -- Once the target has its commits, git can no longer tell this.
    local origin = changes.origin(tree)
    merged, conflicts = require("delegate.merge")(tree, record.name, branch, options)
    if merged then
      pix.delegations.report(record.id, { type = "merged", merged = merged, origin = origin })
    end
  end)
  return merged, conflicts
end

--- Returns when that round, its check and any retries are over.
---@param record pix.DelegationRecord
---@param branch string
---@param conflicts string[]
---@param options pix.MergeOptions
---@return string reply
local function have_resolved(record, branch, conflicts, options)
  local files = table.concat(conflicts, ", ")
  pix.ui.notify(("Asking %s to resolve the conflict in %s."):format(record.name, pix.ui.fit(files, 200)))
  local request =
    RESOLVE:format(branch, files, options.style == "rebase" and "rebase" or "merge", quote(branch))
  local asked = pix.send({ id = record.session }, request, { wake = true, wait = true, anonymous = true })
  pix.delegations.wait(record)
  return asked.answer or ""
end

--- A workflow's step may have been cut off after its merge or discard, and then asks for that again.
---@param record pix.DelegationRecord
---@param phase "landed"|"discarded"
---@return boolean
function landing.is_done_already(record, phase)
  return record.phase == phase and not record.worktree and pix.workflows.current() ~= nil
end

---@param record pix.DelegationRecord
---@param options pix.MergeOptions
---@return pix.Delegation
function landing.merge(record, options)
  if record.merged and landing.is_done_already(record, "landed") then
    return records.public(record)
  end
  record = once_checked(record)
  local tree = landing.tree_of(record)
  if tree.kept then
    return record.merged and close(record)
      or pix.error(record.name .. " was discarded. Its work is in " .. tree.kept)
  end
  local branch = options.into
    or tree.target
    or pix.error({
      message = record.name .. " did not start from a branch",
      hint = "--into names the one to merge into.",
    })
  local merged, conflicts = merge(record, branch, options)
  local reply = not merged and options.resolve and have_resolved(record, branch, conflicts, options)
  if reply then
    merged, conflicts = merge(record, branch, options)
  end
  if not merged then
    local delegation = records.public(record)
    delegation.conflicts = conflicts
    pix.error({
      message = CONFLICT:format(record.name, branch, table.concat(conflicts, "\n  ")),
      hint = reply and ("It did not resolve that, and said: %s"):format(pix.ui.fit(reply, 500))
        or ("`pix merge %s --resolve` has the delegate resolve it."):format(quote(record.name)),
      data = delegation,
    })
  end
  return close(record, merged and merged.content)
end

---@param record pix.DelegationRecord
---@return pix.Delegation
function landing.discard(record)
  if landing.is_done_already(record, "discarded") then
    return records.public(record)
  end
  landing.tree_of(record)
  return close(record)
end

--- As `git diff` takes them: what the worktree started from, and what it holds now.
---@param record pix.DelegationRecord
---@return string folder
---@return string from
---@return string to
function landing.ends_of(record)
  local tree = records.tree(record)
  if tree and tree.kept then
    return worktree.home(tree), tree.origin or tree.base, tree.kept
  end
  tree = landing.tree_of(record)
  return tree.path, changes.origin(tree), changes.snapshot(tree)
end

return landing
