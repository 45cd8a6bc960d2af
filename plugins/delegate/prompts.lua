-- The message with which pix begins each of a delegate's rounds.

local records = require("delegate.records")

local prompts = {}

local GO_ON = "Your work was cut off. Go on with your task, and then give your result."
local FAILED_CHECK =
  "The check `%s` failed, so your task is not done. Fix the cause, and then give your result again.\n\n%s"
local EARLIER = "Your task comes after that of %s%s.\nIts task was: %s\nIts result was:\n%s"
--- For the results of all the delegations that it comes after, together.
local RESULTS_BYTES = 32 * 1024
local TASK_COLUMNS = 300

---@param record pix.DelegationRecord
---@return string[] paragraphs
local function earlier_results(record)
  local paragraphs, after = {}, record.after or {}
  for _, id in ipairs(after) do
    local other = pix.delegations.get({ id = id })
    if other then
      -- One that was mended keeps the result with which it had failed.
      local result = other.result and other.result.status == "done" and other.result.text
        or other.answer
        or ""
      local most = RESULTS_BYTES // #after
      result = #result > most and result:sub(1, utf8.offset(result, 0, most + 1) - 1) .. "…" or result
      local where = (other.phase == "landed" or (other.phase == "ready" and record.worktree))
          and ", whose work you have"
        or ""
      paragraphs[#paragraphs + 1] =
        EARLIER:format(other.name, where, pix.ui.fit(other.task or "", TASK_COLUMNS), result)
    end
  end
  return paragraphs
end

---@param record pix.DelegationRecord
---@return string
local function task(record)
  local parts = { record.task, record.details.digest }
  local earlier = earlier_results(record)
  local text = table.concat(table.move(earlier, 1, #earlier, #parts + 1, parts), "\n\n")
  if record.fork then
    return require("delegate.fork").first_message(record, text)
  end
  -- Only a hook can add to the system prompt.
  return pix.harnesses.get(record.harness).can.hooks and text or text .. "\n\n" .. record.details.role
end

--- Whether the model has had a round's message. One that is still queued is withdrawn, as the next round repeats it.
---@param round pix.StoredRound
---@return boolean
local function was_heard(round)
  local state = round.awaits and (pix.mail.get(round.awaits) or { state = "cancelled" }).state
  if state == "queued" and pcall(pix.mail.cancel, round.awaits) then
    return false
  end
  return state ~= "cancelled" and (round.answer or {}).read_to ~= nil
end

--- The round whose message is due: this one, or an earlier one that was cut off before the model had it.
---@param record pix.DelegationRecord
---@param position integer
---@return integer position
local function due_round(record, position)
  local rounds = record.details.rounds
  while rounds[position].cause == "resume" and position > 1 and not was_heard(rounds[position - 1]) do
    position = position - 1
  end
  return position
end

--- Queues the message for a round, once however often it is called.
---@param record pix.DelegationRecord
---@param effect { round: integer }
---@return boolean is_task The session has had nothing yet.
function prompts.send(record, effect)
  local round, position = records.round(record, effect.round)
  position = due_round(record, position)
  local cause, text = record.details.rounds[position].cause, GO_ON
  local options = { id = round.awaits, mode = "follow_up", queue = true, anonymous = true, is_hop = false }
  if cause == "task" then
    -- The mode `now` keeps any later message from overtaking the task.
    text, options.mode, options.is_hop = task(record), "now", nil
    options.hops = record.details.assignment.launch.hops
  elseif cause == "check" then
    text =
      FAILED_CHECK:format(record.details.assignment.check.command, record.rounds[position - 1].check.output)
  elseif cause == "merge" then
    text = assert(record.details.rounds[position - 1].merge_failure.request)
  elseif cause == "review" then
    text = (record.details.publication.feedback or {}).request or GO_ON
  end
  if not pix.mail.get(round.awaits) then
    pix.send({ id = record.session }, text, options)
  end
  return cause == "task"
end

return prompts
