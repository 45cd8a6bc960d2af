-- Has sessions run Pi's /reload, each once it is idle.

local FOREVER = "3650d"
local WAIT = "10m"
--- After an upgrade, a reload replaces the host, and the session is gone for a moment.
local RETURN_SECONDS = 5

local WORDS = {
  reloaded = "reloaded",
  pending = "busy, and reloads once it is idle",
  closed = "closed first",
  skipped = "skipped",
  failed = "failed",
}

---@class pix.Reload
---@field session string
---@field short_id string
---@field name? string
---@field outcome "reloaded"|"pending"|"closed"|"skipped"|"failed"
---@field reason? string

---@param reloads pix.Reload[]
---@return string
local function render(reloads)
  local rows = {}
  for i, reload in ipairs(reloads) do
    local outcome = WORDS[reload.outcome] .. (reload.reason and ": " .. reload.reason or "")
    rows[i] = { id = reload.short_id, name = reload.name, outcome = outcome }
  end
  return rows[1] and pix.ui.table(rows, { "id", "name", { key = "outcome", shrink = true } })
    or "No session is running."
end

--- Pi's reload clears the screen's notices, so the report waits in the store.
---@param session pix.Session
local function report_if_reloaded(session)
  local report = pix.store.get(session.id)
  if report and report.loaded_at ~= session.loaded_at then
    pix.store.delete(session.id)
    if report.pid == session.pid then
      pix.ui.notify(report.text)
    end
  end
end

pix.on("session_start", function(_, ctx)
  report_if_reloaded(ctx.session)
end)

local is_scheduled = false

pix.handle("schedule_reload", function(request, ctx)
  local session = ctx.session --[[@as pix.Session]]
  if type(request.report) == "string" then
    pix.store.set(session.id, { text = request.report, loaded_at = session.loaded_at, pid = session.pid })
  end
  pix.publish("reload_error", nil)
  if is_scheduled then
    return
  end
  is_scheduled = true
  pix.task(function()
    local ok, err = pcall(pix.request, session, { type = "reload" }, { timeout = FOREVER })
    is_scheduled = false
    if not ok then
      pix.publish("reload_error", err.message)
      return pix.ui.notify("cannot reload: " .. err.message, "error")
    end
    report_if_reloaded(pix.sessions.current() or session)
  end, { lasting = true })
end)

---@param session pix.Session
---@param report? string
local function schedule(session, report)
  pix.request(session, { type = "schedule_reload", report = report }, { timeout = 5 })
end

---@param session pix.Session As it was before.
---@param reload pix.Reload
local function await(session, reload)
  local next_event, is_there = pix.sessions.events(session), false
  while true do
    local ok, event = pcall(pix.timeout, is_there and FOREVER or RETURN_SECONDS, next_event)
    if not ok then
      reload.outcome = "closed"
      return
    end
    local now = event.session
    if now.pid == session.pid and now.loaded_at ~= session.loaded_at then
      reload.outcome = "reloaded"
      return
    elseif now.pid == session.pid and now.fields.reload_error then
      pix.error(now.fields.reload_error)
    end
    is_there = event.type ~= "end"
  end
end

---@param session pix.Session
---@param reload pix.Reload
---@param timeout pix.Duration
local function reload_one(session, reload, timeout)
  if session.status == "unknown" or session.mode == "print" or session.mode == "json" then
    reload.outcome = "skipped"
    reload.reason = session.status == "unknown" and "it runs without pix" or "it ends by itself"
    return
  end
  local ok, err = pcall(schedule, session)
  if ok then
    ok, err = pcall(pix.timeout, timeout, function()
      await(session, reload)
    end)
    ok = ok or err.kind == "timeout"
  end
  if not ok then
    reload.outcome, reload.reason = "failed", err.message
  end
end

---@param sessions pix.Session[]
---@param timeout pix.Duration
---@param ctx pix.Context
---@return pix.Reload[]
local function reload_all(sessions, timeout, ctx)
  local reloads, others, done = pix.array(), {}, 0
  ---@type pix.Reload?
  local own
  for i, session in ipairs(sessions) do
    reloads[i] =
      { session = session.id, short_id = session.short_id, name = session.name, outcome = "pending" }
    if ctx.session and ctx.session.id == session.id and ctx.session.pid == session.pid then
      own = reloads[i]
    else
      others[#others + 1] = function()
        reload_one(session, reloads[i], timeout)
        done = done + 1
        pix.ui.progress(done < #others and "Waiting for busy sessions" or nil, done, #others)
      end
    end
  end
  pix.all(others)
  -- The caller may be part of its run, so its reload cannot be waited for.
  if own then
    own.outcome = "reloaded"
    schedule(ctx.session, render(reloads))
    own.outcome = "pending"
  end
  for _, reload in ipairs(reloads) do
    if reload.outcome == "failed" and ctx.via ~= "slash" then
      pix.error({ message = "not every session reloaded\n" .. render(reloads), data = reloads })
    end
  end
  return reloads
end

pix.command({
  name = "reload",
  description = "Have sessions reload their extensions, each once it is idle.",
  params = {
    {
      name = "target",
      type = "session",
      positional = true,
      required = true,
      many = true,
      unless = "all",
      help = "The sessions",
    },
    { name = "all", type = "boolean", help = "Every running session" },
    {
      name = "timeout",
      type = "duration",
      default = WAIT,
      help = "Stop waiting after this long; busy ones still reload later",
    },
  },
  run = function(args, ctx)
    local sessions = args.all and pix.sessions.list({ live = true }) or {}
    for i, target in ipairs(args.target or {}) do
      sessions[i] = pix.sessions.get(target)
      if not sessions[i].live then
        pix.error({ kind = "target", message = require("lib.status").label(sessions[i]) .. " is closed" })
      end
    end
    return reload_all(sessions, args.timeout, ctx)
  end,
  render = render,
})

pix.command({
  name = "reload-global",
  description = "Reload every session once it is idle, this one last.",
  slash = true,
  run = function(_, ctx)
    return reload_all(pix.sessions.list({ live = true }), WAIT, ctx)
  end,
  render = function(reloads, ctx)
    return ctx.via ~= "slash" and render(reloads) or nil
  end,
})
