-- Draws the report in a terminal. Long lists are cut, so that the whole fits one screen.

local words = require("report.words")

--- For the entries of all sections together. With their headings, that fills about 40 lines.
local LINES = 26
local DEBRIEF_COLUMNS = 76

--- A command has a line of its own, so that it is never cut.
---@param section { list: string }
---@return integer
local function lines_each(section)
  return (section.list == "needs_you" or section.list == "failed") and 2 or 1
end

--- Lines that the entries have left over go to their debriefs.
---@param report pix.Report
---@param left integer
---@return table<pix.ReportEntry, string[]>
---@return boolean is_cut
local function debriefs_that_fit(report, left)
  local fitting = {}
  for _, list in ipairs({ "ready", "in_review", "landed" }) do
    for _, entry in ipairs(report[list]) do
      local lines = entry.debrief
        and pix.ui.wrap(
          table.concat(require("lib.delegations").debrief(entry.debrief), "\n"),
          DEBRIEF_COLUMNS
        )
      left = left - #(lines or {})
      fitting[entry] = (left >= 0 or report.is_whole) and lines or nil
    end
  end
  return fitting, left < 0 and not report.is_whole
end

--- Each section gets one more entry in turn. All that needs a person comes first, up to half the screen.
---@param report pix.Report
---@return table<string, integer> shown By list.
---@return integer lines_left
local function share_lines(report)
  local shown = { needs_you = math.min(#report.needs_you, LINES // 4) }
  local left, has_grown = LINES - shown.needs_you * 2, true
  while has_grown do
    has_grown = false
    for _, section in ipairs(words.SECTIONS) do
      local list, so_far = section.list, shown[section.list] or 0
      if so_far < #report[list] and (left >= lines_each(section) or report.is_whole) then
        so_far, left, has_grown = so_far + 1, left - lines_each(section), true
      end
      shown[list] = so_far
    end
  end
  return shown, left
end

--- Those at work before those that wait for a turn.
---@param entries pix.ReportEntry[]
---@return pix.ReportEntry[]
local function queued_last(entries)
  local first, last = {}, {}
  for _, entry in ipairs(entries) do
    table.insert(entry.phase == "queued" and last or first, entry)
  end
  return table.move(last, 1, #last, #first + 1, first)
end

---@param section { list: string, title: string, style: pix.Style }
---@param entries pix.ReportEntry[]
---@param most integer
---@param debriefs table<pix.ReportEntry, string[]>
---@return string
local function draw(section, entries, most, debriefs)
  local rows, has_commands = {}, lines_each(section) == 2
  for i = 1, most do
    local entry = entries[i]
    local facts, title = words.facts(entry), words.title(entry)
    rows[i] = { name = { text = entry.name, style = "bold" }, title = title }
    rows[i][entry.reason and "reason" or "facts"] = facts
  end
  local columns = {
    { key = "name", title = "" },
    { key = "facts", title = "" },
    { key = "title", title = "", shrink = true },
  }
  local lines = { pix.ui.style(("%s (%d)"):format(section.title, #entries), section.style) }
  if has_commands or section.list == "blocked" or section.list == "running" then
    for _, row in ipairs(rows) do
      row.title = pix.ui.fit(row.title or "", 32)
      row.reason, row.facts = row.reason or row.facts, nil
    end
    columns[2], columns[3] = { key = "title", title = "" }, { key = "reason", title = "", shrink = true }
  end
  local number = 0
  for line in pix.ui.table(rows, columns):gmatch("[^\n]+") do
    number = number + 1
    local entry = entries[number]
    lines[#lines + 1] = line
    lines[#lines + 1] = has_commands and entry.command and pix.ui.style("  $ " .. entry.command, "cyan")
      or nil
    for _, said in ipairs(debriefs[entry] or {}) do
      lines[#lines + 1] = pix.ui.style("  " .. said, "dim")
    end
  end
  lines[#lines + 1] = #entries > most and pix.ui.style(("and %d more"):format(#entries - most), "dim") or nil
  lines[#lines + 1] = section.list == "ready"
      and pix.ui.style("  $ " .. (entries[2] and "pix merge --all" or entries[1].command), "cyan")
    or nil
  return table.concat(lines, "\n")
end

---@param report pix.Report
---@return string
return function(report)
  local parts, notes, shown, left = {}, {}, share_lines(report)
  local debriefs, is_cut = debriefs_that_fit(report, left)
  for _, section in ipairs(words.SECTIONS) do
    local entries = queued_last(report[section.list])
    parts[#parts + 1] = entries[1] and draw(section, entries, shown[section.list], debriefs)
    is_cut = is_cut or shown[section.list] < #entries
    for _, entry in ipairs(entries) do
      table.move(entry.notes or {}, 1, #(entry.notes or {}), #notes + 1, notes)
    end
  end
  if not parts[1] then
    return ("No delegate has worked since %s."):format(pix.ui.time(report.since))
  end
  local last = {}
  for i = 1, report.is_whole and #notes or math.min(#notes, 2) do
    last[i] = pix.ui.fit(notes[i], 300)
  end
  is_cut, last[#last + 1] = is_cut or #last < #notes, words.totals(report)
  last[#last + 1] = is_cut and pix.ui.style("`pix report --all` has every row and debrief.", "dim") or nil
  parts[#parts + 1] = table.concat(last, "\n")
  return table.concat(parts, "\n\n")
end
