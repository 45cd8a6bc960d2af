-- Starts a delegate, and waits for it if asked to.

local agents = require("delegate.agents")
local fork = require("delegate.fork")
local progress = require("delegate.progress")
local records = require("delegate.records")
local texts = require("delegate.texts")
local worktree = require("delegate.worktree")

local LONGEST_LABEL = 32
local ID_IN_NAME = 8
--- Longer than pix waits for Pi to start.
local START_SECONDS = 120

---@param args table<string, any>
---@param parent pix.Session?
local function check(args, parent)
  if parent and records.get(parent.id) then
    pix.error({ message = "a delegate cannot delegate", hint = "Do the work here, or say so in your result." })
  elseif not args.task:find("%S") then
    pix.error({ kind = "usage", message = "the task is empty" })
  elseif args.fork and not parent then
    pix.error({ kind = "usage", message = "--fork needs a calling session", hint = "Run it inside Pi." })
  elseif args.fork and not (parent and parent.file and pix.fs.exists(parent.file)) then
    pix.error({ message = "this session has no saved conversation to fork" })
  elseif args.timeout and not args.wait then
    pix.error({ kind = "usage", message = "--timeout needs --wait" })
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

---@param args table<string, any>
---@param ctx pix.Context
---@return pix.DelegationRecord
---@return string cwd
local function plan(args, ctx)
  local agent, parent, id = agents.get(args.agent), ctx.session, pix.uuid()
  local model = args.model or agent.model or parent and parent.model
  if model then
    pix.models.check(model)
  end
  local name = ("%s-%s"):format(agent.name, args.label or id:sub(1, ID_IN_NAME))
  local tree, cwd = nil, ctx.cwd or pix.error("the current folder is gone")
  if args.worktree then
    tree, cwd = worktree.plan(cwd, args.label and name .. "-" .. id:sub(1, ID_IN_NAME) or name)
  end
  ---@type pix.DelegationRecord
  local record = {
    id = id,
    name = name,
    agent = agent.name,
    parent = parent and parent.id,
    model = model,
    thinking = args.thinking or agent.thinking or parent and parent.thinking,
    auto_exit = args.auto_exit or args.auto_exit == nil and agent.auto_exit,
    role = texts.role(agent, parent, tree),
    tool_limits = tool_limits(agent),
    started_at = pix.now(),
    start_by = os.time() + START_SECONDS,
    worktree = tree,
  }
  record.fork = args.fork and fork.foresee(record) or nil
  return record, cwd
end

---@param parent string?
---@param looks_again boolean
---@return integer
local function count_running(parent, looks_again)
  local count = 0
  for _, record in ipairs(records.of(parent)) do
    local latest = looks_again and records.is_running(record) and progress.observe(record.id) or record
    count = count + (records.is_running(latest) and 1 or 0)
  end
  return count
end

---@param record pix.DelegationRecord
---@param limit integer
local function admit(record, limit)
  pix.lock("limit of " .. (record.parent or "shells"), function()
    if count_running(record.parent, false) >= limit and count_running(record.parent, true) >= limit then
      pix.error({
        kind = "limit",
        message = ("the limit of %d running delegates is reached"):format(limit),
        hint = "Wait for a result, close one with delegation_close, or raise plugins.delegate.max_running.",
      })
    end
    records.add(record)
  end)
end

---@param record pix.DelegationRecord
---@param task string
---@param cwd string
---@param ctx pix.Context
local function launch(record, task, cwd, ctx)
  if record.worktree then
    worktree.make(record.worktree)
    pix.fs.mkdir(cwd)
  end
  -- The mode `now` keeps any later message from overtaking the task.
  local options =
    { id = records.task_id(record), mode = "now", queue = true, anonymous = true, is_hop = false }
  pix.send({ id = record.id }, record.fork and fork.first_message(record, cwd, task) or task, options)
  local args = {}
  for _, option in ipairs({ "model", "thinking" }) do
    table.move({ "--" .. option, record[option] }, 1, record[option] and 2 or 0, #args + 1, args)
  end
  local session = pix.sessions.spawn({
    id = record.id,
    name = record.name,
    agent = record.agent,
    parent = record.parent,
    cwd = cwd,
    project = record.worktree and ctx.cwd,
    fork = record.fork and ctx.session and ctx.session.file,
    args = args,
  })
  local started = progress.note_start(session)
  if started and started.closed then
    pix.tmux.kill(session.terminal)
  end
end

--- Leaves nothing of a delegate that did not start.
---@param record pix.DelegationRecord
local function undo(record)
  records.remove(record)
  pcall(pix.mail.cancel, records.task_id(record))
  if record.worktree then
    worktree.remove_if_spent(record.worktree, false)
  end
end

---@param id string
---@param timeout number?
---@return pix.Error? stopped_early
local function wait(id, timeout)
  local ok, result = pcall(function()
    return timeout and pix.timeout(timeout, function()
      return progress.await(id)
    end) or progress.await(id)
  end)
  if not ok then
    return result --[[@as pix.Error]]
  elseif result then
    progress.mark_told(result)
  end
end

---@param args table<string, any>
---@param ctx pix.Context
---@param limit integer
---@return pix.DelegationRecord
---@return pix.Error? stopped_early Why the wait ended before the delegate did.
return function(args, ctx, limit)
  check(args, ctx.session)
  local record, cwd = plan(args, ctx)
  local stopped_early = pix.lock(record.id, function()
    admit(record, limit)
    if ctx.session then
      pcall(pix.request, ctx.session, { type = "delegate.follow" }, { timeout = 2 })
    end
    local ok, err = pcall(launch, record, args.task, cwd, ctx)
    if not ok and type(err) == "table" and err.kind == "timeout" and (err.data or {}).starting then
      -- --timeout ran out while Pi was starting. It goes on, as after any other wait that ends early.
      return err
    end
    -- With a pid it did start, and has ended before it was seen.
    if not ok and not (records.get(record.id) or record).pid then
      undo(record)
      error(err, 0)
    end
    return args.wait and wait(record.id, args.timeout) or nil
  end)
  return records.get(record.id) or record, stopped_early
end
