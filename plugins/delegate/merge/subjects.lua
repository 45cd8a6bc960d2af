-- The messages of the commits that pix makes. Each says what the work is.

local subjects = {}

local COLUMNS = 72

---@class pix.WorkToName
---@field task? string
---@field messages string[] Of its own commits, the oldest first.
---@field has_rest boolean Some of it is in none of those.
---@field files string[]
---@field given? string By `--message`.

---@param text string?
---@return string?
local function first_line(text)
  return text and (text:match("%S[^\r\n]*") or ""):gsub("^#+%s+", ""):match(".+")
end

--- For what the delegate has left uncommitted.
---@param work pix.WorkToName
---@return string
function subjects.of_rest(work)
  local line = first_line(work.task) or ("Change " .. require("lib.some_of")(work.files))
  return work.given or (pix.ui.fit(line, COLUMNS):gsub("([^.])%.$", "%1"))
end

--- A lone commit says it best. Otherwise only the task covers all of it.
---@param work pix.WorkToName
---@return string
local function title(work)
  local is_lone = #work.messages == 1 and not work.has_rest
  return (is_lone or not work.task) and first_line(work.messages[1]) or subjects.of_rest(work)
end

--- It starts as git's own do, because hooks that enforce a format let those through.
---@param work pix.WorkToName
---@param branch string
---@return string
function subjects.of_merge(work, branch)
  return work.given or ('Merge "%s" into %s'):format(title(work), branch)
end

---@param work pix.WorkToName
---@return string
function subjects.of_squash(work)
  if work.given or (#work.messages == 1 and not work.has_rest) then
    return work.given or work.messages[1]
  end
  local lines = { title(work), "" }
  for _, message in ipairs(work.messages) do
    lines[#lines + 1] = "- " .. (first_line(message) or "")
  end
  return table.concat(lines, "\n")
end

return subjects
