-- Runs a delegation's --check, and sends a failure back for another round.

local records = require("delegate.records")

local checking = {}

local OUTPUT_BYTES = 8 * 1024
local LONGEST_RUN = "1h"
--- `kill 0` ends what the check has left in the background, such as a server for its tests.
local RUN_AND_CLEAN_UP = 'sh -c "$1" 2>&1; code=$?; trap "" TERM; kill 0; exit $code'
local FAILURE =
  "The check `%s` failed, so your task is not done. Fix the cause, and then give your result again.\n\n%s"

---@param record pix.DelegationRecord
---@param effect { round: integer }
function checking.run(record, effect)
  local assignment = record.details.assignment
  local argv = { "sh", "-c", RUN_AND_CLEAN_UP, "sh", assignment.check.command }
  local options = { cwd = assignment.cwd, tail = OUTPUT_BYTES, timeout = LONGEST_RUN, tied = true }
  ---@type boolean, any
  local ok, result = pcall(pix.exec, argv, options)
  local verdict =
    { passed = ok and result.ok, output = ok and pix.ui.style(result.stdout) or tostring(result) }
  if not (verdict.passed or verdict.output:find("%S")) then
    verdict.output = ("It printed nothing, and its exit code was %d."):format(result.code)
  end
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
