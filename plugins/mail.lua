-- Lists messages, collects their answers, and withdraws them.

local REASON_COLUMNS = 100
local STATE_STYLES =
  { queued = "yellow", answered = "green", failed = "red", aborted = "red", cancelled = "dim" }

--- A delegate's result is sent in nobody's name, but its id has the delegation's.
---@param message pix.Message
---@return string?
local function delegate_of(message)
  local id = message.id:match("^result%-(%x+%-%x+%-%x+%-%x+%-%x+)")
  return id and (pix.delegations.get({ id = id }) or {}).name
end

---@param messages pix.Message[]
---@return string
local function draw(messages)
  local names = {}
  for _, session in ipairs(pix.sessions.list({ all = true })) do
    names[session.id] = session.name or session.short_id
  end
  local rows = {}
  for i, message in ipairs(messages) do
    rows[i] = {
      id = { text = message.id, style = "dim" },
      state = { text = message.state, style = STATE_STYLES[message.state] },
      to = names[message.session] or message.session:sub(-8),
      from = names[message.from] or message.from and message.from:sub(-8) or delegate_of(message),
      age = pix.ui.age(message.created_at),
      text = message.title,
      reason = message.reason and pix.ui.fit(message.reason, REASON_COLUMNS),
    }
  end
  return pix.ui.table(rows, {
    "id",
    "state",
    { key = "to", shrink = true },
    { key = "from", shrink = true },
    { key = "age", right = true },
    { key = "text", shrink = true },
    { key = "reason", shrink = true },
  })
end

pix.command({
  name = "mail",
  group = "Message",
  description = [[List messages, collect an answer, or withdraw a message.

  mail [list] [TARGET]  The unfinished messages and the latest 20, of all sessions or of one
  mail wait ID          Print its answer, once there is one
  mail cancel ID        Withdraw it, if it is still queued]],
  params = {
    {
      name = "action",
      positional = true,
      help = "list, wait, cancel, or a session",
      complete = function()
        local words = { "list", "wait", "cancel" }
        for _, session in ipairs(pix.sessions.list({ live = true })) do
          words[#words + 1] = session.name or session.short_id
        end
        return words
      end,
    },
    {
      name = "id",
      positional = true,
      help = "The message",
      complete = function()
        local ids = {}
        for i, message in ipairs(pix.mail.list()) do
          ids[i] = message.id
        end
        return ids
      end,
    },
    { name = "all", type = "boolean", help = "List all finished messages too" },
    { name = "timeout", type = "duration", help = "Stop waiting after this long" },
  },
  run = function(args)
    if args.action == "list" then
      return pix.mail.list(args.id, { all = args.all })
    end
    local needs_id = args.action == "wait" or args.action == "cancel"
    if needs_id and not args.id then
      pix.error({ kind = "usage", message = "ID is required", hint = "`pix mail` lists the messages." })
    elseif args.id and not needs_id then
      pix.error({ kind = "usage", message = "only `wait` and `cancel` take an ID" })
    elseif args.action == "cancel" then
      return pix.mail.cancel(args.id)
    elseif args.action == "wait" then
      return pix.mail.wait(args.id, { timeout = args.timeout })
    end
    return pix.mail.list(args.action, { all = args.all })
  end,
  render = function(value, ctx)
    if value.id then
      return value.answer and require("lib.answers").render(value.answer, value.stop_reason, ctx)
        or ("Withdrew message %s."):format(value.id)
    end
    return #value > 0 and draw(value) or pix.ui.notify("There are no messages.")
  end,
})
