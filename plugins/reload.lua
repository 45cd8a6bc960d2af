-- Has sessions run Pi's /reload, each once it is idle.

local outcomes = require("lib.outcomes")
local params = require("lib.params")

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

---@class pix.Reload: pix.Outcome
---@field outcome "reloaded"|"pending"|"closed"|"skipped"|"failed"
---@field reason? string Why it was skipped.

---@param reloads pix.Reload[]
---@return string
local function render(reloads)
  local rows = {}
  for i, reload in ipairs(reloads) do
    local outcome = table.concat({ WORDS[reload.outcome], reload.error or reload.reason }, ": ")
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

-- After an upgrade, the host that asked for the reload is gone. Pi's own notice would replace an earlier one.
pix.on("session_start", function(_, ctx)
  if pix.store.get(ctx.session.id) then
    pix.task(function()
      pix.sleep(1)
      report_if_reloaded(assert(pix.sessions.current()))
    end)
  end
end)

local is_scheduled = false

pix.handle("reload.schedule", function(request, ctx)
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
  pix.request(session, { type = "reload.schedule", report = report }, { timeout = 5 })
end

---@class pix.AwaitedReload
---@field before pix.Session
---@field reload pix.Reload
---@field gone_at? integer

---@param session pix.Session
---@return string
local function key_of(session)
  return ("%s@%s"):format(session.id, session.pid)
end

---@param awaited pix.AwaitedReload
---@param event pix.Change
local function note(awaited, event)
  local now, reload = event.session, awaited.reload
  awaited.gone_at = event.type == "end" and os.time() or nil
  if now.loaded_at ~= awaited.before.loaded_at then
    reload.outcome = "reloaded"
  elseif now.fields.reload_error then
    reload.outcome, reload.ok, reload.error = "failed", false, now.fields.reload_error
  end
end

---@param all table<string, pix.AwaitedReload>
local function await(all)
  local next_event = pix.sessions.events()
  while true do
    local done, total, is_one_gone = 0, 0, false
    for _, awaited in pairs(all) do
      if awaited.reload.outcome == "pending" and awaited.gone_at then
        is_one_gone = true
        awaited.reload.outcome = os.time() - awaited.gone_at >= RETURN_SECONDS and "closed" or "pending"
      end
      done, total = done + (awaited.reload.outcome == "pending" and 0 or 1), total + 1
    end
    if done == total then
      return
    end
    pix.ui.progress("Waiting for busy sessions", done, total)
    local ok, event = pcall(pix.timeout, is_one_gone and 1 or FOREVER, next_event)
    local awaited = ok and all[key_of(event.session)]
    if awaited and awaited.reload.outcome == "pending" then
      note(awaited, event)
    end
  end
end

---@param session pix.Session
---@param reload pix.Reload
local function ask(session, reload)
  if session.status == "unknown" or session.mode == "print" or session.mode == "json" then
    reload.outcome = "skipped"
    reload.reason = session.status == "unknown" and "it runs without pix" or "it ends by itself"
  else
    outcomes.attempt(reload, schedule, session)
    reload.outcome = reload.ok and "pending" or "failed"
  end
end

---@param sessions pix.Session[]
---@param timeout pix.Duration
---@param ctx pix.Context
---@return pix.Reload[]
local function reload_all(sessions, timeout, ctx)
  -- A bridge that cannot be written still reloads as it is, and `pix doctor` reports it.
  pcall(pix.sessions.renew_bridge)
  local reloads, asks, others = pix.array(), {}, {}
  ---@type pix.Reload?
  local own
  for i, session in ipairs(sessions) do
    reloads[i] = outcomes.of(session)
    if require("lib.status").is_current(session, ctx.session) then
      own = reloads[i]
    else
      asks[#asks + 1] = function()
        ask(session, reloads[i])
        -- It counts as gone until the stream has shown it.
        others[key_of(session)] = { before = session, reload = reloads[i], gone_at = os.time() }
      end
    end
  end
  pix.all(asks)
  local ok, err = pcall(pix.timeout, timeout, function()
    await(others)
  end)
  pix.ui.progress(nil)
  if not ok and err.kind ~= "timeout" then
    error(err)
  end
  -- The caller may be part of its run, so its reload cannot be waited for.
  if own then
    own.outcome = "reloaded"
    schedule(ctx.session, render(reloads))
    own.outcome = "pending"
  end
  if outcomes.failures(reloads) > 0 and ctx.via ~= "slash" then
    pix.error({ message = "not every session reloaded\n" .. render(reloads), data = reloads })
  end
  return reloads
end

---@return pix.Session[]
local function reloadable()
  local sessions = {}
  for _, session in ipairs(pix.sessions.list({ live = true })) do
    sessions[#sessions + 1] = pix.harnesses.get(session.harness).can.reload and session or nil
  end
  return sessions
end

pix.command({
  name = "reload",
  group = "Control",
  description = "Have sessions reload their extensions, each once it is idle.",
  params = {
    params.target({ many = true, unless = "all", help = "The sessions" }),
    { name = "all", type = "boolean", help = "Every running session" },
    {
      name = "timeout",
      type = "duration",
      default = WAIT,
      help = "Stop waiting after this long; busy ones still reload later",
    },
  },
  run = function(args, ctx)
    local sessions = args.all and reloadable() or {}
    local named = {}
    for _, target in ipairs(args.target or {}) do
      local session = pix.sessions.get(target)
      pix.harnesses.require(session, "reload")
      if not session.live then
        pix.error({ kind = "target", message = require("lib.status").name(session) .. " is closed" })
      end
      sessions[#sessions + 1] = not named[key_of(session)] and session or nil
      named[key_of(session)] = true
    end
    return reload_all(sessions, args.timeout, ctx)
  end,
  render = render,
})

pix.command({
  name = "reload-global",
  group = "Tools",
  description = "Reload every session once it is idle, this one last.",
  slash = true,
  run = function(_, ctx)
    return reload_all(reloadable(), WAIT, ctx)
  end,
  render = function(reloads, ctx)
    return ctx.via ~= "slash" and render(reloads) or nil
  end,
})
