-- What the commands that make side calls share.

local side_calls = {}

---@param call { replayed: boolean, reason?: string, tokens?: pix.Tokens }
---@return string
function side_calls.account(call)
  local parts =
    { not call.replayed and ("Not replayed: %s."):format(pix.ui.fit(call.reason or "", 300)) or nil }
  if call.tokens then
    local cached = call.tokens.cache_read
    local input = call.tokens.input + cached + call.tokens.cache_write
    parts[#parts + 1] = ("%d of %d input tokens came from the cache."):format(cached, input)
  end
  return table.concat(parts, " ")
end

--- A shell keeps the account out of the output, and a model is spared it.
---@param text string
---@param call { replayed: boolean, reason?: string, tokens?: pix.Tokens, stop_reason?: string }
---@param ctx pix.Context
---@return string
function side_calls.render(text, call, ctx)
  if ctx.via == "cli" then
    pix.ui.notify(side_calls.account(call))
  end
  local shown = require("lib.answers").render(text, call.stop_reason, ctx)
  return ctx.via == "slash" and ("%s\n\n%s"):format(shown, side_calls.account(call)) or shown
end

--- Has a session make a side call. A copy stands in for one that is closed.
---@param args { target: string, timeout?: number }
---@param request string
---@return table
function side_calls.request(args, request)
  local session = pix.sessions.get(args.target)
  pix.harnesses.require(session, "side_calls")
  local options = { timeout = args.timeout, copy_if_closed = true }
  local ok, reply = pcall(pix.request, session, { type = request }, options)
  if not ok and reply.kind == "timeout" and not reply.data then
    reply.message = "the model did not answer in time, and the request was cancelled"
  elseif ok and not session.live then
    reply.reason = "the session is closed"
  end
  return ok and reply or error(reply, 0)
end

return side_calls
