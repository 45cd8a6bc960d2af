-- Lists, stops and resumes backlogs, and the scripts that `pix run --name` has recorded.

local dollars = require("lib.dollars")
local estimates = require("lib.estimates")

local FOLLOW_SECONDS = 0.2
local STYLES = { running = "cyan", done = "green", failed = "red", interrupted = "yellow", stopped = "dim" }

---@param workflow pix.Workflow
---@return string
local function read_log(workflow)
  return pix.fs.exists(workflow.log) and pix.fs.read(workflow.log) or ""
end

---@param name string
local function follow(name)
  local shown = 0
  repeat
    local workflow = pix.workflows.get(name)
    local size = (pix.fs.stat(workflow.log) or { size = 0 }).size
    local new = size > shown and read_log(workflow):sub(shown + 1):match("^.*\n") or ""
    io.write(pix.ui.printable(new))
    shown = shown + #new
    pix.sleep(workflow.state == "running" and FOLLOW_SECONDS or 0)
  until workflow.state ~= "running"
end

---@type table<string, fun(name: string, args: table<string, any>, ctx: pix.Context): table?>
local actions = {}

function actions.log(name, args, ctx)
  if args.follow and ctx.via == "cli" and not ctx.json then
    return follow(name)
  end
  return { name = name, text = read_log(pix.workflows.get(name)) }
end

function actions.stop(name)
  return pix.workflows.stop(name)
end

function actions.resume(name, args, ctx)
  local is_here = ctx.via == "cli" and not args.detach
  local workflow = pix.workflows.resume(name, { here = is_here })
  -- A backlog has no script that could take this command's place.
  if is_here then
    workflow = pix.backlogs.wait(name)
    require("delegate.backlog.texts").raise_unless_done(workflow)
  end
  return workflow
end

function actions.forget(name)
  return { name = pix.workflows.forget(name).name, state = "forgotten" }
end

---@param workflows pix.Workflow[]
---@return string
local function draw(workflows)
  local rows, unpriced = {}, estimates.unpriced_by_workflow((pix.delegations.list()))
  for i, workflow in ipairs(workflows) do
    local sum = { cost = workflow.cost, unpriced = unpriced[workflow.id] }
    local cost = sum.unpriced and estimates.cell(sum) or dollars(sum.cost)
    rows[i] = {
      name = { text = workflow.name, style = "bold" },
      state = { text = workflow.state, style = STYLES[workflow.state] },
      step = workflow.step,
      cost = cost .. (workflow.budget and " of " .. dollars(workflow.budget) or ""),
      age = pix.ui.age(workflow.started_at),
      error = workflow.error and pix.ui.fit(workflow.error, 200),
    }
  end
  local columns = {
    "name",
    "state",
    { key = "step", shrink = true },
    { key = "cost", right = true },
    { key = "age", right = true },
    { key = "error", shrink = true },
  }
  return rows[1] and pix.ui.table(rows, columns)
    or "There are no workflows. `pix run --name NAME SCRIPT` starts one."
end

pix.command({
  name = "workflows",
  group = "Automate",
  description = "List the workflows, show one's log, or stop, resume or forget it.",
  params = {
    {
      name = "action",
      positional = true,
      choices = { "list", "log", "stop", "resume", "forget" },
      default = "list",
    },
    {
      name = "name",
      positional = true,
      help = "The workflow",
      complete = function()
        local names = {}
        for i, workflow in ipairs(pix.workflows.list()) do
          names[i] = workflow.name
        end
        return names
      end,
    },
    { name = "detach", type = "boolean", help = "resume: in the background" },
    { name = "follow", type = "boolean", help = "log: go on until it ends" },
  },
  run = function(args, ctx)
    if args.action == "list" then
      return args.name and { pix.workflows.get(args.name) } or pix.workflows.list()
    end
    local name = args.name
      or pix.error({ kind = "usage", message = args.action .. " needs a workflow's name" })
    return actions[args.action](name, args, ctx)
  end,
  render = function(value)
    if not value or value.text then
      return value and pix.ui.printable(value.text)
    elseif not value.name then
      return draw(value)
    end
    local sentence = ("The workflow %s is %s."):format(value.name, value.state)
    local more = " Its delegates and messages go on, and `pix workflows resume %s` rejoins them."
    more = value.jobs
        and " Its tasks that are at work finish, and `pix workflows resume %s` starts the others."
      or more
    return sentence .. (value.state == "stopped" and more:format(value.name) or "")
  end,
})
