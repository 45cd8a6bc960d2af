-- The command `wait`.

local params = require("lib.params")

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
