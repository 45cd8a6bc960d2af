-- Makes a delegation of each open item in a file that has none yet. pix's core queues and moves them.

local Planner = require("delegate.planner")
local known = require("delegate.backlog.known")

local backlog = {}

local MOST_TASKS, MOST_MIB = 2000, 8
local LONGEST_NAME = 48

---@class pix.BacklogTask
---@field line integer
---@field task string
---@field label? string
---@field after string[] The labels of the open items that it comes after.
---@field agent string
---@field harness string
---@field model? string
---@field is_new boolean
---@field id? string Its delegation's.

---@class pix.Backlog: pix.Workflow
---@field file string
---@field tasks pix.BacklogTask[]
---@field dry_run? boolean
---@field has_waited? boolean

--- Puts the file's name before an error's line.
---@param name string
---@param line integer?
---@param work function
---@return any
local function in_file(name, line, work)
  ---@type boolean, any
  local ok, result = pcall(work)
  if ok or type(result) ~= "table" or not (line or result.message:find("^line ")) then
    return ok and result or error(result, 0)
  end
  local message = ("%s, %s%s"):format(name, line and ("line %d: "):format(line) or "", result.message)
  return pix.error({ kind = "usage", message = message, hint = result.hint })
end

---@param typed string
---@return pix.OrderedItem[]
local function read(typed)
  local about = pix.fs.stat(typed) or pix.error({ kind = "usage", message = "there is no file " .. typed })
  if about.size > MOST_MIB << 20 then
    pix.error({ kind = "limit", message = ("%s is larger than %d MiB"):format(typed, MOST_MIB) })
  end
  local items, open =
    in_file(typed, nil, function()
      return require("delegate.backlog.order")(require("delegate.backlog.items")(pix.fs.read_text(typed)))
    end), 0
  for _, item in ipairs(items) do
    open = open + (item.is_done and 0 or 1)
  end
  if not items[1] then
    pix.error({
      kind = "usage",
      message = typed .. " has no list",
      hint = "Start each task's line with `- `.",
    })
  elseif open > MOST_TASKS then
    pix.error({
      kind = "limit",
      message = ("%s has %d open items, and a backlog takes %d"):format(typed, open, MOST_TASKS),
    })
  end
  return items
end

