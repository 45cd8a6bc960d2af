-- Turns the arguments of `delegate` into a delegation that has yet to be stored. It changes nothing, and refuses what
-- could not start. One planner serves a whole backlog, and asks git and the harnesses each question once.

local agents = require("delegate.agents")
local fork = require("delegate.fork")
local records = require("delegate.records")
local texts = require("delegate.texts")
local worktree = require("delegate.worktree")

---@class pix.Planner
---@field ctx pix.Context
---@field settings table<string, any>
---@field is_for_backlog boolean
---@field answers table<string, table>
local Planner = {}
Planner.__index = Planner

local ID_IN_NAME = 8

---@param args table<string, any>
---@param parent pix.Session?
function Planner.check(args, parent)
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
  elseif args.merge and args.pr then
    pix.error({ kind = "usage", message = "--merge and --pr do not go together" })
  elseif (args.retries or 0) < 0 then
    pix.error({ kind = "usage", message = "--retries is a number from 0" })
  elseif args.check and not args.check:find("%S") then
    pix.error({ kind = "usage", message = "the check is empty" })
  elseif args.label and not texts.is_label(args.label) then
    pix.error({ kind = "usage", message = texts.LABEL_RULE })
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

--- An entry is for the agent's own harness, unless it starts with another's name and a colon.
---@param agent pix.Agent
---@param settings table<string, any>
---@param harness pix.Harness
---@param model string?
---@return string[]
local function choose_fallback(agent, settings, harness, model)
  local chosen, usual = pix.array(), pix.harnesses.get(agent.fallback and agent.harness or nil).id
  for _, entry in ipairs(agent.fallback or settings.fallback) do
    local prefix, rest = entry:match("^(%l+):(.+)")
    local has_prefix = prefix ~= nil and pcall(pix.harnesses.get, prefix)
    local name = has_prefix and rest or entry
    if (has_prefix and prefix or usual) == harness then
      if pix.harnesses.get(harness).lists_models then
        name = require("delegate.models")(name, model)
        pix.models.check(name)
      end
      chosen[#chosen + 1] = name ~= model and name or nil
    end
  end
  return chosen
end

---@param ctx pix.Context
---@param settings table<string, any>
---@param is_for_backlog boolean?
---@return pix.Planner
function Planner.new(ctx, settings, is_for_backlog)
  local planner = { ctx = ctx, settings = settings, is_for_backlog = is_for_backlog or false, answers = {} }
  return setmetatable(planner, Planner)
end

---@param question string
---@param ask function
---@return any ...
function Planner:once(question, ask)
  self.answers[question] = self.answers[question] or table.pack(ask())
  return table.unpack(self.answers[question], 1, self.answers[question].n)
end

---@class pix.Workplace
---@field cwd string
---@field tree? pix.Worktree
---@field copy? pix.Worktree
---@field check? pix.AssignedCheck
---@field follows_branch? boolean

--- Where it works.
---@param args table<string, any>
---@param agent pix.Agent
---@param unique string
---@return pix.Workplace
function Planner:place(args, agent, unique)
  local cwd = pix.fs.real_path(args.cwd or self.ctx.cwd or pix.error("the current folder is gone"))
  if (pix.fs.stat(cwd) or {}).type ~= "folder" then
    pix.error("there is no folder " .. pix.ui.fit(cwd, 200))
  end
  local place = { cwd = cwd, check = args.check and { command = args.check } }
  if args.worktree then
    local site = self:once("site", function()
      local found = worktree.site(cwd, args.base)
      if args.pr then
        pix.require_person("push work")
        require("delegate.publish.route").prepare(found, args.base)
      end
      return found
    end)
    place.tree, place.cwd = worktree.at(site, unique)
    place.follows_branch = site.follows_branch
    local command, inner = self:once("check", function()
      return require("delegate.project_settings").check_line(place.tree)
    end)
    place.check = place.check or command and { command = command, cwd = place.tree.path .. inner }
  elseif agent.copy then
    local copy, cwd_in_copy = require("delegate.copy").plan(cwd, unique)
    place.copy, place.cwd = copy, cwd_in_copy or cwd
  end
  if args.merge and not place.check then
    pix.error({
      kind = "usage",
      message = "--merge needs a check, so that nothing broken lands",
      hint = "Give one with --check, or set `check` under [plugins.delegate].",
    })
  elseif args.merge and not assert(place.tree).target then
    pix.error({ kind = "usage", message = "--merge needs a branch, and this checkout is on none" })
  elseif args.retries and not (place.check or args.pr) then
    pix.error({ kind = "usage", message = "--retries needs --check or --pr" })
  end
  return place
end

--- Codex chooses its sessions' ids, which takes a moment. So a backlog's task gets its session when it starts.
---@param new table
---@param args table<string, any>
---@param agent pix.Agent
function Planner:reserve_session(new, args, agent)
  local assignment, flags = new.assignment, args.flags or {}
  local launch = { harness = assignment.harness, id = new.id, name = new.name, cwd = assignment.cwd }
  launch.parent, launch.agent, launch.layer, launch.split =
    assignment.parent, agent.name, args.window, args.split
  launch.args = table.move(flags, 1, #flags, #assignment.tool_limits + 1, tool_limits(agent))
  if self.is_for_backlog then
    assignment.launch.lacks_session = true
    self:once(("trial %s %s"):format(agent.name, assignment.harness), function()
      return pix.sessions.new_id(launch, true)
    end)
  else
    local id = pix.sessions.new_id(launch)
    new.id, assignment.asked_as = id, id ~= new.id and new.id or nil
  end
end

--- `args.after` has ids.
---@param args table<string, any>
---@param id string
---@return table new For `pix.delegations.start`.
function Planner:plan(args, id)
  local ctx, settings, parent = self.ctx, self.settings, self.ctx.session
  local choice = pix.json.encode({ args.agent, args.harness or "", args.model or "" })
  local agent, harness, model, thinking, fallback = self:once(choice, function()
    local found = agents.get(args.agent, args.cwd)
    local program, name, level = choose_model(args, found, parent, ctx.via == "tool")
    return found, program, name, level, choose_fallback(found, settings, program, name)
  end)
  local name = ("%s-%s"):format(agent.name, args.label or id:sub(-ID_IN_NAME))
  local place = self:place(args, agent, args.label and name .. "-" .. id:sub(-ID_IN_NAME) or name)
  local tree, check = place.tree, place.check
  local assignment = {
    label = args.label,
    agent = agent.name,
    harness = harness,
    parent = parent and parent.id,
    workflow = (pix.workflows.current() or {}).id,
    max_running = math.max(settings.max_running, 1),
    provider = pix.harnesses.get(harness).lists_models and model and model:match("^[^/]*") or nil,
    merges = args.merge,
    pr = args.pr and { retries = args.retries or records.RETRIES } or nil,
    may_debrief = settings.debrief and pix.harnesses.get(harness).can.side_calls,
    auto_exit = args.auto_exit,
    tool_limits = tool_limits(agent),
    cwd = place.cwd,
    copy = place.copy,
    is_read_only = agent.copy and not (tree or place.copy),
    check = check and { command = check.command, cwd = check.cwd, retries = args.retries or records.RETRIES },
    time_limit = args.deadline,
    wait_for_provider = settings.wait_for_provider,
    stall_after = settings.stall_after,
    fallback = fallback,
    launch = {
      budget = args.budget,
      layer = args.window,
      split = args.split,
      fork = args.fork and assert(parent).file or nil,
      has_flags = (args.flags or {})[1] and true,
      -- One that has to wait starts from the branch as it is by then.
      follows_branch = place.follows_branch or nil,
      issue = args.issue,
      -- A person who types /delegate begins a new count of hops.
      hops = ctx.via == "slash" and 1 or nil,
    },
  }
  if args.auto_exit == nil then
    assignment.auto_exit = agent.auto_exit
  end
  local new = { id = id, name = name, model = model, thinking = thinking, assignment = assignment }
  new.worktree, new.after = tree, args.after
  new.texts = { task = args.task, role = texts.role(agent, parent, tree, place.copy) }
  new.texts.digest = args.from
    and self:once("digest", function()
      return require("delegate.digest")(args.from)
    end)
  new.fork = args.fork and fork.foresee({ parent = assignment.parent, model = model, thinking = thinking })
    or nil
  self:reserve_session(new, args, agent)
  return new
end

return Planner
