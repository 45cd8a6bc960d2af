-- Sessions in the background: starts them, and goes to them.

local params = require("lib.params")

pix.command({
  name = "spawn",
  group = "Control",
  description = "Start a session in the background, in a new window or without a terminal.",
  params = {
    { name = "name", help = "The session's name, and the window's" },
    { name = "harness", choices = params.harnesses(), help = "Its program, if not Pi" },
    { name = "cwd", help = "Its folder, instead of this one" },
    {
      name = "worktree",
      type = "boolean",
      help = "On a git branch and worktree of its own, for `pix merge`",
    },
    { name = "base", help = "Start the worktree from this branch, commit or delegate" },
    { name = "budget", type = "number", help = "The most dollars for it, its delegates and side calls" },
    params.window(),
    params.split(),
    { name = "pi_args", positional = true, many = true, help = "More arguments for the program, after --" },
  },
  run = function(args)
    if args.base and not args.worktree then
      pix.error({ kind = "usage", message = "--base needs --worktree" })
    end
    local session = args.worktree and require("delegate.plain_worktree")(args)
      or pix.sessions.spawn({
        harness = args.harness,
        name = args.name,
        cwd = args.cwd,
        args = args.pi_args,
        budget = args.budget,
        layer = args.window,
        split = args.split,
      })
    -- It is reachable a moment before it is idle. One that was given a prompt stays busy.
    local is_idle, settled = pcall(pix.sessions.wait, session, { timeout = 0.5 })
    return is_idle and settled or session
  end,
  render = function(session)
    local name = session.name and pix.ui.fit(session.name, 80) .. " " or ""
    local short_id = session.short_id
    local form = (session.terminal or {}).layer == "none"
        and "Started %s%s without a terminal. `pix attach %s` opens it in one."
      or "Started %s%s. `pix attach %s` goes there."
    return form:format(name, session.name and "(" .. short_id .. ")" or short_id, short_id)
  end,
})

---@param target string
---@return pix.Session
---@return pix.Terminal
local function find_window(target)
  local session = pix.sessions.get(target)
  local name = require("lib.status").name(session)
  if not session.live then
    local hint = ("`pix resume %s` opens it."):format(session.short_id)
    pix.error({ kind = "target", message = name .. " is closed", hint = hint })
  elseif not require("lib.status").layer(session) then
    local hint = "pix can go to sessions in: "
      .. table.concat(pix.window.layers(), ", "):gsub(", none$", "")
      .. "."
    pix.error({ message = name .. " runs in a terminal that no window layer knows", hint = hint })
  end
  return session, session.terminal
end

--- A session that hangs must not hold up the way to it.
---@param session pix.Session
local function mark_seen(session)
  if session.unseen then
    pcall(pix.request, session, { type = "mark_seen" }, { timeout = 0.5 })
  end
end

pix.command({
  name = "attach",
  group = "Control",
  description = "Go to a session: to its window, or here if it is closed or has no terminal.\n"
    .. "It does the jobs of `focus` and `resume`. `restore` reopens all that a crash has closed.",
  params = {
    params.target({ closed = true }),
    { name = "timeout", type = "duration", help = "Stop waiting for it to be idle after this long" },
  },
  run = function(args, ctx)
    if ctx.terminal and not ctx.json and not pix.sessions.get(args.target).live then
      local opening = pix.call("resume", { target = args.target })
      pix.become(opening.argv, { cwd = opening.cwd })
    end
    local session, terminal = find_window(args.target)
    local argv = terminal.layer ~= "none" and pix.window.attach_command(terminal)
    -- A caller such as the board may have a terminal, although the result does not go there.
    if (argv or terminal.layer == "none") and not ctx.terminal and ctx.via ~= "call" then
      if argv and pix.window.focus(terminal) then
        mark_seen(session)
        return session
      end
      local hint = ("Run `pix attach %s` in one."):format(session.short_id)
      pix.error({ message = "attaching to this session needs a terminal", hint = hint })
    elseif terminal.layer == "none" then
      pix.sessions.become(session)
    elseif argv then
      mark_seen(session)
      pix.become(argv)
    elseif pix.window.focus(terminal) then
      mark_seen(session)
    end
    return session
  end,
  render = function() end,
})

pix.command({
  name = "focus",
  group = "Control",
  description = "Show a session's window in the terminal that it belongs to. It needs no terminal itself.\n"
    .. "It is `attach` for a hotkey: it never takes this terminal, and opens no closed session as `resume` does.",
  params = { params.target() },
  run = function(args)
    local session, terminal = find_window(args.target)
    local status = require("lib.status")
    if terminal.layer == "none" then
      local hint = ("`pix attach %s` opens it in this one."):format(session.short_id)
      pix.error({ message = status.name(session) .. " runs without a terminal", hint = hint })
    elseif not pix.window.focus(terminal) then
      local hint = ("`pix attach %s` attaches this one."):format(session.short_id)
      pix.error({
        message = ("no terminal is attached to its %s server"):format(status.layer(session)),
        hint = hint,
      })
    end
    mark_seen(session)
    return session
  end,
  render = function() end,
})

require("background.stop")
