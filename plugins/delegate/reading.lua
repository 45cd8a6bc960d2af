-- Reads what a round that has ended has left: its replies in the transcript, and its changes in git.

local records = require("delegate.records")

local reading = {}

local FIRST_LOOK_MESSAGES = 200

--- With `is_split`, the harness writes a remark and the tool call that follows it as two messages.
---@param messages pix.Said[]
---@param at integer
---@param is_split boolean
---@return boolean
local function is_final_reply(messages, at, is_split)
  local said, goes_on = messages[at], is_split and (messages[at + 1] or {}).role == "assistant"
  return said.role == "assistant" and #said.calls == 0 and not (said.error or goes_on)
end

--- A late steer's reply must not replace the report before it, so a round's answer is all its final replies.
---@param messages pix.Said[] The round's, and perhaps the first ones of the next.
---@param ending { how: string, text?: string }
---@param is_split boolean
---@return string? replies None unless it ended with one.
---@return string? read_to The time of its last message.
function reading.replies(messages, ending, is_split)
  local last = #messages
  if ending.how == "answered" then
    while
      last > 0 and not (is_final_reply(messages, last, is_split) and messages[last].text == ending.text)
    do
      last = last - 1
    end
  end
  local read_to = (messages[last] or messages[#messages] or {}).at
  -- Where replies are split, the last remark before a death or an abort looks like a reply.
  local is_certain = not is_split or ending.how == "answered" or ending.how == "settled"
  if last == 0 or not (is_certain and is_final_reply(messages, last, is_split)) then
    return nil, read_to
  end
  local finals = {}
  for at = 1, last do
    if is_final_reply(messages, at, is_split) then
      table.insert(finals, messages[at].text)
    end
  end
  return table.concat(finals, "\n\n"), read_to
end

--- Reads no more of a long session than it needs.
---@param record pix.DelegationRecord
---@param after string
---@param up_to string
---@return pix.Said[]
local function messages_between(record, after, up_to)
  local transcript = { id = record.session, file = record.file, harness = record.harness }
  local count, latest = FIRST_LOOK_MESSAGES, {}
  while record.file do
    latest = pix.sessions.messages(transcript, { last = count })
    if #latest < count or (latest[1].at or "") <= after then
      break
    end
    count = count * 8
  end
  local between = {}
  for _, said in ipairs(latest) do
    if said.at and said.at > after and said.at <= up_to then
      table.insert(between, said)
    end
  end
  return between
end

---@param record pix.DelegationRecord
---@param effect { round: integer }
function reading.read(record, effect)
  local round, position = records.round(record, effect.round)
  -- A fork that has waited for its turn has copied what its parent said meanwhile.
  local first = record.rounds[1]
  local ending, after = assert(round.ending), first.cause == "task" and first.started_at or record.started_at
  for earlier = 1, position - 1 do
    after = (record.details.rounds[earlier].answer or {}).read_to or after
  end
  local messages = messages_between(record, after, ending.at)
  local replies, read_to = reading.replies(messages, ending, pix.harnesses.get(record.harness).splits_replies)
  local is_known, session = pcall(pix.sessions.get, record.session)
  local found = { replies = replies, read_to = read_to, cost = is_known and session.cost or nil }
  found.unpriced = is_known and require("lib.estimates").unpriced(session) or nil
  for _, said in ipairs(messages) do
    found.has_responses = found.has_responses or (said.role == "assistant" and not said.error)
  end
  if record.worktree and record.details.is_started then
    found.changes = require("delegate.changes").of(record, nil, effect.round)
  end
  pix.delegations.report(record.id, { type = "read", round = effect.round, reading = found })
end

return reading
