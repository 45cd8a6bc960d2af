-- Ends a delegation: its session, its window and its worktree.

local marker = require("lib.status").marker
local records = require("delegate.records")
local removal = require("delegate.removal")
local running_session = require("lib.running_session")

local closing = {}

local EXIT_LOOKS, EXIT_PAUSE = 250, 0.02
local START_PAUSE = 0.05

--- The effect that follows the exit of a delegate that has done its task.
---@param record pix.DelegationRecord
function closing.clean_up(record)
  if record.details.assignment.copy then
    return require("delegate.copy").release(record)
  end
  records.with_worktree_lock(record, function(latest, tree)
    -- Whoever wakes it takes this lock after storing `starting`, and makes a removed worktree again.
    local state, mail = pix.sessions.state(record.session), pix.mail.list({ id = record.session })
    local is_needed = state == "starting" or state == "running" or (mail[1] and mail[#mail].state == "queued")
    -- A merge ends the delegate, and then saves and removes the worktree itself.
    if not (is_needed or tree.removed or latest.merged or removal.occupied(tree)) then
      removal.if_spent(latest, true)
    end
  end)
end

--- The program that the delegation is about, and not a later one that has opened its session.
---@param record pix.DelegationRecord
---@return pix.Session?
local function own_program(record)
  local program, session = record.details.program, running_session(record.session)
  return program and session and session.pid == program.pid and session or nil
end

---@param record pix.DelegationRecord
function closing.withdraw_own_mail(record)
  for _, round in ipairs(record.details.rounds) do
    local message = round.awaits and pix.mail.get(round.awaits)
    if message and message.state == "queued" then
      pcall(pix.mail.cancel, message.id)
    end
  end
end

--- The effect of `auto_exit`. A session that a person has used stays.
---@param record pix.DelegationRecord
function closing.exit(record)
  local session = own_program(record)
  if session and session.dialog and record.backlog then
    -- A harness may ask what to do about a limit, and would never settle.
    pix.sessions.stop(session)
  elseif session then
    pix.sessions.stop(session, { if_unused = true })
  end
end

--- Ends its program and leaves its worktree.
---@param record pix.DelegationRecord
function closing.stop(record)
  closing.withdraw_own_mail(record)
  -- A program goes on starting even if the command that launched it has ended.
  while pix.sessions.state(record.session) == "starting" do
    pix.sleep(START_PAUSE)
  end
  local session = running_session(record.session)
  if session then
    pix.sessions.stop(session)
  end
end

--- Whether its window now runs a different session, as after /new.
---@param terminal pix.Terminal
---@param id string
---@return boolean
local function holds_another_session(terminal, id)
  for _, session in ipairs(pix.sessions.list({ live = true })) do
    if marker(session.terminal) == marker(terminal) and session.id ~= id and not session.subagent then
      return true
    end
  end
  return false
end

--- The window that pix opened for it, if that is still its own.
---@param record pix.DelegationRecord
---@param running pix.Session?
---@return pix.Terminal?
local function window_of(record, running)
  -- A running session also has the fields that a plugin's layer has added.
  local terminal = running and marker(running.terminal) and running.terminal or record.details.terminal
  local state = terminal and pix.window.state(terminal)
  if
    terminal
    and (state == "open" or state == "dead")
    and not holds_another_session(terminal, record.session)
  then
    return terminal
  end
end

--- Marks it as closed, and closes its window.
---@param record pix.DelegationRecord
function closing.end_session(record)
  local running = running_session(record.session)
  local terminal = window_of(records.get(record.id) or record, running)
  -- First, so that its end is not reported as gone.
  pix.delegations.report(record.id, { type = "closed" })
  closing.withdraw_own_mail(records.get(record.id) or record)
  if running and marker(running.terminal) and not pix.harnesses.get(running.harness).can.hooks then
    -- This also ends its run where a person has gone on to another session, and the window has to stay.
    pcall(pix.request, running, { type = "stop" }, { timeout = 5 })
  end
  if terminal then
    pix.window.close(terminal)
    for _ = 1, EXIT_LOOKS do
      if pix.sessions.state(record.session) == "closed" then
        break
      end
      pix.sleep(EXIT_PAUSE)
    end
    pix.delegations.catch_up(record)
  end
  -- To its Pi, the closing of a server's last window looks like a crash of tmux.
  pcall(pix.call, "restore", { target = { record.session }, forget = true })
end

---@param record pix.DelegationRecord
---@return string? what_stays
local function remove_worktree(record)
  return removal.occupied(assert(records.tree(record)))
    or records.with_worktree_lock(record, function(latest, tree)
      if tree.removed then
        return nil
      end
      local _, why, has_work = pcall(removal.if_spent, latest, false)
      local name = require("lib.shell").quote(record.name)
      local advice = has_work and (" `pix merge %s` or `pix discard %s` ends it."):format(name, name) or ""
      return why and ("Its worktree and branch stay, because %s.%s"):format(tostring(why), advice)
    end)
end

--- Closing it again tries once more to remove its worktree.
---@param record pix.DelegationRecord
---@return pix.Delegation
function closing.close(record)
  closing.end_session(record)
  require("delegate.copy").release(record)
  local left = {}
  if running_session(record.session) then
    left[1] = "Its session is open elsewhere, and stays."
  end
  left[#left + 1] = record.worktree and remove_worktree(record)
  local delegation = records.public(record)
  delegation.problem = left[1] and table.concat(left, " ")
  return delegation
end

return closing
