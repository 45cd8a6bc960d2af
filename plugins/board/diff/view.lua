-- Draws the open diff. Only the lines in sight are worded, so its size makes no difference.

local count = require("lib.count")
local open = require("board.diff.open")
local patch = require("board.diff.patch")
local words = require("lib.delegations")

local STYLES = { ["+"] = "green", ["-"] = "red", ["@"] = "cyan", ["\\"] = "dim", [patch.NOTE] = "dim" }
local NUMBER_COLUMNS = 6
--- How many lines stay in sight beyond the cursor.
local MARGIN = 2
local MOST_COMMENT_LINES = 6

--- Control characters, and those that reverse a line's direction, must not hide anything from a reviewer.
---@param line string
---@param first integer The first character to show.
---@param width integer
---@return string
local function visible(line, first, width)
  local text = line
    :sub(1, (first + width) * 4)
    :gsub("\t", "    ")
    :gsub("%c", function(byte)
      return "^" .. string.char(byte:byte() ~ 64)
    end)
    :gsub("\xE2\x80[\xA8-\xAE]", "<?>")
    :gsub("\xE2\x81[\xA6-\xA9]", "<?>")
  text = pix.ui.style(text)
  return text:sub(utf8.offset(text, first) or #text + 1)
end

---@param file pix.PatchFile
---@param style pix.Style?
---@return pix.Span[]
local function file_row(file, style)
  return {
    { text = style and "▌" or " " },
    { text = "+" .. file.added, width = 6, right = true, style = "green" },
    { text = "-" .. file.removed, width = 6, style = "red" },
    { text = file.path, style = style, grow = 1 },
  }
end

---@param review pix.OpenDiff
---@param at integer
---@param width integer
---@return pix.Span[]
local function row_at(review, at, width)
  if at < 1 then
    local row = review.summary[#review.summary + at]
    return row.file and file_row(row.file) or { { text = row.text, style = row.style, grow = 1 } }
  end
  local line, number = review.patch.lines[at], review.patch.numbers[at]
  local kind = line:sub(1, 1)
  if kind == patch.FILE then
    return file_row(assert(patch.file_at(review.patch, at)), "bold")
  end
  local anchor = review.anchor
  local is_in_range = anchor
    and at >= math.min(anchor, review.cursor)
    and at <= math.max(anchor, review.cursor)
  local text = number and kind .. visible(line:sub(2), review.shift + 1, width)
    or visible(kind == patch.NOTE and line:sub(2) or line, 1, width)
  return {
    {
      text = (is_in_range and ">" or "") .. (number or ""),
      width = NUMBER_COLUMNS,
      right = true,
      style = is_in_range and "yellow" or "dim",
    },
    { text = text, style = STYLES[kind], grow = 1 },
  }
end

--- The rows of one line: its own, and those of the comments on it.
---@param review pix.OpenDiff
---@param at integer
---@param width integer
---@return pix.Span[][]
local function rows_at(review, at, width)
  local rows = { row_at(review, at, width) }
  for _, comment in ipairs(review.comments_at[at] or {}) do
    local lines = pix.ui.wrap(comment.text, width - NUMBER_COLUMNS - 2)
    for i = 1, math.min(#lines, MOST_COMMENT_LINES) do
      rows[#rows + 1] = {
        { text = "│", width = NUMBER_COLUMNS, right = true, style = "yellow" },
        { text = lines[i], style = "yellow", grow = 1 },
      }
    end
  end
  return rows
end

--- Scrolls no further than it takes to have the cursor in sight.
---@param review pix.OpenDiff
---@param room integer
---@param width integer
local function scroll(review, room, width)
  local first, last = 1 - #review.summary, #review.patch.lines
  review.cursor = math.max(first, math.min(review.cursor, last))
  local top, used = math.min(review.cursor + MARGIN, last) + 1, 0
  while top > first do
    used = used + (review.comments_at[top - 1] and #rows_at(review, top - 1, width) or 1)
    if used > room then
      break
    end
    top = top - 1
  end
  review.top = math.min(math.max(math.min(review.top, review.cursor - MARGIN), top), review.cursor)
end

---@param review pix.OpenDiff
---@param latest pix.Delegation
---@return pix.Span[]
local function heading(review, latest)
  local verdict, files = words.verdict(review.delegation.check), review.patch.files
  local position = patch.position(review.patch.file_starts, review.cursor)
  local cells = {
    { text = verdict and "check " .. verdict or "no check", style = words.VERDICT_STYLES[verdict] or "dim" },
  }
  local is_outdated = #latest.rounds ~= #review.delegation.rounds
    or (latest.ended_at and not review.delegation.ended_at)
  cells[#cells + 1] = is_outdated and { text = "· outdated, r reloads", style = "yellow" } or nil
  cells[#cells + 1] = review.since_review and { text = "· since review", style = "cyan" } or nil
  cells[#cells + 1] = review.shift > 0
      and { text = ("· from column %d"):format(review.shift + 1), style = "cyan" }
    or nil
  local place = files[position] and ("%d/%d %s"):format(position, #files, files[position].path)
  cells[#cells + 1] = { text = "· " .. (place or ("Changes of " .. latest.name)), style = "bold", grow = 1 }
  cells[#cells + 1] = { text = latest.phase, style = words.phase(latest).style, optional = true }
  return cells
end

--- The most useful first, as a narrow terminal drops the last.
---@param review pix.OpenDiff
---@param latest pix.Delegation
---@return pix.Span[]
local function footer(review, latest)
  local keys = { review.anchor and "c comment on the range" or "c comment" }
  keys[#keys + 1] = review.comments[1] and "S send " .. count(#review.comments, "comment")
  keys[#keys + 1] = words.failed_output(latest) and "e output"
  for _, more in ipairs({
    "M merge",
    "P pull request",
    "K discard",
    "n hunk",
    "] file",
    "s since review",
    "v range",
    "R resolve",
  }) do
    keys[#keys + 1] = more
  end
  local cells = { { text = "? help  esc back ", style = "dim" } }
  for i, key in ipairs(keys) do
    cells[i + 1] = { text = key .. " ", style = key:find("^[Se] ") and "bold" or "dim", optional = true }
  end
  return cells
end

---@param review pix.OpenDiff
---@param room integer How many rows it may have.
---@param width integer
---@return pix.View
return function(review, room, width)
  if not review.summary or review.summary_width ~= width then
    review.summary, review.summary_width = require("board.diff.summary")(review, width), width
  end
  scroll(review, room, width)
  local latest, rows, selected = open.latest(review), {}, nil
  for at = review.top, math.min(review.top + room - 1, #review.patch.lines) do
    selected = at == review.cursor and #rows + 1 or selected
    for _, row in ipairs(rows_at(review, at, width)) do
      rows[#rows + 1] = #rows < room and row or nil
    end
  end
  return {
    heading = heading(review, latest),
    rows = rows,
    selected = selected,
    footer = footer(review, latest),
  }
end
