-- Has a model say what a session has done.

local params = require("lib.params")

---@param args table<string, any>
---@param request string
---@return table
local function ask(args, request)
  local session = pix.sessions.get(args.target)
  pix.harnesses.require(session, "side_calls")
  local options = { timeout = args.timeout, copy_if_closed = true }
  local ok, reply = pcall(pix.request, session, { type = request }, options)
  if not ok and reply.kind == "timeout" then
    reply.message = "the model did not answer in time, and the request was cancelled"
  elseif ok and not session.live then
    reply.reason = "the session is closed"
  end
  return ok and reply or error(reply, 0)
end

pix.command({
  name = "summary",
  group = "See",
  description = "Have a model sum up what a session did since its last prompt.\n"
    .. "`last` prints its own answer and costs nothing, `recap` is this with --short, and `btw` asks your own question.",
  details = [[
Without a replay, the model in [summary] of config.toml writes it. A closed session stays closed and unchanged:
a copy of it answers, whose cost counts in budgets and not in `pix stats`.]],
  params = {
    params.target({ closed = true }),
    { name = "short", type = "boolean", help = "Two lines on where it stands, which the board then shows" },
    { name = "timeout", type = "duration", help = "Give up after this long" },
  },
  run = function(args)
    if args.short then
      return ask(args, "recap.write")
    end
    local reply = ask(args, "get_summary")
    return {
      text = reply.summary,
      model = reply.provider and reply.provider .. "/" .. reply.model or reply.model,
      replayed = reply.replayed or false,
      reason = reply.reason,
      tokens = reply.tokens,
      cost = reply.cost,
      stop_reason = reply.stop_reason,
    }
  end,
  render = function(result, ctx)
    -- The session-control extension gives no account.
    return result.tokens and require("lib.side_calls").render(result.text, result, ctx)
      or pix.ui.printable(result.text)
  end,
})
