-- The messages of the commits that pix makes. Each says what the work is.

local subjects = {}

local COLUMNS = 72
local FOLLOW_UP = "Follow up on the pull request"

---@class pix.WorkToName
---@field task? string
---@field debrief? pix.Debrief
---@field messages string[] Of its own commits, the oldest first.
---@field has_rest boolean Some of it is in none of those.
---@field files string[]
---@field given? string By `--message`.
---@field is_follow_up? boolean It is only what has changed since a push.

---@param text string?
---@return string?
local function first_line(text)
  return text and (text:match("%S[^\r\n]*") or ""):gsub("^#+%s+", ""):match(".+")
end

---@param work pix.WorkToName
---@return string
local function subject(work)
  local debrief = work.debrief or {}
  local line = work.is_follow_up and (debrief.follow_up_subject or FOLLOW_UP)
    or debrief.subject
    or first_line(work.task)
    or ("Change " .. require("lib.some_of")(work.files))
  return (pix.ui.fit(line, COLUMNS):gsub("([^.])%.$", "%1"))
end

--- The debrief goes after the first paragraph, so that trailers such as `Signed-off-by` stay at the end.
---@param message string
---@param work pix.WorkToName
---@return string
local function with_debrief(message, work)
  local text = work.debrief and not work.is_follow_up and work.debrief.text or ""
  if text == "" then
    return message
  end
  local first, rest = (message:match("^(.*%S)") .. "\n\n"):match("^(.-)\n\n(.*)")
  local body = table.concat(pix.ui.wrap(text, COLUMNS), "\n")
  return ("%s\n\nDebrief, in the model's own words:\n%s\n\n%s"):format(first, body, rest)
end

--- For what the delegate has left uncommitted.
---@param work pix.WorkToName
---@return string
function subjects.of_rest(work)
  return work.given or with_debrief(subject(work), work)
end

--- One line for all of it. Without a debrief, a lone commit says it best.
---@param work pix.WorkToName
---@return string
function subjects.title(work)
  local is_lone = #work.messages == 1 and not work.has_rest
  local has_subject = (work.debrief or {})[work.is_follow_up and "follow_up_subject" or "subject"]
  local own = not has_subject
    and (is_lone or work.is_follow_up or not work.task)
    and first_line(work.messages[1])
  return first_line(work.given) or own or subject(work)
end

--- It starts as git's own do, because hooks that enforce a format let those through.
---@param work pix.WorkToName
---@param branch string
---@return string
function subjects.of_merge(work, branch)
  local message = ('Merge "%s" into %s'):format(subjects.title(work), branch)
  return work.given or work.has_rest and message or with_debrief(message, work)
end

---@param work pix.WorkToName
---@return string
function subjects.of_squash(work)
  if work.given or (#work.messages == 1 and not work.has_rest and work.messages[1]:find("%S")) then
    return work.given or with_debrief(work.messages[1], work)
  end
  local lines = { subjects.title(work), "" }
  for _, message in ipairs(work.messages) do
    lines[#lines + 1] = "- " .. (first_line(message) or "")
  end
  return with_debrief(table.concat(lines, "\n"), work)
end

return subjects
