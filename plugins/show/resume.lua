-- Opens a closed session again, in the caller's terminal.

local params = require("lib.params")
local status = require("lib.status")

pix.command({
  name = "resume",
  group = "Control",
  description = "Open a closed session in its own harness, in its folder.\n"
    .. "It is `attach` for a closed session, with more flags. `restore` reopens all that a crash has closed.",
  params = {
    params.target({ closed = true }),
    {
      name = "pi_args",
      positional = true,
      many = true,
      help = "More arguments for Pi or the other harness, after --",
    },
  },
  run = function(args, ctx)
    local session = pix.sessions.get(args.target)
    local name = status.name(session)
    if session.live then
      local pane = session.terminal and session.terminal.tmux_pane
      local where = (session.pid and " as pid " .. session.pid or "")
        .. (pane and ", in tmux pane " .. pane or "")
        .. (session.cwd and ", in " .. pix.ui.style(session.cwd) or "")
      local hint = status.layer(session) and ("`pix attach %s` goes there."):format(session.short_id)
      pix.error({ message = name .. " is already running" .. where, hint = hint, data = session })
    end
    local resumes_anywhere = pix.harnesses.get(session.harness).resumes_anywhere
    -- Such a session can go on in the repository, once its worktree has been removed.
    if resumes_anywhere and session.cwd and not pix.fs.exists(session.cwd) then
      session.cwd = pix.sessions.list({ session = session.id })[1].project
    end
    if not session.cwd or session.cwd == "" or not pix.fs.exists(session.cwd) then
      pix.error({
        message = ("the folder of %s is gone: %s"):format(name, pix.ui.style(session.cwd or "unknown")),
        hint = "To go on in another one, run there: "
          .. (
            pix.harnesses.get(session.harness).can.fork
              and session.harness .. " --fork " .. require("lib.shell").quote(pix.ui.style(session.file))
            or ("pix delegate --from %s TASK"):format(session.short_id)
          ),
      })
    end
    local argv = pix.sessions.resume_command(session)
    table.move(args.pi_args, 1, #args.pi_args, #argv + 1, argv)
    if ctx.via == "cli" and not ctx.json then
      pix.become(argv, { cwd = session.cwd })
    end
    return { argv = argv, cwd = session.cwd }
  end,
})