---@param item pix.OrderedItem
---@param tasks table<pix.BacklogItem, { id: string }> Those that exist or are about to.
---@return string[] ids
---@return string[] labels
local function comes_after(item, tasks)
  local after, labels = pix.array(), pix.array()
  for _, other in ipairs(item.earlier) do
    if tasks[other] then
      after[#after + 1], labels[#labels + 1] = tasks[other].id, other.label
    end
  end
  return after, labels
end

--- The command's flags hold for every task, except where its item says otherwise.
---@param args table<string, any>
---@param item pix.BacklogItem
---@param after string[]
---@return table<string, any>
local function arguments_for(args, item, after)
  local own = { task = item.task, label = item.label, after = after, worktree = true, flags = args.flags }
  own.agent, own.harness = item.agent or args.agent or "general", item.harness or args.harness
  -- A model's name holds for one harness only.
  local is_same_harness = not item.harness or item.harness == pix.harnesses.get(args.harness).id
  own.model = item.model or (is_same_harness and args.model) or nil
  for _, name in ipairs({
    "thinking",
    "auto_exit",
    "base",
    "cwd",
    "check",
    "merge",
    "pr",
    "retries",
    "deadline",
    "window",
    "split",
    "from",
  }) do
    own[name] = args[name]
  end
  return own
end

---@param items pix.OrderedItem[]
---@param ids table<pix.BacklogItem, string> Of the items that have been delegated.
---@param args table<string, any>
---@param planner pix.Planner
---@return pix.BacklogTask[]
---@return { tasks: table[], orders: table[] } changes For `pix.backlogs.submit`.
local function plan(items, ids, args, planner)
  local tasks, changes, delegations = pix.array(), { tasks = pix.array(), orders = pix.array() }, {}
  for _, item in ipairs(items) do
    local after, labels = comes_after(item, delegations)
    ---@type any
    local about = ids[item] and pix.delegations.get({ id = ids[item] })
    if about then
      table.insert(changes.orders, { about.id, after })
    elseif not (item.is_done or ids[item]) then
      local new = in_file(args.file, (item.agent or item.harness or item.model) and item.line, function()
        return planner:plan(arguments_for(args, item, after), pix.uuid())
      end)
      table.insert(changes.tasks, { known.key(item, new.id), new })
      about =
        { id = new.id, agent = new.assignment.agent, harness = new.assignment.harness, model = new.model }
    end
    delegations[item] = about
    -- `pix gc` may have forgotten its delegation.
    about = about or { id = ids[item] }
    local task =
      { line = item.line, task = item.task, label = item.label, after = labels, is_new = not ids[item] }
    task.agent, task.harness, task.model = about.agent, about.harness, about.model
    task.id = not (args.dry_run and task.is_new) and about.id or nil
    tasks[#tasks + 1] = not item.is_done and task or nil
  end
  return tasks, changes
end

--- For its workflow.
---@param file string
---@return string
local function name_for(file)
  local stem = file:match("[^/]*$"):gsub("%.[^.]*$", ""):gsub("[^%w_-]+", "-"):match("%w.*") or "backlog"
  return (stem:sub(1, LONGEST_NAME):gsub("%-+$", ""))
end

---@param args table<string, any>
---@param ctx pix.Context
---@param settings table<string, any>
---@param file string
---@return pix.Backlog
local function submit(args, ctx, settings, file)
  local earlier, stored = pix.backlogs.of_file(file)
  local items = read(args.file)
  ---@type pix.BacklogComparison
  local comparison = in_file(args.file, nil, function()
    return known.compare(items, stored)
  end)
  local tasks, order = plan(items, comparison.ids, args, Planner.new(ctx, settings, true))
  ---@type table
  local result = earlier or {}
  if not args.dry_run and (earlier or tasks[1]) then
    if
      (args.merge or args.pr)
      and order.tasks[1]
      and order.tasks[1][2].assignment.check
      and not args.force
    then
      require("delegate.backlog.baseline")(order.tasks[1][2], ctx)
    end
    result = pix.backlogs.submit({
      file = file,
      name = name_for(file),
      cwd = pix.fs.real_path(args.cwd or ctx.cwd or "."),
      jobs = args.jobs or result.jobs or math.max(settings.max_running, 1),
      budget = args.budget,
      flags = args.flags[1] and args.flags,
      tasks = order.tasks,
      orders = order.orders,
      dropped = comparison.dropped,
    })
  end
  require("delegate.backlog.follow_up")(comparison, args)
  result.file, result.tasks, result.dry_run = file, tasks, args.dry_run or nil
  return result --[[@as pix.Backlog]]
end

---@param args table<string, any>
---@param ctx pix.Context
---@param settings table<string, any>
---@return pix.Backlog
function backlog.run(args, ctx, settings)
  args.flags, args.task, args.worktree = args.flags or {}, "the list", true
  Planner.check(args, ctx.session)
  if (args.jobs or 1) < 1 then
    pix.error({ kind = "usage", message = "--jobs is a number from 1" })
  elseif ctx.session and not args.dry_run then
    pix.error({
      message = "only a person can start a backlog, and this runs for a session",
      hint = "Tell the user. They can do it in a terminal of their own.",
    })
  end
  local file = pix.fs.real_path(args.file)
  pix.delegations.catch_up()
  local result = pix.lock("backlog " .. file, function()
    return submit(args, ctx, settings, file)
  end)
  if not args.wait or args.dry_run or not result.name then
    return result
  end
  for key, value in pairs(pix.backlogs.wait(result.name, { timeout = args.timeout })) do
    result[key] = value
  end
  result.has_waited = true
  require("delegate.backlog.texts").raise_unless_done(result)
  return result
end

return backlog
