-- The command `delegate`.

local agents = require("delegate.agents")

local DESCRIPTION_COLUMNS = 200

---@return string
---@return string[] names Also of the agents whose files are skipped.
local function roster()
  local lines, names, found, problems = {}, {}, agents.read_all()
  for name in pairs(problems) do
    names[#names + 1] = (name:gsub("^" .. agents.UNTRUSTED, ""))
  end
  for i, agent in ipairs(found) do
    names[#names + 1] = agent.name
    lines[i] = "- "
      .. agent.name
      .. (agent.description and ": " .. pix.ui.fit(agent.description, DESCRIPTION_COLUMNS) or "")
  end
  return table.concat(lines, "\n"), names
end

--- Raises unless the wait has brought a good result. A tool that stopped early returns, so that its model can go on.
---@param delegation pix.Delegation
---@param stopped_early pix.Error?
---@param ctx pix.Context
local function judge_wait(delegation, stopped_early, ctx)
  if stopped_early and ctx.via ~= "tool" then
    local hint = ("%s goes on. `pix delegations %s` shows its result."):format(delegation.name, delegation.id)
    pix.error({
      kind = stopped_early.kind,
      message = stopped_early.message or stopped_early,
      hint = hint,
      data = delegation,
    })
  elseif stopped_early then
    return
  elseif not delegation.result and delegation.state == "closed" then
    pix.error({ message = delegation.name .. " was closed before it had a result", data = delegation })
  elseif not delegation.result or delegation.result.status ~= "done" then
    pix.error({ message = require("delegate.texts").news(delegation), data = delegation })
  end
end

local agent_list, agent_names = roster()

---@param is_offered boolean Whether this session's model and person may delegate.
---@param settings table<string, any>
return function(is_offered, settings)
  pix.command({
    name = "delegate",
    group = "Delegate",
    description = {
      default = "Give an agent a task in a new session. It sees only the task: include all it needs. "
        .. "Its result comes as a message; do not poll. Agents:\n"
        .. agent_list,
      small = "Give a task to a helper. It cannot see this chat, so write the whole task. "
        .. "Then stop. Its answer comes as a new message. Agents:\n"
        .. agent_list,
    },
    help = "Give a task to an agent in a new session. The agent sees only the task.\n"
      .. "--wait prints the result, and `pix delegations` shows it later.\n\nAgents:\n"
      .. agent_list,
    params = require("delegate.commands.task_params")({
      {
        name = "agent",
        positional = true,
        help = "general unless given",
        known = agent_names,
        complete = function()
          return agents.names()
        end,
      },
      {
        name = "task",
        positional = true,
        required = true,
        stdin = true,
        optional_with = "issue",
        help = "What to do, or stdin",
      },
    }, {
      { name = "label", help = "A short name" },
      { name = "issue", type = "integer", tool = false, help = "Take the task from this issue of the forge" },
      { name = "worktree", type = "boolean", help = "In its own git worktree" },
      { name = "after", many = true, help = "Delegates to wait for" },
      { name = "budget", type = "number", tool = false, help = "The most dollars that it may spend" },
      { name = "fork", type = "boolean", help = "Start from this conversation" },
      { name = "wait", type = "boolean", help = "Wait for the result" },
    }),
    tool = is_offered,
    slash = is_offered,
    run = function(args, ctx)
      if args.task then
        args.agent, args.task = require("delegate.default_agent")(args, ctx.via, agent_names)
      end
      if args.issue then
        args.agent, args.task = args.agent or "general", require("delegate.issue")(args, ctx)
      end
      local delegation, stopped_early = require("delegate.start")(args, ctx, settings)
      if (stopped_early or not args.wait) and delegation.state ~= "closed" then
        -- Even if it has just ended, its result goes to the parent, and must not come twice.
        delegation.state, delegation.result = "running", nil
      end
      if args.wait then
        judge_wait(delegation, stopped_early, ctx)
      end
      return delegation
    end,
    render = function(delegation, ctx)
      local texts = require("delegate.texts")
      if delegation.state == "running" then
        local mode = ctx.session and ctx.session.mode
        local result = ctx.session and "Its result will arrive as a message."
          or ("`pix delegations %s` shows its result."):format(delegation.name)
        if mode == "print" or mode == "json" then
          result =
            "This run ends by itself, so the result arrives only if the session is resumed. With wait it is returned."
        end
        local standing = delegation.detail or "is running"
        if delegation.detail and delegation.phase ~= "blocked" then
          standing = ("is %s: it %s"):format(delegation.phase, delegation.detail)
        end
        local running = ("Delegate %s (%s) %s. %s"):format(delegation.name, delegation.id, standing, result)
        return table.concat({ running, texts.fallback(delegation.fork) }, "\n")
      elseif not delegation.result then
        return delegation.name .. " was closed before it had a result."
      elseif ctx.via ~= "cli" then
        return texts.news(delegation)
      end
      local answer = pix.ui.printable(delegation.result.text)
      io.write(answer, answer:find("[^\n]", -1) and "\n" or "")
      pix.ui.notify(texts.about_end(delegation))
    end,
  })
end
