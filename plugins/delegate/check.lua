-- Runs a delegation's --check, and sends a failure back for another round.

local records = require("delegate.records")

local checking = {}

local OUTPUT_BYTES = 8 * 1024
local LONGEST_RUN = "1h"
local FAILURE =
  "The check `%s` failed, so your task is not done. Fix the cause, and then give your result again.\n\n%s"

---@param record pix.DelegationRecord
---@param effect { round: integer }
function checking.run(record, effect)
  local assignment = record.details.assignment
  local argv = { "sh", "-c", 'exec sh -c "$1" 2>&1', "sh", assignment.check.command }
  ---@type boolean, any
  local ok, result =
    pcall(pix.exec, argv, { cwd = assignment.cwd, tail = OUTPUT_BYTES, timeout = LONGEST_RUN })
  local verdict =
    { passed = ok and result.ok, output = ok and pix.ui.style(result.stdout) or tostring(result) }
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
