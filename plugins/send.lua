-- Sends messages, to one session or to many.

local outcomes = require("lib.outcomes")
local params = require("lib.params")

---@type pix.Param[]
local MESSAGE_PARAMS = {
  {
    name = "text",
    positional = true,
    required = true,
    stdin = true,
    help = "The message; - or none reads stdin, and a - after it adds stdin",
  },
  {
    name = "mode",
    choices = { "steer", "follow_up", "now" },
    help = "steer joins the current run (default); follow_up waits for a run of its own (default with --wait); "
      .. "now aborts the current run first",
  },
  { name = "wait", type = "boolean", help = "Wait for the final answer and print it" },
  { name = "timeout", type = "duration", help = "Stop waiting after this long; the message stays" },
  { name = "expires", type = "duration", help = "Drop the message if it is still queued after this long" },
  { name = "anonymous", type = "boolean", help = "Do not say which session it is from" },
}

---@param first pix.Param
---@param ... pix.Param
---@return pix.Param[]
local function around_message_params(first, ...)
  local all = { first, table.unpack(MESSAGE_PARAMS) }
  return table.move({ ... }, 1, select("#", ...), #all + 1, all)
end

---@param args table<string, any>
---@return pix.SendOptions
local function options_of(args)
  if args.timeout and not args.wait then
    pix.error({ kind = "usage", message = "--timeout needs --wait" })
  elseif args.queue and args.wake then
    pix.error({ kind = "usage", message = "--queue and --wake do not go together" })
  elseif args.expires == 0 then
    pix.error({ kind = "usage", message = "--expires must be more than 0" })
  end
  local options = {}
  for _, name in ipairs({ "mode", "wait", "timeout", "expires", "anonymous", "queue", "wake", "id" }) do
    options[name] = args[name]
  end
  return options
end

pix.command({
  name = "send",
  group = "Message",
  description = "Send a message to a session.",
  params = around_message_params(
    params.target(),
    {
      name = "queue",
      type = "boolean",
      help = "If the session is closed, keep the message for its next start",
    },
    { name = "wake", type = "boolean", help = "If the session is closed, resume it in the background" },
    { name = "id", help = "The message's id. Sending it again under that id does nothing" }
  ),
  run = function(args)
    local message = pix.send(args.target, args.text, options_of(args))
    if args.queue and message.state == "queued" and not require("lib.running_session")(message.session) then
      pix.ui.notify("The session is closed, so the message waits for its next start.")
    end
    return message
  end,
  render = function(message, ctx)
    if message.state == "answered" then
      return require("lib.answers").render(message.answer or "", message.stop_reason, ctx)
    elseif message.state == "failed" or message.state == "aborted" then
      return ("Message %s was sent before, and ended %s: %s"):format(
        message.id,
        message.state,
        message.reason
      )
    end
    return ("Sent message %s."):format(message.id)
  end,
})

---@class pix.Sent: pix.Outcome
---@field message? pix.Message

---@param sent pix.Sent[]
---@return string
local function render_outcomes(sent)
  local blocks, has_answers = {}, false
  for i, outcome in ipairs(sent) do
    local head = pix.ui.style(require("lib.status").name(outcome), "bold")
    local answer = outcome.message and outcome.message.answer
    has_answers = has_answers or answer ~= nil
    if outcome.error then
      blocks[i] = ("%s: %s"):format(head, pix.ui.style(outcome.error, "red"))
    elseif answer then
      blocks[i] = ("%s:\n%s"):format(
        head,
        pix.ui.printable(require("lib.answers").marked(answer, outcome.message.stop_reason))
      )
    else
      blocks[i] = ("%s: sent message %s"):format(head, outcome.message.id)
    end
  end
  return table.concat(blocks, has_answers and "\n\n" or "\n")
end

pix.command({
  name = "broadcast",
  group = "Message",
  description = "Send a message to every other running session, and report on each. "
    .. "Print runs and subagents are skipped.",
  params = around_message_params({ name = "cwd", help = "Only sessions in this folder or below it" }),
  run = function(args, ctx)
    local options, sends = options_of(args), {}
    if not args.text:find("%S") then
      pix.error({ kind = "usage", message = "the message is empty" })
    end
    for i, session in ipairs(require("lib.audience")(ctx.session, args.cwd)) do
      sends[i] = function()
        local outcome = outcomes.of(session)
        outcome.message = outcomes.attempt(outcome, pix.send, session, args.text, options)
        return outcome
      end
    end
    if #sends == 0 then
      local message = args.cwd and "no other session runs in that folder" or "no other session is running"
      pix.error({ kind = "target", message = message, data = pix.array() })
    end
    local sent = pix.all(sends)
    local failures = outcomes.failures(sent)
    if failures == 0 then
      return sent
    end
    local message = ("it failed for %d of %d sessions"):format(failures, #sends)
    if ctx.via ~= "cli" then
      message = message .. "\n" .. render_outcomes(sent)
    elseif not ctx.json then
      print(render_outcomes(sent))
    end
    pix.error({ message = message, data = sent })
  end,
  render = render_outcomes,
})
