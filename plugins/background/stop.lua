-- Ends sessions.

local params = require("lib.params")

---@class pix.Stopping
---@field id string The session's.
---@field name string
---@field carry_out fun(): table

--- Raises for a target that names nothing to stop.
---@param target string
---@param closes boolean?
---@return pix.Stopping
local function plan(target, closes)
  ---@type boolean, any
  local is_session, session = pcall(pix.sessions.get, target)
  ---@type boolean, any
  local is_delegate, delegation = pcall(pix.delegations.get, is_session and session.id or target)
  -- One that is queued, or waits for its provider, has no session to end and would begin later.
  local would_go_on = is_delegate and delegation.state == "running" and not (is_session and session.live)
  if is_delegate and (closes or would_go_on) then
    local function close()
      return pix.call("delegation_close", { id = delegation.id })
    end
    return { id = delegation.session, name = delegation.name, carry_out = close }
  elseif is_delegate and not is_session then
    pix.error({ kind = "target", message = delegation.name .. " has ended without a session" })
  elseif not is_session then
    error(session, 0)
  end
  local function stop()
    return pix.sessions.stop(session)
  end
  return {
    id = session.id .. (session.pid or ""),
    name = require("lib.status").name(session),
    carry_out = stop,
  }
end

---@param stopped table[] Sessions and delegations.
---@return string
local function describe(stopped)
  local lines = {}
  for i, one in ipairs(stopped) do
    lines[i] = one.phase and require("delegate.texts").closed(one)
      or ("Stopped %s."):format(require("lib.status").name(one))
  end
  return table.concat(lines, "\n")
end

pix.command({
  name = "stop",
  group = "Control",
  description = "End sessions. Their runs are aborted, and their queued mail waits for the next start.\n"
    .. "`abort` ends only a run. --close also ends a delegation and keeps its work, which `discard` throws away.",
  params = {
    params.target({ many = true, help = "The sessions" }),
    { name = "close", type = "boolean", help = "Close delegates for good, as `delegation_close` does" },
  },
  run = function(args, ctx)
    -- All are found first, so that a mistyped name stops nothing. The caller goes last, or it would cut this short.
    local steps, is_planned, own = {}, {}, nil
    for _, target in ipairs(args.target) do
      local step = plan(target, args.close)
      if ctx.session and step.id:find(ctx.session.id, 1, true) == 1 then
        own = own or step
      elseif not is_planned[step.id] then
        steps[#steps + 1], is_planned[step.id] = step, true
      end
    end
    steps[#steps + 1] = own
    if #args.target == 1 then
      return steps[1].carry_out()
    end
    local stopped, failures = pix.array(), {}
    for _, step in ipairs(steps) do
      ---@type boolean, any
      local ok, result = pcall(step.carry_out)
      table.insert(ok and stopped or failures, ok and result or ("%s: %s"):format(step.name, result.message))
    end
    if failures[1] then
      local done = stopped[1] and "\n" .. describe(stopped) or ""
      pix.error({ message = table.concat(failures, "\n") .. done, data = stopped })
    end
    return stopped
  end,
  render = function(value)
    return describe(value.id and { value } or value)
  end,
})
