-- The panel about the selected session.

local machines = require("lib.machines")
local state = require("board.state")
local status = require("lib.status")

local MESSAGES = 12
--- So that scrolling past a session does not read its file.
local PAUSE_SECONDS = 0.04

---@type { key?: string, version?: string, texts: pix.Span[], task?: pix.Task }
local exchange = { texts = {} }

---@param session pix.Session
---@return pix.Span[]
local function last_exchange(session)
  local messages = session.host and machines.run(session, "show", { last = MESSAGES })
    or pix.sessions.messages(session, { last = MESSAGES })
  local asked, answered
  for _, said in ipairs(messages) do
    if said.role == "user" or said.role == "custom" then
      asked, answered = { text = "> " .. pix.ui.fit(said.text, 150), style = "dim" }, nil
    elseif said.role == "assistant" and said.text ~= "" then
      answered = { text = pix.ui.fit(said.text, 4000) }
    end
  end
  return asked and { asked, answered } or { answered }
end

---@param session pix.Session
local function refresh(session)
  local key, version = state.key(session), ("%s/%s"):format(session.messages, session.status)
  if exchange.key == key and exchange.version == version then
    return
  elseif exchange.task then
    exchange.task:cancel()
  end
  exchange = { key = key, version = version, texts = exchange.key == key and exchange.texts or {} }
  exchange.task = pix.task(function()
    pix.sleep(PAUSE_SECONDS)
    local ok, texts = pcall(last_exchange, session)
    exchange.texts = ok and texts or {}
    state.redraw()
  end)
end

---@param session pix.Session
---@return pix.Panel
return function(session)
  refresh(session)
  local texts = {}
  if session.status == "needs_you" then
    texts[1] = { text = pix.ui.fit(session.detail or "", 300), style = "yellow" }
  end
  if type(session.fields.recap) == "string" then
    texts[#texts + 1] = { text = session.fields.recap, style = "cyan" }
  end
  if session.work[1] then
    local first, more =
      session.work[1], #session.work > 1 and (" and %d more"):format(#session.work - 1) or ""
    local text = ("Waits for %s %s%s"):format(first.kind, pix.ui.fit(tostring(first.text), 50), more)
    texts[#texts + 1] = { text = text, style = "dim" }
  end
  table.move(exchange.texts, 1, #exchange.texts, #texts + 1, texts)
  local facts = { status.label(session), session.short_id }
  facts[#facts + 1] = session.model
  local percent = session.context and session.context.percent
  facts[#facts + 1] = percent and ("%.0f%% of context"):format(percent)
  return { title = table.concat(facts, " · "), texts = texts }
end
