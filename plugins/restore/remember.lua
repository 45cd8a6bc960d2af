-- Keeps each session that is open on a terminal in the store, until someone closes it on purpose.

---@class pix.OpenSession
---@field session string
---@field short_id string
---@field pid integer
---@field name? string
---@field cwd string
---@field pi_args string[]
---@field window? string
---@field tmux_session? string
---@field opened_at string

--- A name that tmux made up is only that of the running program.
local PLACE = "#{session_name}:#{?automatic-rename,,#{window_name}}"

--- Changes only this process's own entry.
---@param session pix.Session
---@param change fun(open: pix.OpenSession): pix.OpenSession?
local function update(session, change)
  pix.store.update(session.id, function(open)
    if open and open.pid == session.pid then
      return change(open)
    end
    return open
  end)
end

---@param session pix.Session
local function note_place(session)
  local pane = (session.terminal or {}).tmux_pane
  local ok, place = false, ""
  if pane then
    ok, place = pcall(pix.tmux.run, { "display-message", "-p", "-t", pane, PLACE })
  end
  local tmux_session, window = (ok and place or ""):match("^([^:]+):([^\n]*)")
  update(session, function(open)
    open.name = session.name
    if tmux_session then
      open.tmux_session, open.window = tmux_session, window ~= "" and window or nil
    end
    return open
  end)
end

--- When a person closes a window, tmux lives on without the pane. At a shutdown, either both are there or neither is.
---@param session pix.Session
---@return boolean
local function was_window_closed(session)
  local pane = (session.terminal or {}).tmux_pane
  if not pane then
    return false
  end
  local ok, panes = pcall(pix.tmux.run, { "list-panes", "-a", "-F", " #{pane_id} " })
  return ok and panes:find("%S") ~= nil and not (" " .. panes .. " "):find("%s%" .. pane .. "%s")
end

---@param session pix.Session
---@return boolean
local function is_kept(session)
  return session.mode == "tui" and session.file ~= nil and not os.getenv("PIX_TRANSIENT")
end

pix.on("session_start", function(event, ctx)
  local session = ctx.session --[[@as pix.Session]]
  if not is_kept(session) then
    return
  end
  pix.store.update(session.id, function(open)
    open = open or { session = session.id, opened_at = pix.now() }
    open.short_id, open.pid, open.cwd = session.short_id, session.pid, session.cwd
    open.name, open.pi_args = session.name, event.pi_args or open.pi_args
    return open
  end)
  note_place(session)
end)

pix.on("agent_settled", function(_, ctx)
  if is_kept(ctx.session) then
    note_place(ctx.session)
  end
end)

pix.on("session_shutdown", function(event, ctx)
  local session = ctx.session --[[@as pix.Session]]
  if not is_kept(session) or event.reason == "reload" or event.reason == "upgrade" then
    return
  end
  -- A window also closes when its Pi crashes.
  if not event.cause or event.cause == "signal" and was_window_closed(session) then
    update(session, function() end)
  else
    note_place(session)
  end
end)
