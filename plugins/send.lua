-- Sends messages, and deals with them afterwards.

---@param message pix.Message
---@return string?
local function render(message)
  if message.state == "answered" then
    return message.answer
  elseif message.state == "cancelled" then
    return ("Withdrew message %s."):format(message.id)
  end
  return ("Sent message %s."):format(message.id)
end

pix.command({
  name = "send",
  description = "Send a message to a session.",
  params = {
    { name = "target", type = "session", positional = true, required = true, help = "The session" },
    {
      name = "text",
      positional = true,
      required = true,
      stdin = true,
      help = "The message; - or none reads stdin",
    },
    {
      name = "mode",
      choices = { "steer", "follow_up", "now" },
      help = "steer joins the current run (default); follow_up waits for a run of its own (default with --wait); "
        .. "now aborts the current run first",
    },
    { name = "wait", type = "boolean", help = "Wait for the final answer and print it" },
    { name = "timeout", type = "duration", help = "Stop waiting after this long; the message stays" },
    { name = "anonymous", type = "boolean", help = "Do not say which session it is from" },
  },
  run = function(args)
    if args.timeout and not args.wait then
      pix.error({ kind = "usage", message = "--timeout needs --wait" })
    end
    return pix.send(args.target, args.text, {
      mode = args.mode,
      wait = args.wait,
      timeout = args.timeout,
      anonymous = args.anonymous,
    })
  end,
  render = render,
})

pix.command({
  name = "mail",
  description = "Collect a sent message's answer, or withdraw the message.",
  params = {
    { name = "action", positional = true, required = true, choices = { "wait", "cancel" } },
    { name = "id", positional = true, required = true, help = "The message" },
    { name = "timeout", type = "duration", help = "Stop waiting after this long" },
  },
  run = function(args)
    if args.action == "cancel" then
      return pix.mail.cancel(args.id)
    end
    return pix.mail.wait(args.id, { timeout = args.timeout })
  end,
  render = render,
})
