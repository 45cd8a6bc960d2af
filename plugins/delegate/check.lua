-- Runs a delegation's check after a round, and sends a failure back for another round.

local records = require("delegate.records")
local verdicts = require("delegate.verdicts")

local checking = {}

local FAILURE =
  "The check `%s` failed, so your task is not done. Fix the cause, and then give your result again.\n\n%s"

---@param record pix.DelegationRecord
---@return pix.CheckVerdict
local function run(record)
  local assignment = record.details.assignment
  return verdicts.run({ "sh", "-c", assignment.check.command }, assignment.cwd)
end

--- Whether the check has seen nothing but its git tree and what any checkout of that is given.
---@param tree pix.Worktree
---@param found pix.Work
---@return boolean
local function is_as_merged(tree, found)
  for _, one in ipairs(found.left_out) do
    if one.by == "check" then
      return false
    end
  end
  return not (found.snapshot.nested[1] or next(require("delegate.work.ignored").own(tree, found.snapshot)))
end

--- Also notes what the check writes, and that a merge need not check the same files again.
---@param record pix.DelegationRecord
---@return pix.CheckVerdict
local function run_in_worktree(record)
  local tree, before = assert(records.tree(record)), require("delegate.work").read(record)
  local counts = is_as_merged(tree, before)
  ---@type pix.CheckVerdict
  local verdict
  local after = require("delegate.work.byproducts").watch(record, "check", before, function()
    verdict = run(record)
  end)
  local has_passed = verdict.passed and counts and after.files == before.snapshot.files
  if has_passed or not verdict.passed then
    verdicts.note(tree, before.own_files, assert(verdicts.check_of(record)), has_passed)
  end
  return verdict
end

---@param record pix.DelegationRecord
---@param effect { round: integer }
function checking.run(record, effect)
  local verdict = (record.worktree and run_in_worktree or run)(record)
  pix.delegations.report(record.id, { type = "checked", round = effect.round, verdict = verdict })
end

---@param record pix.DelegationRecord
---@param effect { round: integer }
function checking.send_back(record, effect)
  local round, position = records.round(record, effect.round)
  local text =
    FAILURE:format(record.details.assignment.check.command, record.rounds[position - 1].check.output)
  local options = { id = round.awaits, mode = "follow_up", queue = true, anonymous = true, is_hop = false }
  pix.send({ id = record.session }, text, options)
end

return checking
