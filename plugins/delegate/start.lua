-- Starts a delegate, and waits for it if asked to.

local agents = require("delegate.agents")
local fork = require("delegate.fork")
local news = require("delegate.news")
local records = require("delegate.records")
local rejoin = require("delegate.rejoin")
local texts = require("delegate.texts")
local worktree = require("delegate.worktree")

local LONGEST_LABEL = 32
local ID_IN_NAME = 8
local RETRIES = 2

---@param args table<string, any>
---@param parent pix.Session?
local function check(args, parent)
  if parent and records.of_delegate(parent.id) then
    pix.error({ message = "a delegate cannot delegate", hint = "Do the work here, or say so in your result." })
  elseif not args.task:find("%S") then
    pix.error({ kind = "usage", message = "the task is empty" })
  elseif args.fork and args.from then
    pix.error({ kind = "usage", message = "--fork and --from do not go together" })
  elseif args.fork and not parent then
    pix.error({ kind = "usage", message = "--fork needs a calling session", hint = "Run it inside Pi." })
  elseif args.fork and not (parent and parent.file and pix.fs.exists(parent.file)) then
    pix.error({ message = "this session has no saved conversation to fork" })
  elseif args.timeout and not args.wait then
    pix.error({ kind = "usage", message = "--timeout needs --wait" })
  elseif (args.budget or 0) < 0 or args.deadline == 0 then
    pix.error({ kind = "usage", message = "--budget is a sum from 0, and --deadline is more than 0" })
  elseif args.base and not args.worktree then
    pix.error({ kind = "usage", message = "--base needs --worktree" })
  elseif (args.retries or 0) < 0 then
    pix.error({ kind = "usage", message = "--retries is a number from 0" })
  elseif args.check and not args.check:find("%S") then
    pix.error({ kind = "usage", message = "the check is empty" })
  elseif args.label and (#args.label > LONGEST_LABEL or not args.label:find("^%w[%w_-]*$")) then
    local rule = "a label has up to %d letters, digits, `_` and `-`, and starts with a letter or digit"
    pix.error({ kind = "usage", message = rule:format(LONGEST_LABEL) })
  end
end

---@param agent pix.Agent
---@return string[]
local function tool_limits(agent)
  local limits = pix.array()
  if agent.tools then
    limits = #agent.tools > 0 and { "--tools", table.concat(agent.tools, ",") } or { "--no-tools" }
  end
  if agent.exclude_tools and #agent.exclude_tools > 0 then
    table.move({ "--exclude-tools", table.concat(agent.exclude_tools, ",") }, 1, 2, #limits + 1, limits)
  end
  return limits
end

--- The arguments come first, then the agent's file, then the parent.
---@param args table<string, any>
---@param agent pix.Agent
---@param parent pix.Session?
---@param is_for_model boolean A model has chosen the arguments.
---@return pix.Harness harness
---@return string? model
---@return string? thinking
local function choose_model(args, agent, parent, is_for_model)
  local harness = pix.harnesses.get(args.harness or agent.harness or (parent or {}).harness)
  -- Models and thinking levels have other names in each harness.
  local from_agent = harness.id == pix.harnesses.get(agent.harness).id and agent or {}
  local is_parents = parent ~= nil and parent.harness == harness.id
  local from_parent = is_parents and harness.lists_models and parent or {}
  local model = args.model or from_agent.model or from_parent.model
  if args.fork and not (is_parents and harness.can.fork) then
    pix.error({
      message = "only a Pi session can be forked, and only into Pi",
      hint = "--from gives a digest instead.",
    })
  elseif model and harness.lists_models then
    model = require("delegate.models")(model, from_parent.model)
    pix.models.check(model)
  end
  local provider = (from_parent.model or ""):match("^[^/]*")
  if args.fork and args.model and is_for_model and assert(model):match("^[^/]*") ~= provider then
    pix.error({
      message = ("a fork would send this conversation to another provider than %s"):format(provider),
      hint = "Leave `model` out, or delegate without `fork`. The user can name that model in an agent's file.",
    })
  end
  return harness.id, model, args.thinking or from_agent.thinking or from_parent.thinking
end

---@param args table<string, any>
---@param ctx pix.Context
---@param id string
---@return table new For `pix.delegations.start`.
local function plan(args, ctx, id)
  local agent, parent, flags = agents.get(args.agent), ctx.session, args.flags or {}
  local harness, model, thinking = choose_model(args, agent, parent, ctx.via == "tool")
  local name = ("%s-%s"):format(agent.name, args.label or id:sub(-ID_IN_NAME))
  local tree, cwd = nil, pix.fs.real_path(args.cwd or ctx.cwd or pix.error("the current folder is gone"))
  if (pix.fs.stat(cwd) or {}).type ~= "folder" then
    pix.error("there is no folder " .. pix.ui.fit(cwd, 200))
  end
  local unique, copy, cwd_in_copy = args.label and name .. "-" .. id:sub(-ID_IN_NAME) or name, nil, nil
  if args.worktree then
    tree, cwd = worktree.plan(cwd, unique, args.base)
  elseif agent.copy then
    copy, cwd_in_copy = require("delegate.copy").plan(cwd, unique)
  end
  cwd = cwd_in_copy or cwd
  local work_check = args.check and { command = args.check }
    or tree and require("delegate.project_settings").check(tree)
  if args.retries and not work_check then
    pix.error({ kind = "usage", message = "--retries needs --check" })
  end
  local assignment = {
    label = args.label,
    agent = agent.name,
    harness = harness,
    parent = parent and parent.id,
    workflow = (pix.workflows.current() or {}).id,
    auto_exit = args.auto_exit,
    tool_limits = tool_limits(agent),
    cwd = cwd,
    copy = copy,
    is_read_only = agent.copy and not (tree or copy),
    check = work_check
      and { command = work_check.command, cwd = work_check.cwd, retries = args.retries or RETRIES },
    launch = {
      budget = args.budget,
      layer = args.window,
      split = args.split,
      fork = args.fork and assert(parent).file or nil,
      has_flags = flags[1] and true,
      -- A person who types /delegate begins a new count of hops.
      hops = ctx.via == "slash" and 1 or nil,
    },
  }
  if args.auto_exit == nil then
    assignment.auto_exit = agent.auto_exit
  end
  local new =
    { id = id, name = name, model = model, thinking = thinking, assignment = assignment, worktree = tree }
  new.deadline, new.args = args.deadline, flags[1] and flags
  new.texts = { task = args.task, role = texts.role(agent, parent, tree, copy) }
  new.texts.digest = args.from and require("delegate.digest")(args.from)
  new.fork = args.fork and fork.foresee({ parent = assignment.parent, model = model, thinking = thinking })
    or nil
  local launch = { harness = harness, id = id, name = name, cwd = cwd, parent = assignment.parent }
  launch.agent, launch.layer, launch.split = agent.name, args.window, args.split
  launch.args = table.move(flags, 1, #flags, #assignment.tool_limits + 1, tool_limits(agent))
  new.id = pix.sessions.new_id(launch)
  assignment.asked_as = new.id ~= id and id or nil
  return new
end

--- Call it under the lock on its news.
---@param id string
---@param args table<string, any>
---@param ctx pix.Context
---@return pix.Error? stopped_early
local function wait(id, args, ctx)
  if not args.wait then
    return nil
  end
  local ok, result = pcall(pix.delegations.wait, { id = id }, { goal = "result", timeout = args.timeout })
  if not ok then
    return result --[[@as pix.Error]]
  end
  local record = records.get(id)
  if record then
    news.take(record, ctx.via == "tool")
  end
end

---@param new table
---@param ctx pix.Context
---@return pix.Error? timeout --timeout ran out while its program was starting, which goes on.
local function start(new, ctx)
  ---@type boolean, any
  local ok, err = pcall(pix.delegations.start, new)
  local is_still_starting = not ok and type(err) == "table" and (err.data or {}).starting
  if not (ok or is_still_starting) then
    error(err, 0)
  elseif ctx.session then
    pcall(pix.request, ctx.session, { type = "delegate.follow" }, { timeout = 2 })
  end
  return err
end

---@param args table<string, any>
---@param ctx pix.Context
---@param limit integer
---@return pix.Delegation
---@return pix.Error? stopped_early Why the wait ended before the delegate did.
return function(args, ctx, limit)
  check(args, ctx.session)
  local id, earlier = rejoin.find(args)
  local new = not earlier and plan(args, ctx, id) or nil
  local delegation = earlier or new --[[@as pix.Delegation]]
  local stopped_early = news.with_lock(delegation.id, function()
    if new then
      new.max_running = limit
      return start(new, ctx) or wait(new.id, args, ctx)
    elseif earlier and (earlier.details.was_cut_off or earlier.details.has_outdated_result) then
      pix.delegations.go_on(earlier.id)
    end
    return wait(delegation.id, args, ctx)
  end)
  return records.public(delegation), stopped_early
end
