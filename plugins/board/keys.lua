-- Reads the board's keys.

local actions = require("board.actions")
local state = require("board.state")

local HELP = [[
↑ ↓  j k    Select. Also g, G, page up and page down.
enter       Go to the session's pane.
m           Send it a message.
b           Ask it a side question, which does not interrupt it.
x           Abort its run.
0 1 2 3 -   Set its priority, 0 the most urgent, or remove it.
/           Filter by name, folder or status.
s           Search all history. Enter resumes a session.
esc         Go back, or clear the filter.
q           Quit.]]

local MOVES = { down = 1, j = 1, up = -1, k = -1, pagedown = 10, pageup = -10 }
MOVES.g, MOVES.home, MOVES.G, MOVES["end"] = -10000, -10000, 10000, 10000
local ON_SESSION = { enter = actions.jump, m = actions.message, b = actions.ask, x = actions.abort }

---@param key string
---@param text? string
local function edit(key, text)
  local question = assert(state.question)
  if text then
    question.text = question.text .. text
  elseif key == "backspace" then
    question.text = question.text:gsub(utf8.charpattern .. "$", "")
  elseif key == "ctrl+w" then
    question.text = question.text:gsub("%S*%s*$", "")
  elseif key == "ctrl+u" or key == "esc" or key == "ctrl+c" then
    question.text = ""
  end
  if question.typed then
    question.typed(question.text)
  end
  if key == "enter" or key == "esc" or key == "ctrl+c" then
    state.question = nil
    return question.text:find("%S") and question.done(question.text)
  end
end

---@param key string
---@param item table
local function act_on(key, item)
  if state.found then
    return key == "enter" and actions.resume(item)
  elseif key:find("^[0-3-]$") then
    actions.prioritise(item, key == "-" and "none" or key)
  elseif ON_SESSION[key] then
    ON_SESSION[key](item)
  end
end

---@param key string
---@param text? string
---@param is_local boolean
return function(key, text, is_local)
  if state.question then
    return edit(key, text)
  end
  local has_slipped = state.has_slipped
  key, state.notice, state.has_slipped = key == "text" and text or key, nil, false
  local page, item = state.page, state.listed[state.position]
  if key == "ctrl+c" or key == "q" and not page then
    state.leave()
  elseif page and MOVES[key] then
    page.scroll = math.max(0, page.scroll + math.min(MOVES[key], 10))
  elseif page then
    state.page = nil
  elseif key == "esc" then
    state.filter, state.found = state.found and state.filter or "", nil
  elseif key == "?" then
    state.page = { title = "Keys", texts = { { text = HELP } }, full = true, scroll = 0 }
  elseif key == "/" then
    actions.filter()
  elseif key == "s" then
    actions.search(is_local)
  elseif item and MOVES[key] then
    state.position = math.max(1, math.min(state.position + MOVES[key], #state.listed))
    state.selected = state.key(state.listed[state.position])
  elseif key == "x" and has_slipped then
    state.notice =
      { text = "The selected session has gone. Press x again to abort this one.", style = "yellow" }
  elseif item then
    act_on(key, item)
  end
end
