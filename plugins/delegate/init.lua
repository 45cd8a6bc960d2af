-- Hands tasks to agents in tmux windows, and brings their results back.

local agents = require("delegate.agents")
local records = require("delegate.records")

local DESCRIPTION_COLUMNS = 200
local RECENT = 20

local settings = pix.settings({ { name = "max_running", type = "integer", default = 8 } })

-- A store that cannot be read is reported by whatever needs it.
local own_session = pix.sessions.current()
local was_read, own_record = pcall(function()
  return own_session and records.get(own_session.id)
end)
local is_delegate = was_read and own_record ~= nil
if own_record and is_delegate then
  require("delegate.as_delegate")(own_record.id)
elseif own_session and was_read then
  require("delegate.as_parent")
end

-- Here, so that they also hold when a delegate is woken.
pix.on("launch", function(launch)
  local record = launch.id and records.get(launch.id)
  return record and { args = record.tool_limits } or nil
end)

---@return string
local function roster()
  local lines = {}
  for i, agent in ipairs((agents.read_all())) do
    lines[i] = "- "
      .. agent.name
      .. (agent.description and ": " .. pix.ui.fit(agent.description, DESCRIPTION_COLUMNS) or "")
  end
  return table.concat(lines, "\n")
end

---@param record pix.DelegationRecord
---@param stopped_early pix.Error?
---@param ctx pix.Context
---@return pix.Delegation
local function outcome_of_wait(record, stopped_early, ctx)
  local delegation, texts = require("delegate.manage").view(record), require("delegate.texts")
  if stopped_early and ctx.via ~= "tool" then
    local hint = ("%s goes on. `pix delegation_status %s` shows its result."):format(record.name, record.id)
    pix.error({
      kind = stopped_early.kind,
      message = stopped_early.message or stopped_early,
      hint = hint,
      data = delegation,
    })
  elseif stopped_early then
    return delegation
  elseif not (record.result or record.gone) then
    pix.error({ message = record.name .. " was closed before it had a result", data = delegation })
  elseif not record.result or record.result.status ~= "done" then
    pix.error({ message = texts.news(record), data = delegation })
  end
  return delegation
end

local agent_list = roster()

pix.command({
  name = "delegate",
  group = "Delegate",
  description = "Give a task to an agent in a new Pi session. It sees only the task, so include all that it needs. "
    .. "Its result arrives later as a message; do not poll. Agents:\n"
    .. agent_list,
  help = "Give a task to an agent in a new Pi session. The agent sees only the task.\n"
    .. "--wait prints the result, and `pix delegation_status` shows it later.\n\nAgents:\n"
    .. agent_list,
  params = {
    { name = "agent", positional = true, required = true, help = "Its name", complete = agents.names },
    {
      name = "task",
      positional = true,
      required = true,
      stdin = true,
      help = "What to do; a shell can pipe it in",
    },
    { name = "model", help = "provider/id; else the agent's or this session's", complete = pix.models.list },
    { name = "thinking", choices = agents.LEVELS },
    { name = "label", help = "A short word for its name" },
    { name = "auto_exit", type = "boolean", help = "Whether it exits after its result (--no-auto-exit)" },
    { name = "worktree", type = "boolean", help = "Work on a git branch and worktree of its own" },
    { name = "fork", type = "boolean", help = "Start from a copy of this conversation" },
    { name = "wait", type = "boolean", help = "Wait, and return the result" },
    { name = "timeout", type = "duration", help = "Stop waiting after this long" },
  },
  tool = not is_delegate,
  slash = not is_delegate,
  run = function(args, ctx)
    local record, stopped_early = require("delegate.start")(args, ctx, settings.max_running)
    if stopped_early or not args.wait then
      -- Even if it has just ended, its result goes to the parent, and must not come twice.
      record.result, record.gone = nil, nil
    end
    return args.wait and outcome_of_wait(record, stopped_early, ctx)
      or require("delegate.manage").view(record)
  end,
  render = function(delegation, ctx)
    local texts, record = require("delegate.texts"), records.get(delegation.id)
    if delegation.state == "running" or not record then
      local mode = ctx.session and ctx.session.mode
      local result = ctx.session and "Its result will arrive as a message."
        or ("`pix delegation_status %s` shows its result."):format(delegation.name)
      if mode == "print" or mode == "json" then
        result =
          "This run ends by itself, so the result arrives only if the session is resumed. With wait it is returned."
      end
      local running = ("Delegate %s (%s) is running. %s"):format(delegation.name, delegation.id, result)
      return table.concat({ running, texts.fallback(delegation.fork) }, "\n")
    elseif ctx.via ~= "cli" then
      return texts.news(record)
    end
    pix.ui.notify(texts.heading(record))
    return delegation.result.text and pix.ui.printable(delegation.result.text)
  end,
})

---@param ctx pix.Context
---@return string[]
local function delegation_names(ctx)
  local names = {}
  for _, record in ipairs(records.seen_by(ctx.session)) do
    names[#names + 1] = not record.closed and record.name or nil
  end
  return names
end

pix.command({
  name = "delegation_status",
  group = "Delegate",
  description = "List the delegations, or show one with its result. Each is running, done, gone, closed or unknown.",
  params = { { name = "id", positional = true, help = "Its id or name", complete = delegation_names } },
  tool = not is_delegate,
  run = function(args, ctx)
    local manage = require("delegate.manage")
    if args.id then
      return manage.status(records.find(args.id, ctx.session))
    end
    local all, delegations = records.seen_by(ctx.session), pix.array()
    for i, record in ipairs(all) do
      local has_worktree = record.worktree and not record.worktree.removed
      if i > #all - RECENT or records.is_running(record) or has_worktree then
        delegations[#delegations + 1] = manage.status(record)
      end
    end
    return delegations
  end,
  render = function(value)
    local manage = require("delegate.manage")
    return value.id and pix.ui.printable(manage.describe(value))
      or #value > 0 and manage.draw(value)
      or "There are no delegations."
  end,
})

pix.command({
  name = "delegation_close",
  group = "Delegate",
  description = "End a delegate and close its window. Its worktree goes too, unless it holds unmerged work.",
  params = {
    { name = "id", positional = true, required = true, help = "Its id or name", complete = delegation_names },
  },
  tool = not is_delegate,
  run = function(args, ctx)
    return require("delegate.manage").close(records.find(args.id, ctx.session))
  end,
  render = function(delegation)
    return ("Closed %s.%s"):format(delegation.name, delegation.problem and " " .. delegation.problem or "")
  end,
})

pix.command({
  name = "agents",
  group = "Delegate",
  description = "List the agents that tasks can be delegated to.",
  run = function()
    local found, problems = agents.read_all()
    for _, problem in pairs(problems) do
      pix.ui.notify(problem, "warning")
    end
    return found
  end,
  render = function(found)
    local rows = {}
    for i, agent in ipairs(found) do
      rows[i] = {
        name = { text = agent.name, style = "bold" },
        source = agent.file and "user" or "built-in",
        model = agent.model,
        thinking = agent.thinking,
        description = agent.description,
      }
    end
    return pix.ui.table(
      rows,
      { "name", "source", "model", "thinking", { key = "description", shrink = true } }
    )
  end,
})

pix.check("agents", function()
  local _, problems = agents.read_all()
  local _, problem = next(problems)
  return problem and { status = "warning", message = problem, hint = "`pix agents` lists every problem." }
    or table.concat(agents.names(), ", ")
end)
