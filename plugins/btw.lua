-- Side questions, which neither interrupt a session nor enter its context.

local params = require("lib.params")
local side_calls = require("lib.side_calls")

local MOST_EXCHANGES = 10
local FORGET_AFTER_SECONDS = 3600
local FRAME = "This is a side question. Your work goes on apart from it, and will not see it. "
  .. "Answer from what you know so far, directly and briefly. No tool can be run.\n\n"

--- Each asker has a thread of their own with each session. People count as one asker.
---@param session pix.Session
---@param ctx pix.Context
---@return string
local function thread_key(session, ctx)
  local asker = ctx.session and ctx.via ~= "slash" and ctx.session.id or "person"
  return ("%s/%s"):format(session.id, asker)
end

local function forget_old_threads()
  for key, thread in pairs(pix.store.list()) do
    if os.time() - thread.at > FORGET_AFTER_SECONDS then
      pix.store.delete(key)
    end
  end
end

pix.command({
  name = "btw",
  group = "Message",
  description = "Ask a session a side question. It is not interrupted, and does not remember it.\n"
    .. "`send` joins its conversation. `summary` and `recap` ask a fixed question, and `last` asks nothing.",
  params = {
    params.target(),
    {
      name = "question",
      positional = true,
      required = true,
      stdin = true,
      help = "The question; - or none reads stdin",
    },
    { name = "new", type = "boolean", help = "Forget your earlier questions to it" },
    { name = "timeout", type = "duration", help = "Give up after this long" },
  },
  slash = ".",
  run = function(args, ctx)
    if not args.question:find("%S") then
      pix.error({ kind = "usage", message = "the question is empty" })
    end
    local session = pix.sessions.get(args.target)
    local key, prompt = thread_key(session, ctx), FRAME .. args.question
    forget_old_threads()
    local before = not args.new and (pix.store.get(key) or {}).exchanges or pix.array()
    local call = pix.replay.ask(session, prompt, { exchanges = before, timeout = args.timeout })
    if not call.text:find("%S") then
      call.text = call.stop_reason == "toolUse" and "(It would need a tool to answer that.)"
        or "(It gave no answer.)"
    end
    before[#before + 1] = { question = prompt, answer = call.text }
    if #before > MOST_EXCHANGES then
      table.remove(before, 1)
    end
    -- An exchange too large to keep is still answered.
    pcall(pix.store.set, key, { at = os.time(), exchanges = before })
    return call
  end,
  render = function(call, ctx)
    return side_calls.render(call.text, call, ctx)
  end,
})
