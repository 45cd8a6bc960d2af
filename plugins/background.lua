-- Sessions in tmux windows: starts them, goes to them, and ends them.

---@type pix.Param
local TARGET = { name = "target", type = "session", positional = true, required = true, help = "The session" }

pix.command({
  name = "spawn",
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

pix.command({
  name = "attach",
  description = "Go to a session's tmux pane.",
  params = { TARGET },
  run = function(args, ctx)
    local session = pix.sessions.get(args.target)
    local name, terminal = pix.ui.fit(session.name or session.short_id, 80), session.terminal or {}
    local pane, on_server = terminal.tmux_pane, { socket = terminal.tmux_socket }
    if not session.live then
      local hint = ("`pix resume %s` opens it."):format(session.short_id)
      pix.error({ kind = "target", message = name .. " is closed", hint = hint })
    elseif not pane then
      pix.error(name .. " does not run in tmux")
    end
    local is_on_this_server = pix.tmux.socket() == terminal.tmux_socket
    if not is_on_this_server and not ctx.terminal then
      local hint = ("Run `pix attach %s` in one."):format(session.short_id)
      pix.error({ message = "attaching to tmux needs a terminal", hint = hint })
    end
    pix.tmux.run({ "select-window", "-t", pane }, on_server)
    pix.tmux.run({ "select-pane", "-t", pane }, on_server)
    if not is_on_this_server then
      -- With TMUX set, tmux refuses to run inside another server.
      pix.become({ "env", "-u", "TMUX", "tmux", "-S", terminal.tmux_socket, "attach-session", "-t", pane })
    elseif pix.tmux.run({ "list-clients" }, on_server) ~= "" then
      pix.tmux.run({ "switch-client", "-t", pane }, on_server)
    end
    return session
  end,
  render = function() end,
})

pix.command({
  name = "stop",
  description = "End a session's Pi. Its run is aborted, and its queued mail waits for the next start.",
  params = { TARGET },
  run = function(args)
    local session = pix.sessions.get(args.target)
    pix.sessions.stop(session)
    session.live, session.status, session.pid, session.terminal = false, "closed", nil, nil
    return session
  end,
  render = function(session)
    return ("Stopped %s."):format(pix.ui.fit(session.name or session.short_id, 80))
  end,
})
