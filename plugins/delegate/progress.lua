-- Works out what has become of a delegation, and tells its parent.
--
-- The delegate's host, the parent's host and any shell may do so at the same time, and any of them may be killed.
-- So each step starts from stored facts, and is harmless to repeat.

local records = require("delegate.records")
local running_session = require("lib.running_session")
local texts = require("delegate.texts")

local progress = {}

---@type table<string, "failed"|"stopped">
local TASK_ENDINGS = { failed = "failed", aborted = "stopped", cancelled = "stopped" }
local FIRST_PAUSE, LONGEST_PAUSE = 0.02, 5
--- In case the session closed just before the wait began.
local LONGEST_WAIT = 30

--- Notes where it runs. Both its starter and its own host do, in case the other is killed.
---@param session pix.Session
---@return pix.DelegationRecord?
function progress.note_start(session)
  return records.update(session.id, function(record)
    record.pid, record.file = record.pid or session.pid, session.file
    record.model, record.thinking = record.model or session.model, record.thinking or session.thinking
    record.terminal = session.terminal and session.terminal.tmux_marker and session.terminal
      or record.terminal
  end)
end

---@param record pix.DelegationRecord
---@return boolean
local function has_lost_its_window(record)
  if not record.terminal then
    return os.time() > record.start_by
  end
  local was_asked, state = pcall(pix.tmux.state, record.terminal)
  return was_asked and state ~= "open"
end

---@param said pix.Said?
---@return boolean
local function is_final_reply(said)
  return said ~= nil and said.role == "assistant" and #said.calls == 0 and not said.error
end

--- All its final replies, if its transcript ends with one. A late steer's reply must not replace the report before it.
---@param record pix.DelegationRecord
---@return string?
local function replies(record)
  local was_read, messages = pcall(pix.sessions.messages, { id = record.id, file = record.file })
  local finals = {}
  for _, said in ipairs(was_read and messages or {}) do
    finals[#finals + 1] = is_final_reply(said) and (said.at or "") >= record.started_at and said.text or nil
  end
  return was_read and is_final_reply(messages[#messages]) and finals[1] and table.concat(finals, "\n\n")
    or nil
end

---@param record pix.DelegationRecord
---@param session pix.Session?
---@param status "done"|"failed"|"stopped"
---@param text string
---@return pix.DelegationRecord?
local function finish(record, session, status, text)
  local is_known, known = pcall(function()
    return session or pix.sessions.get(record.id)
  end)
  local result = {
    status = status,
    text = texts.capped(text, record),
    cost = is_known and known.cost or 0,
    changes = record.worktree and require("delegate.worktree").changes(record.worktree),
  }
  return records.update(record.id, function(latest)
    latest.result = latest.result or not latest.closed and result or nil
  end)
end

--- Brings the record up to date.
---@param id string
---@param ending pix.Session? Given by the delegate's own host, as its session ends.
---@return pix.DelegationRecord?
function progress.observe(id, ending)
  local record = records.get(id)
  if not record or record.result or record.closed then
    return record
  end
  -- The task first: it also fails when its session ends, but only after that has stopped being listed.
  local task = pix.mail.get(records.task_id(record))
  local session = not ending and running_session(id) or nil
  local has_same_pi = session and (record.pid or session.pid) == session.pid
  local status = task and (has_same_pi or task.state == "aborted") and TASK_ENDINGS[task.state]
  local is_quiet = not session or session.settled
  if task and task.state == "answered" then
    return finish(record, session or ending, "done", record.file and replies(record) or task.answer or "")
  elseif has_same_pi and not (status and is_quiet) then
    -- After an abort it may go on with a message that corrects the task.
    return record
  elseif not (status or session or ending or record.gone or has_lost_its_window(record)) then
    return record
  end
  local reply = record.file and is_quiet and replies(record)
  if reply then
    return finish(record, session or ending, "done", reply)
  elseif task and status then
    return finish(record, session or ending, status, task.reason or "")
  end
  return record.gone and record or records.update(id, function(latest)
    latest.gone = true
  end)
end

---@param record pix.DelegationRecord?
---@return "gone"|"result"|nil
function progress.untold(record)
  local news = record and (record.result and "result" or record.gone and not record.closed and "gone") or nil
  return record and news ~= record.told and news or nil
end

--- Only while holding the delegation's lock.
---@param record pix.DelegationRecord
function progress.mark_told(record)
  local news = progress.untold(record)
  records.update(record.id, function(latest)
    latest.told = news or latest.told
  end)
end

--- A caller that waits holds the lock, and takes the news itself. If it gives up or dies, this goes ahead.
---@param record pix.DelegationRecord?
function progress.tell_parent(record)
  if not (record and record.parent and progress.untold(record)) then
    return
  end
  pix.lock(record.id, function()
    local latest = records.get(record.id)
    local news = progress.untold(latest)
    if not (latest and news) then
      return
    end
    local key = ("%s-%s"):format(news, record.id)
    if not pix.mail.get(key) then
      local options = { id = key, mode = "follow_up", queue = true, anonymous = true, is_hop = false }
      pix.send({ id = record.parent }, texts.news(latest), options)
    end
    progress.mark_told(latest)
  end)
end

--- Waits until it has a result, is gone or is closed. A tool stops early when a steer arrives.
---@param id string
---@return pix.DelegationRecord? record None if it did not start.
function progress.await(id)
  local pause = 0
  while true do
    local record = progress.observe(id)
    if not record or not records.is_running(record) then
      return record
    end
    local task = pix.mail.get(records.task_id(record))
    local session = running_session(id)
    local has_task = task and not TASK_ENDINGS[task.state]
    if session and (has_task or not session.settled) then
      local wait = has_task and pix.mail.wait or pix.sessions.wait
      local ok, result =
        pcall(wait, has_task and records.task_id(record) or session, { timeout = LONGEST_WAIT })
      local err = result --[[@as pix.Error]]
      -- An ending is no error here, and a deadlock is.
      local is_stuck = not ok and not err.data and err.kind ~= "timeout" and running_session(id)
      if not ok and err.kind == "interrupted" or is_stuck then
        error(err, 0)
      end
      pause = 0
    else
      -- It is starting, or its host is, or its window is just closing.
      pause = math.min(pause * 1.2 + FIRST_PAUSE, LONGEST_PAUSE)
      pix.sleep(pause)
    end
  end
end

return progress
