-- Lists sessions.

local params = require("lib.params")
local status = require("lib.status")

local CLOSED_ONES = 20

---@param path string
---@return string
local function last_part(path)
  return path:match("^.*/(.*)") or path
end

---@param session pix.Session
---@param current pix.Session?
---@return table<string, pix.Cell>
local function row(session, current)
  local name = session.name or session.title
  if status.is_current(session, current) then
    name = "(this one) " .. (name or "")
  end
  return {
    id = { text = session.short_id, style = "dim" },
    status = status.cell(session),
    name = { text = name, style = session.name and "bold" or nil },
    project = session.cwd and last_part(session.cwd),
    model = session.model and last_part(session.model),
    age = pix.ui.age(session.updated_at),
    cost = session.status ~= "unknown" and ("$%.2f"):format(session.cost) or nil,
  }
end

---@param sessions pix.Session[]
---@param ctx pix.Context
---@return string?
local function render(sessions, ctx)
  if #sessions == 0 then
    local nothing = "No session matches. If a running one is missing, see `pix doctor`."
    if ctx.via ~= "cli" then
      return nothing
    end
    pix.ui.notify(nothing)
    return nil
  end
  local rows = {}
  for i, session in ipairs(sessions) do
    rows[i] = row(session, ctx.session)
  end
  return pix.ui.table(rows, {
    "id",
    "status",
    { key = "name", shrink = true },
    { key = "project", shrink = true },
    { key = "model", shrink = true },
    { key = "age", right = true },
    { key = "cost", right = true },
  })
end

--- Each machine's running sessions, then the closed ones of all by their last activity.
---@param lists pix.Session[][]
---@param args table<string, any>
---@return pix.Session[]
local function merged(lists, args)
  local sessions, closed = pix.array(), {}
  for _, list in ipairs(lists) do
    for _, session in ipairs(list) do
      table.insert(session.live and sessions or closed, session)
    end
  end
  table.sort(closed, function(a, b)
    return (a.updated_at or "") > (b.updated_at or "")
  end)
  local most = args.limit or #sessions + (args.all and #closed or CLOSED_ONES)
  table.move(closed, 1, #closed, #sessions + 1, sessions)
  return table.move(sessions, 1, math.min(most, #sessions), 1, pix.array())
end

pix.command({
  name = "sessions",
  group = "See",
  description = "List the running sessions, then the 20 most recent closed ones.",
  params = params.and_filters({
    { name = "live", type = "boolean", help = "Only running ones" },
    { name = "all", type = "boolean", help = "All closed ones" },
    params.LOCAL,
  }),
  run = function(args)
    if args.live and args.all then
      pix.error({ kind = "usage", message = "--live and --all do not go together" })
    end
    local lists = require("lib.machines").gather("sessions", params.checked(args), pix.sessions.list)
    return #lists == 1 and lists[1] or merged(lists, args)
  end,
  render = render,
})

---@return pix.Session[]
local function live_sessions()
  return pix.sessions.list({ live = true })
end

pix.command({
  name = "list_sessions",
  group = "Tools",
  description = "List the running Pi sessions, with their ids, names and status.",
  tool = true,
  run = live_sessions,
  render = function(sessions, ctx)
    -- Whole names and folders, which a table would cut: the model has to repeat them.
    local lines = {}
    for i, session in ipairs(sessions) do
      local id = session.short_id:find("@", 1, true) and session.short_id or session.id
      lines[i] = ("- %s%s: %s%s%s"):format(
        id,
        session.name and " (" .. session.name:gsub("%c", "") .. ")" or "",
        session.status,
        session.cwd and ", in " .. session.cwd:gsub("%c", "") or "",
        status.is_current(session, ctx.session) and ", this session" or ""
      )
    end
    return #lines > 0 and table.concat(lines, "\n") or "No sessions are running."
  end,
})

pix.command({
  name = "control-sessions",
  group = "Tools",
  description = "List the running sessions.",
  slash = true,
  run = live_sessions,
  render = render,
})
