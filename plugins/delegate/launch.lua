-- The effects that start a delegate's session. Each may be carried out again after a crash.

local closing = require("delegate.closing")
local prompts = require("delegate.prompts")
local records = require("delegate.records")
local running_session = require("lib.running_session")
local worktree = require("delegate.worktree")

local launch = {}

---@param record pix.DelegationRecord
---@param ctx pix.Context
local function make_worktree(record, ctx)
  local tree = records.tree(record)
  if record.details.assignment.copy then
    return require("delegate.copy").provide(record, ctx)
  elseif not (tree and tree.lacks_setup) then
    return
  end
  -- If the branch is there, an earlier try has chosen the base.
  local is_outdated = record.details.has_queued or record.after
  if is_outdated and not require("delegate.git").tip(worktree.home(tree), tree.branch) then
    tree.base, tree.on_top_of = require("delegate.stacking").base_now(record)
    pix.delegations.report(record.id, { type = "based", base = tree.base, on_top_of = tree.on_top_of })
  end
  worktree.with_lock(tree, function()
    -- If an earlier try was cut off, no session has worked there yet.
    pix.fs.remove(require("delegate.work.notes").path(tree), { recursive = true })
    worktree.make(record, tree)
  end)
  require("delegate.prepare").worktree(record, ctx)
end

---@param record pix.DelegationRecord
---@param flags string[] Those that were typed after `--`.
---@return string[]
local function arguments(record, flags)
  local args, values = {}, { model = record.model, thinking = record.thinking }
  if record.model and record.details.is_started and not pix.harnesses.get(record.harness).lists_models then
    -- pix has learnt the name from the session, with a provider before it that the program does not take.
    values.model = record.details.fallback_number == 0 and record.model:match("^[^/]*/(.*)") or record.model
  end
  for _, option in ipairs({ "model", "thinking" }) do
    if values[option] and not record.details.assignment.is_plain then
      table.move({ "--" .. option, values[option] }, 1, 2, #args + 1, args)
    end
  end
  return table.move(flags, 1, #flags, #args + 1, args)
end

---@param record pix.DelegationRecord As it was when the start began.
---@return boolean
local function is_given_up(record)
  local latest = records.get(record.id)
  return records.is_called_off(latest, records.latest_round(record))
    or (latest ~= nil and latest.result ~= nil and not latest.details.is_started)
end

---@param record pix.DelegationRecord
---@param flags string[]
---@return pix.Launch
local function plan_of(record, flags)
  local assignment, tree = record.details.assignment, records.tree_or_copy(record)
  return {
    harness = record.harness,
    id = record.session,
    name = record.name,
    agent = not assignment.is_plain and record.agent or nil,
    parent = record.parent,
    cwd = assignment.cwd,
    project = tree and tree.folder,
    fork = assignment.launch.fork,
    args = arguments(record, flags),
    budget = assignment.launch.budget,
    layer = assignment.launch.layer,
    split = assignment.launch.split,
  }
end

--- For a harness that chooses its sessions' ids, unless that was done when the task was given.
---@param record pix.DelegationRecord
local function reserve_session(record)
  if record.details.assignment.launch.lacks_session and record.session == record.id then
    record.session = pix.sessions.new_id(plan_of(record, {}))
    pix.delegations.report(record.id, { type = "session_reserved", session = record.session })
  end
end

---@param record pix.DelegationRecord
---@param effect { args?: string[] }
---@param ctx pix.Context
function launch.start(record, effect, ctx)
  local assignment = record.details.assignment
  if (assignment.is_plain or assignment.launch.has_flags) and not effect.args then
    pix.error("the command that was starting it has ended, and its arguments are not stored")
  end
  pix.lock("start of " .. record.id, function()
    make_worktree(record, ctx)
    if is_given_up(record) then
      return
    elseif not assignment.is_plain then
      reserve_session(record)
      prompts.send(record, { round = records.latest_round(record) })
    end
    ---@type boolean, any
    local is_open, outcome = pcall(pix.sessions.spawn, plan_of(record, effect.args or {}))
    if not is_open then
      if records.is_called_off(records.get(record.id), records.latest_round(record)) then
        -- The runner may have stopped the program before it was seen here, which is no failure.
        return
      elseif type(outcome) == "table" and (outcome.data or {}).uncounted then
        closing.close(records.get(record.id) or record)
      end
      error(outcome, 0)
    elseif is_given_up(record) then
      closing.withdraw_own_mail(record)
      pix.window.close(outcome.terminal)
    end
  end)
end

--- Leaves nothing of a delegate that did not start.
---@param record pix.DelegationRecord
function launch.undo(record)
  -- A deadline can end a start that is still under way.
  pix.lock("start of " .. record.id, function()
    closing.withdraw_own_mail(record)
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

--- A program that dies at its start can leave a file without a message. It can neither be resumed from that, nor
--- start anew under the same id. But if the harness has chosen the id, such a file is how it keeps the session.
---@param record pix.DelegationRecord
local function remove_empty_transcript(record)
  local transcript = { id = record.session, file = record.file, harness = record.harness }
  local has_chosen_id = record.session ~= record.id or record.details.assignment.asked_as
  local is_left = not has_chosen_id
    and record.file
    and pix.fs.exists(record.file)
    and pix.sessions.state(record.session) == "closed"
  if is_left and not pix.sessions.messages(transcript, { last = 1 })[1] then
    pix.fs.remove(record.file)
  end
end

---@param record pix.DelegationRecord
---@param effect { round: integer }
local function send_and_wake(record, effect)
  local is_task = prompts.send(record, effect)
  local plan = plan_of(record, {})
  if is_task then
    remove_empty_transcript(record)
  end
  if is_task and not (record.file and pix.fs.exists(record.file)) then
    -- It died before it had written anything.
    pix.sessions.spawn(plan)
    return
  end
  -- A session goes on with the model that it last used, and one that has had no run knows of none.
  local names_model = is_task or record.details.assignment.fallback[1] ~= nil
  pix.sessions.wake({ id = record.session }, { args = names_model and plan.args or nil, layer = plan.layer })
end

---@param record pix.DelegationRecord
---@param effect { round: integer }
function launch.resume(record, effect)
  local round, running = records.round(record, effect.round), running_session(record.session)
  -- With its message queued, an earlier try has done this.
  if running and round.restarts and not pix.mail.get(round.awaits) then
    pix.sessions.stop(running)
    running = nil
  end
  send_and_wake(record, effect)
  -- A close or a deadline that came meanwhile has found no program to end.
  if records.is_called_off(records.get(record.id), effect.round) then
    if running then
      closing.withdraw_own_mail(record)
    else
      closing.stop(record)
    end
  end
end

return launch
