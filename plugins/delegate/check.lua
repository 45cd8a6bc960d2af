-- Runs a delegation's check after a round.

local git = require("delegate.git")
local records = require("delegate.records")
local verdicts = require("delegate.verdicts")

local checking = {}

---@param record pix.DelegationRecord
---@return pix.CheckVerdict
local function run(record)
  local assignment = record.details.assignment
  local env = require("delegate.resources").of(record)
  return verdicts.run({ "sh", "-c", assignment.check.command }, assignment.check.cwd or assignment.cwd, env)
end

--- Whether the worktree is as a new checkout of its files would be, so that a check there speaks for them.
--- A `setup` has run on the files as they were before the work, and what it has built may be out of date.
---@param tree pix.Worktree
---@param found pix.Work
---@return boolean
local function is_as_new(tree, found)
  local now, ignored = found.snapshot, require("delegate.work.ignored")
  local has_setup = require("delegate.project_settings").setup(tree)
  if
    has_setup
    or now.is_sparse
    or now.nested[1]
    or found.left_out[1]
    or not ignored.are_as_copied(tree, now.ignored, "ignored-setup")
  then
    return false
  end
  -- No tree has an empty folder.
  local function new_files(...)
    return git.run(tree.path, "ls-files", "--others", "--directory", "--exclude-standard", ...)
  end
  return new_files() == new_files("--no-empty-directory")
end

--- Also notes what the check writes, and that a merge need not check the same files again.
---@param record pix.DelegationRecord
---@return pix.CheckVerdict
local function run_in_worktree(record)
  local tree, before = assert(records.tree(record)), require("delegate.work").read(record)
  local counts = is_as_new(tree, before)
  ---@type pix.CheckVerdict
  local verdict
  local has_changed = require("delegate.work.byproducts").watch(record, "check", before, function()
    verdict = run(record)
  end)
  local has_passed = verdict.passed and counts and not has_changed
  if has_passed or not verdict.passed then
    verdicts.note(
      tree,
      before.own_files,
      verdicts.check_in(record.details, assert(record.details.assignment.check)),
      has_passed
    )
  end
  return verdict
end

---@param record pix.DelegationRecord
---@param effect { round: integer }
function checking.run(record, effect)
  local verdict = (record.worktree and run_in_worktree or run)(record)
  pix.delegations.report(record.id, { type = "checked", round = effect.round, verdict = verdict })
end

return checking
