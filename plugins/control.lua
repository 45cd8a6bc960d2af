-- Looks into a running session, aborts its run, rewinds it, and waits for it.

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
    .. "It asks no model. `summary` has one sum up the work, `btw` asks a question, and `show` prints the conversation.",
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

--- A delegate has settled once its check and its retries are over. It may exit by itself then.
---@param delegation pix.Delegation
---@param timeout number?
---@return pix.Session
local function wait_for_delegate(delegation, timeout)
  local options = { timeout = timeout }
  while true do
    pix.delegations.wait(delegation, options)
    ---@type boolean, any
    local ok, result = pcall(pix.sessions.wait, { id = delegation.session }, options)
    local latest = pix.delegations.get(delegation)
    local has_closed = not ok and (result.kind == "target" or result.kind == "failed")
    if not ok and not (has_closed and latest and latest.result) then
      error(result, 0)
    elseif not latest or latest.ended_at then
      return ok and result or pix.sessions.get(delegation.session)
    end
  end
end

--- Raises at once for a target that names nothing.
---@param target string
---@param timeout number?
---@return fun(): pix.Session
local function wait_for(target, timeout)
  ---@type boolean, any
  local is_session, session = pcall(pix.sessions.get, target)
  -- A delegate that is starting has no session yet.
  local is_delegate, delegation = pcall(pix.delegations.get, is_session and session.id or target)
  if is_delegate and delegation and delegation.agent ~= "" then
    return function()
      return wait_for_delegate(delegation, timeout)
    end
  elseif not is_session then
    error(session, 0)
  end
  return function()
    return pix.sessions.wait(session, { timeout = timeout })
  end
end

pix.command({
  name = "wait",
  group = "Message",
  description = "Wait until sessions have settled: no run, dialog or mail left, and for a delegate no check.",
  params = {
    params.target({ many = true, help = "The sessions" }),
    { name = "any", type = "boolean", help = "Return when the first one has" },
    { name = "timeout", type = "duration", help = "Give up after this long" },
  },
  run = function(args)
    local waits = {}
    for i, target in ipairs(args.target) do
      waits[i] = wait_for(target, args.timeout)
    end
    return args.any and { (pix.race(waits)) } or pix.all(waits)
  end,
  render = function(sessions)
    local rows = {}
    for i, session in ipairs(sessions) do
      local is_read, delegation = pcall(pix.delegations.of_session, session.id)
      rows[i] = { id = session.short_id, name = session.name }
      if is_read and delegation and delegation.agent ~= "" then
        rows[i].phase = require("lib.delegations").phase(delegation)
      end
    end
    local columns =
      { { key = "id", title = "" }, { key = "name", title = "" }, { key = "phase", title = "" } }
    return pix.ui.table(rows, columns)
  end,
})

local EACH_REQUEST_SECONDS = 30

---@param record { type: string }
---@param timeout? number
---@return table[]
local function request_all(record, timeout)
  local outcomes, requests = require("lib.outcomes"), {}
  for i, session in ipairs(pix.sessions.list({ live = true })) do
    requests[i] = function()
      local outcome, options = outcomes.of(session), { timeout = timeout or EACH_REQUEST_SECONDS }
      outcome.data = outcomes.attempt(outcome, pix.request, session, record, options)
      return outcome
    end
  end
  local answers = pix.array(pix.all(requests))
  if #answers > 0 and outcomes.failures(answers) == #answers then
    pix.error({ message = "it failed in every session: " .. answers[1].error, data = answers })
  end
  return answers
end

pix.command({
  name = "request",
  group = "Message",
  description = "Send a request to a session's socket, and print its data. Plugins answer with pix.handle.",
  params = {
    params.target({ unless = "all" }),
    {
      name = "record",
      positional = true,
      required = true,
      stdin = true,
      help = 'JSON such as {"type":"status"}',
    },
    { name = "all", type = "boolean", help = "Ask every running session, instead of a target" },
    { name = "timeout", type = "duration", help = "Give up after this long" },
  },
  run = function(args)
    local ok, record = pcall(pix.json.decode, args.record)
    if not ok or type(record) ~= "table" or type(record.type) ~= "string" then
      local why = ok and 'it needs a "type"' or record.message:gsub("^.-`: ", "")
      pix.error({
        kind = "usage",
        message = "bad request: " .. why,
        hint = [[For example: '{"type":"status"}']],
      })
    end
    if args.all then
      return request_all(record, args.timeout)
    end
    return pix.request(args.target, record, { timeout = args.timeout })
  end,
})
