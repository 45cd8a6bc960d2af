-- What the diff, the merge and the discard share: finding a delegate's worktree, and ending it.

local closing = require("delegate.closing")
local git = require("delegate.git")
local records = require("delegate.records")
local removal = require("delegate.removal")
local running_session = require("lib.running_session")
local work = require("delegate.work")
local worktree = require("delegate.worktree")

local landing = {}

---@param record pix.DelegationRecord
local function explain_absence(record)
  local tree = records.tree(record)
    or pix.error({ message = record.name .. " has no worktree", hint = "It was started without --worktree." })
  if record.details.pending then
    pix.error(("%s has not begun yet"):format(record.name))
  end
  local fate = "has no worktree any more"
  if record.merged then
    fate = "was merged into " .. record.merged.into
  elseif tree.kept then
    fate = "was discarded"
  end
  local place = tree.kept
    or (git.tip(worktree.home(tree), tree.branch) and tree.branch)
    or require("delegate.work.backup").recovered_branch(tree)
  local hint = place and ("Its work is in %s."):format(place) or "It held no unmerged work."
  pix.error({ message = ("%s %s"):format(record.name, fate), hint = hint })
end

--- Raises unless it has a worktree. A folder that someone has deleted is made again from its branch.
---@param record pix.DelegationRecord
---@return pix.DelegationRecord latest
function landing.with_worktree(record)
  if not record.worktree then
    explain_absence(record)
  elseif not worktree.is_missing(assert(records.tree(record))) then
    return record
  elseif record.phase == "starting" then
    pix.error(record.name .. " has not begun yet")
  end
  return records.with_worktree_lock(record, function(latest, tree)
    if tree.removed then
      explain_absence(latest)
    elseif not git.tip(worktree.home(tree), tree.branch) then
      require("delegate.work.backup").recover(latest, tree)
      explain_absence(latest)
    elseif worktree.is_missing(tree) then
      pix.delegations.report(record.id, { type = "worktree_made", lacks_setup = true })
      worktree.make(latest, tree)
    end
    return latest
  end)
end

--- Raises unless it can be discarded. One that has been can be again, which finishes a discard that was killed.
--- One that has yet to start, or has left no work, only needs closing.
---@param record pix.DelegationRecord
---@return pix.DelegationRecord latest
function landing.to_discard(record)
  local is_empty = records.tree(record) and not (record.worktree or record.merged or record.kept)
  return (record.phase == "discarded" or is_empty or records.is_unbegun(record)) and record
    or landing.with_worktree(record)
end

--- Saves its work, and removes its worktree. It may be killed at any step, and run again.
---@param record pix.DelegationRecord
---@param merged_content string? The worktree stays if it holds other work by now.
---@return string? why_it_stays
function landing.remove(record, merged_content)
  if not records.tree(record) or records.is_unbegun(record) then
    return nil
  end
  return records.with_worktree_lock(record, function(latest, tree)
    if tree.removed then
      return tree.has_remains and worktree.destroy(tree) or nil
    end
    local why = removal.occupied(tree)
    if why then
      return why
    end
    local found = work.read(latest)
    why = merged_content and merged_content ~= found.content and "it has changed since the merge"
      or removal.remove(latest, found, { keeps_work = true })
    return why and ("Its worktree %s stays, because %s."):format(tree.path, why)
  end)
end

--- Ends the session of one whose work has landed. If that takes long, the runner removes the worktree afterwards.
---@param record pix.DelegationRecord
---@return boolean has_ended
function landing.end_merged(record)
  closing.end_session(record)
  local is_running = running_session(record.session) ~= nil
  if is_running then
    pix.delegations.report(record.id, { type = "worktree_in_use" })
  end
  return not is_running
end

--- Ends its session and removes its worktree, after a merge or as a discard.
---@param record pix.DelegationRecord
---@param merged_content string? Nil for a discard.
---@return pix.Delegation
function landing.finish(record, merged_content)
  local problem
  if not merged_content then
    closing.end_session(record)
  elseif not landing.end_merged(record) then
    problem = "Its session still runs. Its worktree goes when that has ended."
  end
  problem = problem or landing.remove(record, merged_content)
  local delegation = records.public(record)
  delegation.problem = problem
  return delegation
end

--- What a diff compares.
---@class pix.DiffEnds
---@field folder string Where to run git.
---@field origin string The commit that the work starts from.
---@field from string Its files, or those of the last review.
---@field to string The work as it is now.
---@field left_out pix.Byproduct[]

---@param record pix.DelegationRecord
---@param since_review boolean?
---@return pix.DiffEnds
function landing.ends_of(record, since_review)
  local tree = records.tree(record)
  local ends
  if tree and tree.kept then
    local origin = tree.origin or tree.base
    ends = { folder = worktree.home(tree), origin = origin, from = origin, to = tree.kept, left_out = {} }
  else
    local found = work.read(landing.with_worktree(record))
    ends = {
      folder = assert(tree).path,
      origin = found.origin.commit,
      from = found.origin.tree,
      to = found.content,
    }
    ends.left_out = found.left_out
  end
  if since_review then
    ends.from = require("delegate.reviewed").files(record, ends.folder, ends.origin)
  end
  return ends
end

return landing
