-- Commands that run beside a session, and report into it.

local records = require("watch.records")

local MOST_PER_SESSION = 32
local SHORTEST_SECONDS = 1
local RETRY_SECONDS = 30

---@type table<string, pix.Task>
local followed = {}

---@param session string
local function follow_stored(session)
  local work, stored = pix.array(), {}
  for i, watch in ipairs(records.list(session)) do
    local text = ("%s: %s"):format(records.schedule(watch), records.command(watch))
    work[i], stored[watch.id] = { kind = "watch", id = watch.id, text = pix.ui.fit(text, 1000) }, true
    followed[watch.id] = followed[watch.id]
      or pix.task(function()
        local follow = require("watch.run").follow
        local ok, err = pcall(follow, watch.id)
        while not ok do
          pix.ui.notify(("watch %s: %s"):format(watch.id, err), "warning")
          pix.sleep(RETRY_SECONDS)
          ok, err = pcall(follow, watch.id)
        end
        followed[watch.id] = nil
        follow_stored(session)
      end)
  end
  for id, task in pairs(followed) do
    if not stored[id] then
      followed[id] = task:cancel()
    end
  end
  pix.publish("work", work)
end

---@param _ table
---@param ctx pix.Context
local function on_news(_, ctx)
  follow_stored(ctx.session.id)
end

---@param previous string
local function mention_left_behind(previous)
  local count = #records.list(previous)
  if count > 0 then
    require("lib.after_start")()
    local text =
      "The session that you left has %s, paused until you resume it. `/pix watch list` shows the last output."
    pix.ui.notify(text:format(count == 1 and "a watch" or count .. " watches"), "warning")
  end
end

pix.on("session_start", function(event, ctx)
  on_news(event, ctx)
  if event.previous_session and event.previous_session ~= ctx.session.id then
    pix.task(function()
      mention_left_behind(event.previous_session)
    end)
  end
end)
pix.handle("watch.follow", on_news)

---@param message string
local function refuse(message)
  local hint = "Use: pix watch add TARGET [--every D | --cron EXPR] -- COMMAND, list [TARGET], or cancel ID"
  pix.error({ kind = "usage", message = message, hint = hint })
end

---@param watch pix.Watch
---@return pix.Watch
local function public(watch)
  local code, output = (watch.last or ""):match("^(%d+)\n(.*)")
  watch.exit_code, watch.output = tonumber(code), output
  watch.next_run_at = not watch.cancelled and records.next_run(watch) or nil
  watch.last, watch.report, watch.ran_at, watch.held, watch.has_begun = nil, nil, nil, nil, nil
  return watch
end

--- A session that is closed, or does not answer, finds it at its next start.
---@param id string
---@return boolean told
local function tell(id)
  return (pcall(pix.request, id, { type = "watch.follow" }, { timeout = 5 }))
end

--- A command that a person types after `!` runs inside the session too, but Pi gives only its tools PI_MODEL.
---@param args table<string, any>
---@param ctx pix.Context
---@return boolean
local function is_set_up_by_session(args, ctx)
  local is_typed = require("lib.is_typed_in_pi")(ctx)
  return ctx.session ~= nil and ctx.via ~= "slash" and not (is_typed and (args.every or args.cron))
end

---@type table<string, fun(args: table<string, any>, ctx: pix.Context): any>
local actions = {}

function actions.add(args, ctx)
  if not args.target or not (args.command[1] or ""):find("%S") then
    refuse("it needs a session and a command")
  elseif args.every and args.cron then
    refuse("--every and --cron do not go together")
  elseif (args.every or SHORTEST_SECONDS) < SHORTEST_SECONDS then
    refuse("--every is at least 1s")
  elseif args.cron then
    pix.cron_delay(args.cron)
  end
  local session = pix.sessions.get(args.target)
  if session.status == "unknown" then
    pix.error({ message = "that session runs without pix", hint = "Run `pix install`, then /reload in it." })
  elseif #records.list(session.id) >= MOST_PER_SESSION then
    pix.error({ kind = "limit", message = ("a session has at most %d watches"):format(MOST_PER_SESSION) })
  end
  ---@type pix.Watch
  local watch = {
    id = pix.uuid():sub(-8),
    session = session.id,
    command = args.command,
    cwd = ctx.cwd,
    every = args.every,
    cron = args.cron,
    created_at = pix.now(),
    runs = 0,
    is_hop = is_set_up_by_session(args, ctx),
  }
  pix.store.set(watch.id, watch)
  if not (session.live and tell(session.id)) then
    pix.ui.notify("The session does not answer, so the watch begins at its next start.", "warning")
  end
  return watch
end

function actions.list(args)
  local watches = records.list(args.target and pix.sessions.get(args.target).id)
  for _, watch in ipairs(watches) do
    public(watch)
  end
  return watches
end

function actions.cancel(args)
  local watch = pix.store.get(args.target or refuse("it needs a watch's id"))
  if not watch then
    local message = ("there is no watch `%s`"):format(pix.ui.fit(args.target, 80))
    pix.error({ kind = "target", message = message, hint = "`pix watch list` shows them." })
  end
  pix.store.delete(watch.id)
  tell(watch.session)
  watch.cancelled = true
  return public(watch)
end

---@param value table
---@return string
local function render(value)
  if value.id then
    local sentence = value.cancelled and "Cancelled watch %s (%s)." or "Added watch %s (%s)."
    return sentence:format(value.id, records.schedule(value))
  end
  local rows = {}
  for i, watch in ipairs(value) do
    local ok, session = pcall(pix.sessions.get, watch.session)
    local name = watch.session
    if ok then
      name = (session.name or session.short_id) .. (session.live and "" or " (closed)")
    end
    rows[i] = {
      id = watch.id,
      session = name,
      when = records.schedule(watch),
      next = pix.ui.time(watch.next_run_at),
      runs = watch.runs,
      command = records.command(watch),
      last = watch.exit_code and pix.ui.fit(("%d: %s"):format(watch.exit_code, watch.output), 80),
    }
  end
  return rows[1]
      and pix.ui.table(rows, {
        "id",
        "session",
        "when",
        "next",
        "runs",
        { key = "command", shrink = true },
        { key = "last", shrink = true },
      })
    or "No watches."
end

pix.command({
  name = "watch",
  group = "Automate",
  description = "Run a command beside a session, which gets a report at its exit or when its output changes.",
  params = {
    { name = "action", positional = true, choices = { "add", "list", "cancel" }, default = "list" },
    {
      name = "target",
      type = "session",
      closed = true,
      positional = true,
      help = "The session, or the watch to cancel",
    },
    {
      name = "command",
      positional = true,
      many = true,
      help = "After --; a single argument is a line for sh",
    },
    { name = "every", type = "duration", help = "Repeat it with this pause" },
    { name = "cron", help = "Repeat it at these times, such as '0 9 * * mon-fri'" },
  },
  run = function(args, ctx)
    if args.action ~= "add" and (args.command[1] or args.every or args.cron) then
      refuse(("%s takes one argument and no schedule"):format(args.action))
    end
    return actions[args.action](args, ctx)
  end,
  render = render,
})
