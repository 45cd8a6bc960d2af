-- How much a session matters, kept across restarts.

local params = require("lib.params")

---@param _ table
---@param ctx pix.Context
local function publish(_, ctx)
  pix.publish("priority", pix.store.get(ctx.session.id))
end

pix.on("session_start", publish)
pix.handle("priority.read", publish)

pix.command({
  name = "priority",
  group = "Control",
  description = "Show or set a session's priority, by which the board sorts. 0 is the most urgent.",
  params = {
    params.target({ closed = true }),
    {
      name = "level",
      positional = true,
      choices = { "0", "1", "2", "3", "none" },
      help = "The new priority",
    },
  },
  slash = ".",
  run = function(args)
    local session = pix.sessions.get(args.target)
    if args.level then
      pix.store.set(session.id, tonumber(args.level))
      if session.live and session.status ~= "unknown" then
        pix.request(session, { type = "priority.read" }, { timeout = 5 })
      end
    end
    return { session = session.id, priority = pix.store.get(session.id) or pix.null }
  end,
  render = function(result)
    return result.priority == pix.null and "No priority." or ("Priority %d."):format(result.priority)
  end,
})
