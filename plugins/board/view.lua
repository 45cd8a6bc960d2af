-- Turns the state into what is on the screen.

local order = require("board.order")
local preview = require("board.preview")
local state = require("board.state")
local status = require("lib.status")

local NOTHING = {}
local KEYS = "? help  q quit  enter go  m message  b ask  x abort  / filter  s search"

---@param session pix.Session
---@return boolean
local function passes_filter(session)
  local facts =
    { session.name or "", session.title or "", session.cwd or "", session.short_id, status.word(session) }
  local text = table.concat(facts, " "):lower()
  for word in state.filter:lower():gmatch("%S+") do
    if not text:find(word, 1, true) then
      return false
    end
  end
  return true
end

---@param entry pix.BoardEntry
---@return pix.Span[]
local function session_row(entry)
  local session, word = entry.session, status.cell(entry.session)
  local indent = entry.depth > 0 and ("  "):rep(entry.depth - 1) .. "└ " or ""
  local recap = type(session.fields.recap) == "string" and session.fields.recap or nil
  word.width = 9
  return {
    { text = session.priority and "P" .. session.priority, width = 2, style = "bold" },
    { text = indent .. status.label(session), grow = 1 },
    word,
    { text = pix.ui.age(session.status_at), width = 3, right = true, style = "dim" },
    { text = session.detail or recap or session.name and session.title or nil, grow = 1 },
    { text = ("$%.2f"):format(session.cost), width = 7, right = true, optional = true },
    { text = session.model and session.model:match("[^/]*$"), width = 14, style = "dim", optional = true },
  }
end

---@return pix.View
---@return integer[] row_of Each listed session's.
local function sessions_view()
  local shown, count, waiting, cost = {}, 0, 0, 0
  for _, session in pairs(state.sessions) do
    shown[#shown + 1] = (state.filter == "" or passes_filter(session)) and session or nil
    count, cost = count + 1, cost + session.cost
    waiting = waiting + (session.status == "needs_you" and 1 or 0)
  end
  local rows, row_of = {}, {}
  for _, group in ipairs(order(shown)) do
    rows[#rows + 1] = { { text = group.title, style = "bold", grow = 1 } }
    for _, entry in ipairs(group.entries) do
      rows[#rows + 1] = entry
      state.listed[#row_of + 1], row_of[#row_of + 1] = entry.session, #rows
    end
  end
  local nothing = count > 0 and "No session matches. Esc clears the filter."
    or "No session is running. `s` searches the closed ones."
  rows[1] = rows[1] or { { text = nothing, style = "dim" } }
  local heading = {
    { text = "pix", style = "bold" },
    { text = ("%d session%s · $%.2f"):format(count, count == 1 and "" or "s", cost) },
  }
  heading[#heading + 1] = waiting > 0
      and { text = ("· %d need%s you"):format(waiting, waiting == 1 and "s" or ""), style = "yellow" }
    or nil
  heading[#heading + 1] = state.filter ~= "" and { text = "· filter: " .. state.filter, style = "cyan" }
    or nil
  for _, problem in pairs(state.unreachable) do
    heading[#heading + 1] = { text = "· " .. problem, style = "red" }
  end
  return { heading = heading, rows = rows, footer = { { text = KEYS, style = "dim" } } }, row_of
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
      { text = pix.ui.age(hit.at), width = 4, right = true, style = "dim" },
      { text = hit.snippet, grow = 3 },
    }
  end
  local heading = { { text = "History", style = "bold" }, { text = found.query, grow = 1 } }
  local footer = { { text = "enter resume  s search again  esc back", style = "dim" } }
  return { heading = heading, rows = rows, footer = footer }, row_of
end

--- Only the rows that can be in sight are worded, which with hundreds of sessions is most of the work.
---@param rows table[] Rows, and entries that stand for one.
---@param selected integer
---@param height integer
local function fill_in(rows, selected, height)
  for i, row in ipairs(rows) do
    if row.session then
      rows[i] = math.abs(i - selected) <= height and session_row(row) or NOTHING
    end
  end
end

---@param height integer The terminal's.
---@return pix.View
return function(height)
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
  state.has_slipped = state.has_slipped
    or state.selected ~= nil and key ~= state.selected and state.filter == ""
  state.selected, view.selected = key, row_of[state.position]
  fill_in(view.rows, view.selected or 1, height)
  if state.page then
    view.panel, view.footer = state.page, { { text = "↑ ↓ scroll  esc back", style = "dim" } }
  elseif item then
    local title = ("%s · %s"):format(item.short_id, item.cwd or "")
    view.panel = state.found and { title = title, texts = { { text = item.snippet } } } or preview(item)
  end
  view.footer = state.notice and { state.notice } or view.footer
  view.input = state.question and ("%s: %s"):format(state.question.label, state.question.text)
  return view
end
