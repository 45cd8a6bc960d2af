-- Sessions in tmux windows: starts them, goes to them, and ends them.

local params = require("lib.params")

pix.command({
  name = "spawn",
  group = "Control",
  description = "Start Pi in a tmux window in the background.",
  params = {
    { name = "name", help = "The session's name, and the window's" },
    { name = "cwd", help = "Its folder, instead of this one" },
    { name = "pi_args", positional = true, many = true, help = "More arguments for Pi, after --" },
  },
  run = function(args)
    local session = pix.sessions.spawn({ name = args.name, cwd = args.cwd, args = args.pi_args })
    -- It is reachable a moment before it is idle. One that was given a prompt stays busy.
    local is_idle, settled = pcall(pix.sessions.wait, session, { timeout = 0.5 })
    return is_idle and settled or session
  end,
  render = function(session)
    local name = session.name and pix.ui.fit(session.name, 80) .. " " or ""
    return ("Started %s%s. `pix attach %s` goes there."):format(
      name,
      session.name and "(" .. session.short_id .. ")" or session.short_id,
      session.short_id
    )
  end,
})

--- Makes its pane the current one of its window and tmux session.
---@param target string
---@param refuses? fun(session: pix.Session) Raises before anything has changed.
---@return pix.Session
---@return pix.Terminal
local function select_pane(target, refuses)
  local session = pix.sessions.get(target)
  local name, terminal = require("lib.status").name(session), session.terminal or {}
  if not session.live then
    local hint = ("`pix resume %s` opens it."):format(session.short_id)
    pix.error({ kind = "target", message = name .. " is closed", hint = hint })
  elseif not terminal.tmux_pane then
    pix.error(name .. " does not run in tmux")
  elseif refuses then
    refuses(session)
  end
  for _, command in ipairs({ "select-window", "select-pane" }) do
    pix.tmux.run({ command, "-t", terminal.tmux_pane }, { socket = terminal.tmux_socket })
  end
  return session, terminal
end

--- A session that hangs must not hold up the way to it.
---@param session pix.Session
local function mark_seen(session)
  if session.unseen then
    pcall(pix.request, session, { type = "mark_seen" }, { timeout = 0.5 })
  end
end

---@param session pix.Session
---@param terminal pix.Terminal
---@return boolean has_client
local function switch_client(session, terminal)
  local on_server = { socket = terminal.tmux_socket }
  if pix.tmux.run({ "list-clients" }, on_server) == "" then
    return false
  end
  pix.tmux.run({ "switch-client", "-t", terminal.tmux_pane }, on_server)
  mark_seen(session)
  return true
end

pix.command({
  name = "attach",
  group = "Control",
  description = "Go to a session's tmux pane, in this terminal.",
  params = { params.target() },
  run = function(args, ctx)
    local session, terminal = select_pane(args.target, function(found)
      if pix.tmux.socket() ~= found.terminal.tmux_socket and not ctx.terminal then
        local hint = ("Run `pix attach %s` in one."):format(found.short_id)
        pix.error({ message = "attaching to tmux needs a terminal", hint = hint })
      end
    end)
    if pix.tmux.socket() ~= terminal.tmux_socket then
      mark_seen(session)
      -- With TMUX set, tmux refuses to run inside another server.
      pix.become({
        "env",
        "-u",
        "TMUX",
        "tmux",
        "-S",
        terminal.tmux_socket,
        "attach-session",
        "-t",
        terminal.tmux_pane,
      })
    end
    switch_client(session, terminal)
    return session
  end,
  render = function() end,
})

pix.command({
  name = "focus",
  group = "Control",
  description = "Show a session's pane in the terminal that is attached to its tmux. It needs no terminal itself.",
  params = { params.target() },
  run = function(args)
    local session, terminal = select_pane(args.target)
    if not switch_client(session, terminal) then
      local hint = ("`pix attach %s` attaches this one."):format(session.short_id)
      pix.error({ message = "no terminal is attached to its tmux server", hint = hint })
    end
    return session
  end,
  render = function() end,
})

pix.command({
  name = "stop",
  group = "Control",
  description = "End a session's Pi. Its run is aborted, and its queued mail waits for the next start.",
  params = { params.target() },
  run = function(args)
    return pix.sessions.stop(pix.sessions.get(args.target))
  end,
  render = function(session)
    return ("Stopped %s."):format(require("lib.status").name(session))
  end,
})
