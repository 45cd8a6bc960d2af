-- A delegate's host gives it its role, reports its result, and ends it.

local progress = require("delegate.progress")
local records = require("delegate.records")

--- Removing a large worktree takes a while. Pi does not wait for it.
local CLEAN_UP_SECONDS = 120
local INHERIT_SECONDS = 60

---@param id string
return function(id)
  local is_exiting = false

  ---@param session pix.Session
  local function move_on(session)
    local record = progress.observe(id)
    progress.tell_parent(record)
    local is_done = record and record.result and record.result.status == "done"
    -- Whoever resumes it later wants it open.
    if record and is_done and record.auto_exit and record.pid == session.pid and not is_exiting then
      is_exiting = true
      pcall(pix.sessions.stop, session, { if_unused = true })
    end
  end

  pix.on("before_agent_start", function(_, ctx)
    local record = records.get(id)
    if not (record and record.fork) then
      return record and { system = record.role }
    elseif record.inherited_by ~= ctx.session.pid then
      require("delegate.fork").inherit(record, ctx.session)
    end
  end, { timeout = INHERIT_SECONDS })

  pix.on("session_start", function(_, ctx)
    progress.note_start(ctx.session)
    move_on(ctx.session)
  end)

  pix.on("message", function(message, ctx)
    if message.answer or message.reason then
      move_on(ctx.session)
    end
  end)

  -- A resumed delegate may reply to a person and not to a message, so its runs are watched too.
  pix.on("status", function(session)
    if session.settled then
      move_on(session --[[@as pix.Session]])
    end
  end)

  pix.on("session_shutdown", function(event, ctx)
    if event.reason == "reload" then
      return
    end
    local record = progress.observe(id, ctx.session)
    progress.tell_parent(record)
    if record and record.worktree and record.result and record.result.status == "done" then
      require("delegate.manage").remove_worktree(record, true)
    end
  end, { timeout = CLEAN_UP_SECONDS })
end
