-- A pull request's title and description.

local description = {}

local OPENING, CLOSING = "<!-- pix: rewritten at each push -->", "<!-- /pix -->"
local COLUMNS, MOST_LINES = 90, 80

--- In a code block, a forge takes nothing for a mention, a picture or an order to close an issue.
---@param heading string
---@param text string
---@return string
local function block(heading, text)
  local lines, fence = pix.ui.wrap(text:match("^%s*(.*%S)") or "", COLUMNS), "```"
  lines[MOST_LINES + 1] = lines[MOST_LINES + 1] and "…"
  local shown = table.concat(lines, "\n", 1, math.min(#lines, MOST_LINES + 1))
  for run in shown:gmatch("```+") do
    fence = #run >= #fence and run .. "`" or fence
  end
  return ("%s\n\n%stext\n%s\n%s"):format(heading, fence, shown, fence)
end

---@class pix.WorkToDescribe
---@field debrief? pix.Debrief
---@field task? string
---@field result? string
---@field issue? integer

---@param work pix.WorkToDescribe
---@return string
function description.of(work)
  local parts = { OPENING, work.issue and ("Closes #%d."):format(work.issue) }
  if work.debrief and work.debrief.text ~= "" then
    parts[#parts + 1] = block("**Debrief**, in the model's own words:", work.debrief.text)
  else
    parts[#parts + 1] = work.task and not work.issue and block("**Task**", work.task) or nil
    parts[#parts + 1] = (work.result or ""):find("%S")
        and block("**Result**, in the model's own words:", work.result)
      or nil
  end
  return table.concat(parts, "\n\n") .. "\n\n" .. CLOSING
end

--- What people have written around pix's part stays. If they have removed that part, nothing changes.
---@param present string
---@param own string From `description.of`.
---@return string? changed
function description.updated(present, own)
  local text = present:gsub("\r\n", "\n")
  local first, after = text:find(OPENING, 1, true), text:match("^.*" .. CLOSING:gsub("%p", "%%%0") .. "()")
  local new = first and after and after > first and text:sub(1, first - 1) .. own .. text:sub(after)
  return new and new ~= text and new or nil
end

return description
