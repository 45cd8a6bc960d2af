-- A delegate's host gives it its role, and keeps a fork on its parent's cache.

local records = require("delegate.records")

local INHERIT_SECONDS = 60

---@param own pix.DelegationRecord
return function(own)
  local id, role = own.id, own.details.role
  if not own.fork then
    pix.on("before_agent_start", function()
      return { system = role }
    end)
    return
  end

  pix.on("before_agent_start", function(_, ctx)
    local record = records.get(id)
    if record and record.details.inherited_by ~= ctx.session.pid then
      require("delegate.fork").inherit(record, ctx.session)
    end
  end, { timeout = INHERIT_SECONDS })

  pix.handle("delegate.fork_ended", function(request)
    require("delegate.fork").note_end(id, request.reason)
  end)
end
