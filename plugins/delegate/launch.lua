-- The effects that start a delegate's session. Each may be carried out again after a crash.

local records = require("delegate.records")
local worktree = require("delegate.worktree")

local launch = {}

local GO_ON = "Your work was cut off. Go on with your task, and then give your result."

---@param record pix.DelegationRecord
---@param ctx pix.Context
local function make_worktree(record, ctx)
  local tree = records.tree(record)
  if record.details.assignment.copy then
    return require("delegate.copy").provide(record, ctx)
  elseif not (tree and tree.lacks_setup) then
    return
  end
  worktree.with_lock(tree, function()
    -- If an earlier try was cut off, no session has worked there yet.
    pix.fs.remove(require("delegate.work.notes").path(tree), { recursive = true })
    worktree.make(record, tree)
  end)
  require("delegate.prepare").worktree(record, ctx)
end

---@param record pix.DelegationRecord
local function queue_task(record)
  local details = record.details
  local task = table.concat({ record.task, details.digest }, "\n\n")
  if record.fork then
    task = require("delegate.fork").first_message(record, task)
  elseif not pix.harnesses.get(record.harness).can.hooks then
    -- Only a hook can add to the system prompt.
    task = task .. "\n\n" .. details.role
  end
  -- The mode `now` keeps any later message from overtaking the task.
  local options = { id = details.rounds[1].awaits, mode = "now", queue = true, anonymous = true }
  options.hops = details.assignment.launch.hops
  pix.send({ id = record.session }, task, options)
end

---@param record pix.DelegationRecord
---@param flags string[] Those that were typed after `--`.
---@return string[]
local function arguments(record, flags)
  local args = {}
  for _, option in ipairs({ "model", "thinking" }) do
    if record[option] and not record.details.assignment.is_plain then
      table.move({ "--" .. option, record[option] }, 1, 2, #args + 1, args)
    end
  end
  return table.move(flags, 1, #flags, #args + 1, args)
end

---@param id string
---@return boolean
local function is_given_up(id)
  local latest = records.get(id)
  return not latest
    or latest.state == "closed"
    or latest.past_deadline
    or (latest.result ~= nil and not latest.details.is_started)
end

---@param record pix.DelegationRecord
---@param effect { args?: string[] }
---@param ctx pix.Context
function launch.start(record, effect, ctx)
  local assignment = record.details.assignment
  local tree = records.tree_or_copy(record)
  if (assignment.is_plain or assignment.launch.has_flags) and not effect.args then
    pix.error("the command that was starting it has ended, and its arguments are not stored")
  end
  pix.lock("start of " .. record.id, function()
    make_worktree(record, ctx)
    if is_given_up(record.id) then
      return
    elseif not assignment.is_plain then
      queue_task(record)
    end
    ---@type boolean, any
    local is_open, outcome = pcall(pix.sessions.spawn, {
      harness = record.harness,
      id = record.session,
      name = record.name,
      agent = not assignment.is_plain and record.agent or nil,
      parent = record.parent,
      cwd = assignment.cwd,
      project = tree and tree.folder,
      fork = assignment.launch.fork,
      args = arguments(record, effect.args or {}),
      budget = assignment.launch.budget,
      layer = assignment.launch.layer,
      split = assignment.launch.split,
    })
    if not is_open then
      if type(outcome) == "table" and (outcome.data or {}).uncounted then
        require("delegate.closing").close(records.get(record.id) or record)
      end
      error(outcome, 0)
    elseif is_given_up(record.id) then
      pix.window.close(outcome.terminal)
    end
  end)
end

--- Leaves nothing of a delegate that did not start.
---@param record pix.DelegationRecord
function launch.undo(record)
  -- A deadline can end a start that is still under way.
  pix.lock("start of " .. record.id, function()
    pcall(pix.mail.cancel, "task-" .. record.id)
    require("delegate.copy").release(record)
    local tree = records.tree(record)
    if tree and not (records.get(record.id) or record).details.is_started then
      worktree.with_lock(tree, function()
        worktree.destroy(tree)
      end)
      -- A start that was withdrawn leaves no record for the effect `sweep`.
      worktree.empty_trash(tree)
      pix.delegations.report(record.id, { type = "worktree_removed" })
    end
  end)
end

---@param record pix.DelegationRecord
---@param effect { round: integer }
function launch.resume(record, effect)
  local id = records.round(record, effect.round).awaits
  pix.send({ id = record.session }, GO_ON, { id = id, mode = "follow_up", queue = true, anonymous = true })
  pix.sessions.wake({ id = record.session })
end

return launch
