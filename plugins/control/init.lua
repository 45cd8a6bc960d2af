-- Looks into a session, aborts its run and rewinds it.

local params = require("lib.params")

local RECENT_MESSAGES = 20

---@param session pix.Session
---@return string? text
---@return string? at
local function last_answer(session)
  if session.live then
    local message = pix.request(session, { type = "get_message" }).message or {}
    local time = message.timestamp
    return message.content,
      time and ("%s.%03dZ"):format(os.date("!%Y-%m-%dT%H:%M:%S", time // 1000), time % 1000)
  end
  local last = {}
  -- The end of a long session is far quicker to read than all of it.
  for _, extent in ipairs({ { last = RECENT_MESSAGES }, {} }) do
    for said in pix.sessions.read(session, extent) do
      last = said.role == "assistant" and said.text ~= "" and said or last
    end
    if last.text then
      break
    end
  end
  return last.text, last.at
end

pix.command({
  name = "last",
  group = "See",
  description = "Print a session's last answer, also of a closed one.\n"
    .. "It asks no model. `summary` has one sum up the work, `btw` asks it a question, and `show` prints all.",
  params = { params.target({ closed = true }) },
  run = function(args)
    local session = pix.sessions.get(args.target)
    local text, at = last_answer(session)
    if not text then
      pix.error({ message = "the session has not answered anything yet", data = pix.null })
    end
    return { session = session.id, text = text, at = at }
  end,
  render = function(answer)
    return answer.text and pix.ui.printable(answer.text)
  end,
})

pix.command({
  name = "clear",
  group = "Control",
  description = "Rewind an idle session to its start. The old conversation stays in Pi's /tree.",
  params = {
    params.target(),
    { name = "summarize", type = "boolean", help = "Keep a summary of the conversation" },
  },
  run = function(args)
    local session = pix.sessions.get(args.target)
    local reply = pix.request(session, { type = "clear", summarize = args.summarize or false })
    return { session = session.id, cleared = not reply.alreadyAtRoot }
  end,
  render = function(result)
    return result.cleared and "Cleared the session." or "The session was already clear."
  end,
})

pix.command({
  name = "abort",
  group = "Control",
  description = "Stop a session's current run. Messages that wait are still delivered.\n"
    .. "The session stays open, unlike after `stop`. A dialog that the run waits in is cancelled.",
  params = { params.target() },
  run = function(args)
    local session = pix.sessions.get(args.target)
    pix.request(session, { type = "abort" })
    return { session = session.id, aborted = not session.settled }
  end,
  render = function(result)
    return result.aborted and "Told the session to stop." or "The session was idle."
  end,
})

require("control.request")
require("control.summary")
require("control.wait")
