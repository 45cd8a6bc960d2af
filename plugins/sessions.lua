-- Lists sessions.

local estimates = require("lib.estimates")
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
  if session.subagent then
    name = "└ " .. (name or "subagent")
  end
  return {
    id = { text = session.short_id, style = "dim" },
    status = status.cell(session),
    name = { text = name, style = session.name and "bold" or nil },
    harness = session.harness,
    file = {
      text = session.touched == "read" and "only read" or session.touched,
      style = session.touched == "read" and "dim" or nil,
    },
    project = status.project(session),
    model = session.model and last_part(session.model),
    age = pix.ui.age(session.updated_at),
    cost = session.status ~= "unknown" and estimates.cell(session) or nil,
  }
end

--- Keeps the order otherwise.
---@param sessions pix.Session[]
---@return pix.Session[]
local function subagents_under_parents(sessions)
  local below, is_placed, ordered = {}, {}, {}
  for _, session in ipairs(sessions) do
    if session.subagent and session.parent then
      below[session.parent] = below[session.parent] or {}
      table.insert(below[session.parent], session)
    end
  end
  ---@param session pix.Session
  local function place(session)
    if not is_placed[session] then
      is_placed[session], ordered[#ordered + 1] = true, session
      for _, subagent in ipairs(below[session.id] or {}) do
        place(subagent)
      end
    end
  end
  -- The second round finds the subagents whose parent is not listed.
  for _, are_subagents in ipairs({ false, true }) do
    for _, session in ipairs(sessions) do
      if (session.subagent or false) == are_subagents then
        place(session)
      end
    end
  end
  return ordered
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
  local rows, has_others = {}, false
  for i, session in ipairs(subagents_under_parents(sessions)) do
    rows[i], has_others = row(session, ctx.session), has_others or not status.has_usual_harness(session)
  end
  local columns = {
    "id",
    "status",
    { key = "name", shrink = true },
    { key = "project", shrink = true },
    { key = "model", shrink = true },
    { key = "age", right = true },
    { key = "cost", right = true },
  }
  if has_others then
    table.insert(columns, 2, "harness")
  end
  if sessions[1].touched then
    table.insert(columns, 2, "file")
  end
  return table.concat({ pix.ui.table(rows, columns), estimates.about_unpriced(sessions) }, "\n")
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

---@return pix.Session[]
local function live_sessions()
  return pix.sessions.list({ live = true })
end

---@param args table<string, any>
---@return pix.Tally
local function count(args)
  for name, value in pairs(args) do
    if value and name ~= "count" and name ~= "live" and name ~= "local" then
      pix.error({
        kind = "usage",
        message = ("--count is for this whole machine, and takes no --%s"):format(name),
      })
    end
  end
  return require("lib.tally").of(live_sessions(), pix.delegations.phases())
end

pix.command({
  name = "sessions",
  group = "See",
  description = "List the running sessions, then the 20 most recent closed ones.",
  params = params.and_filters({
    { name = "live", type = "boolean", help = "Only running ones" },
    { name = "all", type = "boolean", help = "All closed ones" },
    { name = "file", help = "Those that edited this file, then those that only read it" },
    {
      name = "count",
      type = "boolean",
      help = "One line for a status bar: 2 need you · 5 working · 3 ready",
    },
    params.LOCAL,
  }),
  run = function(args, ctx)
    if args.count then
      return count(args)
    elseif args.live and args.all then
      pix.error({ kind = "usage", message = "--live and --all do not go together" })
    end
    local lists = require("lib.machines").gather("sessions", params.checked(args), pix.sessions.list)
    local sessions = #lists == 1 and lists[1] or merged(lists, args)
    if args.file and #sessions == 0 and ctx.via == "cli" and not ctx.json then
      pix.ui.notify("--file does not see what shell commands read or changed.")
    end
    return sessions
  end,
  render = function(value, ctx)
    return value.working and require("lib.tally").line(value) or render(value, ctx)
  end,
})

pix.command({
  name = "list_sessions",
  group = "Tools",
  description = {
    default = "List the running sessions, with ids, names and status.",
    small = "Get the names of the other sessions.",
  },
  tool = true,
  read_only = true,
  run = live_sessions,
  render = function(sessions, ctx)
    -- Whole names and folders, which a table would cut: the model has to repeat them.
    local lines = {}
    for i, session in ipairs(subagents_under_parents(sessions)) do
      local id = session.short_id:find("@", 1, true) and session.short_id or session.id
      lines[i] = ("%s %s%s: %s%s%s"):format(
        session.subagent and "  - subagent" or "-",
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
