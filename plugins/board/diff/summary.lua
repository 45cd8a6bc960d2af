-- The rows above a diff: the debrief, the check's verdict, the unsent comments and the list of files.

local comments = require("board.diff.comments")
local count = require("lib.count")
local words = require("lib.delegations")

local MOST_LINES = 6

---@class pix.SummaryRow
---@field text string
---@field style? pix.Style
---@field file? pix.PatchFile
---@field comment? pix.ReviewComment

---@param review pix.OpenDiff
---@param width integer
---@return pix.SummaryRow[]
return function(review, width)
  local rows, delegation = {}, review.delegation
  local function add(text, style, most, comment)
    local lines = pix.ui.wrap(text, width)
    for i = 1, math.min(#lines, most or #lines) do
      rows[#rows + 1] =
        { text = lines[i] .. (i == most and lines[i + 1] and "…" or ""), style = style, comment = comment }
    end
  end
  if delegation.debrief then
    local lines = words.debrief(delegation.debrief)
    add(lines[1], "dim")
    add(table.concat(lines, "\n", 2))
  elseif delegation.task then
    add("> " .. pix.ui.fit(delegation.task, MOST_LINES * width), "dim", MOST_LINES // 2)
    add(
      delegation.answer and "Its own words: " .. pix.ui.fit(delegation.answer, MOST_LINES * width) or "",
      nil,
      MOST_LINES
    )
  end
  if delegation.pr then
    add(("%s (%s)"):format(delegation.pr.url, delegation.pr.state), "cyan")
  end
  if delegation.problem then
    add(delegation.problem, "yellow", 2)
  end
  if review.comments[1] then
    add("\n" .. count(#review.comments, "unsent comment"), "bold")
  end
  for _, comment in ipairs(review.comments) do
    local is_outdated = comment.path and not review.line_of[comment]
    add(
      ("%s%s: %s"):format(comments.place(comment), is_outdated and " (not in this diff)" or "", comment.text),
      "yellow",
      2,
      comment
    )
  end
  local files = review.patch.files
  add(
    "\n"
      .. (files[1] and count(#files, "file") or "No file")
      .. (review.since_review and " changed since your review" or " changed"),
    "bold"
  )
  for _, file in ipairs(files) do
    rows[#rows + 1] = { text = file.path, file = file }
  end
  rows[#rows + 1] = { text = "" }
  return rows
end
