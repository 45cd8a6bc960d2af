-- Turns the state into what is on the screen.

local items = require("board.items")
local order = require("board.order")
local preview = require("board.preview")
local row = require("board.rows")
local state = require("board.state")
local status = require("lib.status")

local NOTHING = {}
local MOST_NOTICE_LINES = 3
--- A key that comes this soon after one dialog has replaced another was meant for the first.
local READING_SECONDS = 1
--- The same after an answer of the person's own, who then expects the dialog to go.
local OWN_ANSWER_SECONDS = 0.3

---@param session pix.BoardItem
---@return boolean
local function passes_filter(session)
  local facts =
    { session.name or "", session.title or "", session.cwd or "", session.short_id, row.word(session) }
  local text = table.concat(facts, " "):lower()
  for word in state.filter:lower():gmatch("%S+") do
    if not text:find(word, 1, true) then
      return false
    end
  end
  return true
end

---@return pix.Span[]?
local function restore_row()
  local names = {}
  for i, lost in ipairs(state.lost) do
    names[i] = status.name(lost)
  end
  local text = ("R restores %s: %s"):format(
    require("lib.count")(#names, "session"),
    table.concat(names, ", ")
  )
  return names[1] and { { text = text, style = "yellow", grow = 1 } }
end

---@param item pix.BoardItem?
---@return pix.Span[]
local function footer_for(item)
  local footer = { { text = "? help  q quit ", style = "dim" } }
  for i, keys in ipairs(row.keys(item)) do
    local is_answer = i == 1 and item and item.status == "needs_you"
    footer[i + 1] = { text = keys .. " ", style = is_answer and "bold" or "dim", optional = i > 1 }
  end
  return footer
end

---@type pix.Task?
local reading

--- Holds answers back for a moment when a dialog goes, or the selection moves, without a key of the person's.
---@param dialog pix.Dialog?
---@param selection_has_moved boolean
local function note_dialog(dialog, selection_has_moved)
  if selection_has_moved or state.dialog and state.dialog.id ~= (dialog or {}).id then
    state.is_dialog_new = true
    if reading then
      reading:cancel()
    end
    local is_own_doing = not selection_has_moved and state.answered_dialog == state.dialog.id
    reading = pix.task(function()
      pix.sleep(is_own_doing and OWN_ANSWER_SECONDS or READING_SECONDS)
      state.is_dialog_new = false
    end)
  end
  state.dialog = dialog
end

--- A backlog's row has the cost of all its tasks, also of those that have left the list. Another workflow's row only
--- repeats that of sessions.
---@param shown pix.BoardItem[]
---@return string
local function cost_of(shown)
  local sum, is_backlog, estimates = { cost = 0 }, {}, require("lib.estimates")
  for _, item in ipairs(shown) do
    is_backlog[item.id] = (item.workflow or {}).jobs ~= nil
  end
  for _, item in ipairs(shown) do
    local counts = is_backlog[item.id] or not (item.workflow or is_backlog[item.parent])
    sum.cost, sum.unpriced = sum.cost + (counts and item.cost or 0), sum.unpriced or estimates.unpriced(item)
  end
  return estimates.cell(sum)
end

---@return pix.View
---@return integer[] row_of Each listed session's.
local function sessions_view()
  local shown, count, waiting = {}, 0, 0
  for _, session in ipairs(items()) do
    shown[#shown + 1] = (state.filter == "" or passes_filter(session)) and session or nil
    count = count + (session.live and 1 or 0)
    waiting = waiting + (session.status == "needs_you" and 1 or 0)
  end
  local rows, row_of = { restore_row() }, {}
  for _, group in ipairs(order(shown)) do
    rows[#rows + 1] = { { text = group.title, style = "bold", grow = 1 } }
    for _, entry in ipairs(group.entries) do
      rows[#rows + 1] = entry
      state.listed[#row_of + 1], row_of[#row_of + 1] = entry.session, #rows
    end
  end
  local nothing = count > 0 and "No session matches. Esc clears the filter."
    or "No session is running. `o` opens one, and `s` searches."
  rows[#rows + 1] = #row_of == 0 and { { text = nothing, style = "dim" } } or nil
  local heading = {
    { text = "pix", style = "bold" },
    { text = require("lib.count")(count, "session") },
  }
  if waiting > 0 then
    local verb = waiting == 1 and "needs" or "need"
    table.insert(heading, { text = ("· %d %s you"):format(waiting, verb), style = "yellow" })
  end
  heading[#heading + 1] = shown[1] and { text = "· these rows cost " .. cost_of(shown), optional = true }
  if state.filter ~= "" then
    table.insert(heading, { text = "· filter: " .. state.filter, style = "cyan" })
  end
  for _, problem in pairs(state.unreachable) do
    heading[#heading + 1] = { text = "· " .. problem, style = "red" }
  end
  return { heading = heading, rows = rows }, row_of
end

---@param found { query: string, hits: pix.Hit[] }
---@return pix.View
---@return integer[] row_of
local function history_view(found)
  local rows, row_of = {}, {}
  for i, hit in ipairs(found.hits) do
    state.listed[i], row_of[i] = hit, i
    rows[i] = {
      { text = (hit.host and hit.host .. ":" or "") .. status.label(hit), grow = 1, style = "bold" },
      { text = hit.harness, width = 6, style = "dim", optional = true },
      { text = pix.ui.age(hit.at), width = 4, right = true, style = "dim" },
      { text = hit.snippet, grow = 3 },
    }
  end
  local heading = { { text = "History", style = "bold" }, { text = found.query, grow = 1 } }
  local footer = { { text = "t read  enter resume  s search again  esc back", style = "dim" } }
  return { heading = heading, rows = rows, footer = footer }, row_of
end

--- Only the rows that can be in sight are worded, which with hundreds of sessions is most of the work.
---@param rows table[] Rows, and entries that stand for one.
---@param selected integer
---@param height integer
local function fill_in(rows, selected, height)
  for i, entry in ipairs(rows) do
    if entry.session then
      rows[i] = math.abs(i - selected) <= height and row.draw(entry) or NOTHING
    end
  end
end

---@return pix.View
local function list_view()
  state.listed = {}
  local view, row_of
  if state.found then
    view, row_of = history_view(state.found)
  else
    view, row_of = sessions_view()
  end
  for i, item in ipairs(state.selected and state.listed or {}) do
    state.position = state.key(item) == state.selected and i or state.position
  end
  state.position = math.max(1, math.min(state.position, #state.listed))
  local item = state.listed[state.position]
  local key = item and state.key(item)
  local selection_has_moved = state.selected ~= nil and key ~= state.selected and state.filter == ""
  state.selection_has_moved = state.selection_has_moved or selection_has_moved
  note_dialog(item and item.dialog, selection_has_moved)
  view.footer = view.footer or footer_for(item)
  state.selected, view.selected = key, row_of[state.position]
  fill_in(view.rows, view.selected or 1, state.height)
  if item and not state.page then
    local title = ("%s · %s"):format(item.short_id, item.cwd or "")
    view.panel = state.found and { title = title, texts = { { text = item.snippet } } } or preview(item)
  end
  return view
end

---@return pix.View
return function()
  local confirmation = state.confirmation
  local notice = confirmation and { text = confirmation.text, style = "yellow" } or state.notice
  local notice_lines = notice and math.min(#pix.ui.wrap(notice.text, state.width), MOST_NOTICE_LINES) or 0
  local room = math.max(state.height - 2 - notice_lines, 1)
  local view = state.diff and require("board.diff.view")(state.diff, room, state.width) or list_view()
  view.notice, view.panel = notice, state.page or state.hint or view.panel
  if confirmation then
    view.footer = { { text = "y yes  n no", style = "bold" } }
  elseif state.page then
    view.footer = { { text = "↑ ↓ scroll  g G top, end  esc back", style = "dim" } }
  end
  return view
end
