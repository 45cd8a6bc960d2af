-- Has a model say what a session has done.

local params = require("lib.params")
local side_calls = require("lib.side_calls")

pix.command({
  name = "summary",
  group = "See",
  description = "Have a model sum up what a session did since its last prompt.\n"
    .. "`last` prints its own answer for free, `recap` is this with --short, and `btw` asks your own question.",
  params = {
    params.target({ closed = true }),
    { name = "short", type = "boolean", help = "Two lines on where it stands, for the board if it runs" },
    { name = "timeout", type = "duration", help = "Give up after this long" },
  },
  run = function(args)
    if args.short then
      return side_calls.request(args, "recap.write")
    end
    local reply = side_calls.request(args, "get_summary")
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
    return result.tokens and side_calls.render(result.text, result, ctx) or pix.ui.printable(result.text)
  end,
})
