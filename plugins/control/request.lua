-- The command `request`.

local params = require("lib.params")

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
