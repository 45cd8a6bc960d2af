-- What the board's keys do to sessions.

local machines = require("lib.machines")
local state = require("board.state")
local status = require("lib.status")

local actions = {}

--- Messages that could not be sent, for the next try.
---@type table<string, string>
local drafts = {}

--- The board goes on meanwhile. What `work` returns or raises goes to the footer.
---@param doing? string
---@param work fun(): string?
---@param lasting? boolean Leaving the board waits for it.
local function in_background(doing, work, lasting)
  state.notice = doing and { text = doing, style = "dim" }
  local task = pix.task(function()
    local ok, said = pcall(work)
    if not ok and state.has_left then
      error(said, 0)
    end
    local text = said and (type(said) == "table" and said.message or tostring(said))
    state.notice = text and { text = text, style = ok and "green" or "red", grow = 1 }
    state.redraw()
  end, { lasting = lasting })
  state.errands[#state.errands + 1] = lasting and task or nil
end

---@param session table
---@param command string
local function leave_for(session, command)
  local target = machines.target(session)
  state.leave(function()
    if session.host then
      pix.become({ "pix", "--host", session.host, command, target })
    end
    pix.call(command, { target = target })
  end)
end

---@param session pix.Session
local function go_to(session)
  local terminal = session.terminal or {}
  if terminal.tmux_pane and (session.host or terminal.tmux_socket ~= pix.tmux.socket()) then
    return leave_for(session, "attach")
  end
  machines.run(session, "attach")
  -- A popup has no pane, and would cover the session.
  if not os.getenv("TMUX_PANE") then
    state.leave()
  end
end

---@param session pix.Session
function actions.jump(session)
  in_background(nil, function()
    go_to(session)
  end)
end

---@param hit pix.Hit
function actions.resume(hit)
  local closed = { id = hit.session, short_id = hit.short_id, host = hit.host }
  if hit.host then
    return leave_for(closed, "resume")
  end
  in_background("Resuming…", function()
    local session = pix.sessions.wake(closed)
    state.found, state.selected = nil, state.key(session)
    go_to(session)
  end)
end

---@param session pix.Session
function actions.message(session)
  local key = state.key(session)
  local function send(text)
    in_background("Sending…", function()
      local ok, err = pcall(machines.run, session, "send", { text = text, queue = true })
      drafts[key] = not ok and text or nil
      if not ok then
        error(err, 0)
      end
      local sentence = state.sessions[key] and "Sent to %s."
        or "%s has closed, and gets it at its next start."
      return sentence:format(status.label(session))
    end, true)
  end
  state.question = { label = "Message to " .. status.label(session), text = drafts[key] or "", done = send }
end

---@param session pix.Session
function actions.ask(session)
  local function ask(question)
    in_background("Asking…", function()
      local answer = machines.run(session, "btw", { question = question }).text
      local texts = { { text = "> " .. question, style = "dim" }, { text = answer } }
      state.page = { title = status.label(session), texts = texts, full = true, scroll = 0 }
    end)
  end
  state.question = { label = "Side question to " .. status.label(session), text = "", done = ask }
end

---@param session pix.Session
function actions.abort(session)
  in_background("Aborting…", function()
    local sentence = machines.run(session, "abort").aborted and "Told %s to stop." or "%s was idle."
    return sentence:format(status.label(session))
  end, true)
end

---@param session pix.Session
---@param level string
function actions.prioritise(session, level)
  in_background(nil, function()
    machines.run(session, "priority", { level = level })
  end, true)
end

function actions.filter()
  local function apply(text)
    state.filter = text
  end
  state.found, state.question = nil, { label = "Filter", text = state.filter, done = apply, typed = apply }
end

---@param is_local boolean
function actions.search(is_local)
  local function search(query)
    in_background("Searching…", function()
      local hits = pix.call("search", { query = { query }, limit = 100, ["local"] = is_local })
      state.found = hits[1] and { query = query, hits = hits } or pix.error("Nothing found.")
      state.position, state.selected = 1, nil
    end)
  end
  state.question = { label = "Search history", text = "", done = search }
end

return actions
