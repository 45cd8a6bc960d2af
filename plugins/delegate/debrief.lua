-- Asks a delegate, on its prompt cache, for a commit subject and for what a reviewer should know.

local records = require("delegate.records")

local debrief = {}

local TEXT_COLUMNS, SUBJECT_COLUMNS, MOST_TOKENS, PATIENCE = 600, 72, 2048, "2m"

local QUESTION = "Your work now goes to a reviewer, who has not seen this conversation. Debrief them on all of it. "
  .. "No tool can be run. Name files by their paths in the repository, and be brief and honest. "
  .. "Answer in plain text, with one line for each of these labels. "
  .. "`Subject:` a commit subject of up to 72 characters, in this repository's style. "
  .. "`Assumed:` what you assumed. `Not tested:` what you did not test. `Read first:` what they should read first."
local ABOUT_FOLLOW_UP = " `Follow-up:` a commit subject for only what you have changed since the last review."

local LABELS = { "Subject", "Follow-up", "Assumed", "Not tested", "Read first" }

--- Models also put labels in bold, in a list or in a heading.
---@param line string
---@return string? label
---@return string? rest
local function split(line)
  local typed, rest = line:match("^[%s*#`%d.-]*(%a[%a -]*)[*`]*:[*`]*%s*(.*)")
  for _, label in ipairs(LABELS) do
    if label:lower() == (typed or ""):lower() then
      return label, rest
    end
  end
end

---@param text string?
---@return string?
local function as_subject(text)
  local plain = text and (text:match('^["`](.*)["`]$') or text)
  return plain and plain:find("%S") and pix.ui.fit(plain, SUBJECT_COLUMNS) or nil
end

--- Nil if the reply has none of the labels.
---@param reply string
---@return pix.Debrief?
function debrief.read(reply)
  local said, label = {}, nil
  for line in pix.ui.style(reply):gsub("```%a*", ""):gmatch("%S[^\n]*") do
    local new_label, rest = split(line)
    label = new_label or label
    local is_one_line = label == "Subject" or label == "Follow-up"
    if label and not (is_one_line and said[label]) then
      said[label] = table.concat({ said[label] or "", rest or line }, " "):match("^%s*(.*%S)")
    end
  end
  local lines = {}
  for i = 3, #LABELS do
    lines[#lines + 1] = said[LABELS[i]]
      and ("%s: %s"):format(LABELS[i], pix.ui.fit(said[LABELS[i]], TEXT_COLUMNS))
  end
  local found = { subject = as_subject(said.Subject), follow_up_subject = as_subject(said["Follow-up"]) }
  found.text = table.concat(lines, "\n")
  return (found.subject or lines[1]) and found or nil
end

--- The effect. It never pays for the whole conversation again, and a failure only means that there is no debrief.
---@param record pix.DelegationRecord
function debrief.ask(record)
  local question, session = QUESTION .. (record.pr and ABOUT_FOLLOW_UP or ""), { id = record.session }
  ---@type boolean, any
  local ok, call = pcall(
    pix.replay.ask,
    session,
    question,
    { fallback = false, max_tokens = MOST_TOKENS, timeout = PATIENCE }
  )
  if not ok then
    pix.log.debug(record.name, "gives no debrief:", tostring(call))
  end
  pix.delegations.report(record.id, {
    type = "debriefed",
    round = records.latest_round(record),
    debrief = ok and debrief.read(call.text) or nil,
    cost = (require("lib.running_session")(record.session) or {}).cost,
  })
end

--- Its debrief as it may be shown to others. Nil if it has none that covers its latest round.
---@param record pix.DelegationRecord
---@return pix.Debrief?
function debrief.for_others(record)
  local own = record.debrief
  if not own or own.is_outdated then
    return nil
  end
  local hide = require("delegate.local_paths").hider(assert(records.tree(record)))
  return {
    subject = own.subject and hide(own.subject),
    follow_up_subject = own.follow_up_subject and hide(own.follow_up_subject),
    text = hide(own.text),
  }
end

return debrief
