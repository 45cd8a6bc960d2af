-- Shows delegations, and closes them.

local progress = require("delegate.progress")
local records = require("delegate.records")
local running_session = require("lib.running_session")
local texts = require("delegate.texts")

local manage = {}

local STATE_STYLES = { running = "cyan", done = "green", gone = "red", unknown = "yellow", closed = "dim" }
local EXIT_LOOKS, EXIT_PAUSE = 100, 0.05

---@class pix.Delegation
---@field id string
---@field short_id string
---@field name string
---@field agent string
---@field parent? string
---@field model? string
---@field thinking? string
---@field auto_exit boolean
---@field state "running"|"done"|"gone"|"closed"|"unknown"
---@field problem? string Why its state is unknown, or what a close left in place.
---@field window? string
---@field file? string
---@field worktree? string
---@field branch? string
---@field started_at string
---@field fork? pix.ForkState
---@field result? pix.DelegationResult

---@param record pix.DelegationRecord
---@return pix.Delegation
function manage.view(record)
  local tree = record.worktree and not record.worktree.removed and record.worktree or {}
  return {
    id = record.id,
    short_id = record.id:sub(-8),
    name = record.name,
    agent = record.agent,
    parent = record.parent,
    model = record.model,
    thinking = record.thinking,
    auto_exit = record.auto_exit,
    state = record.closed and "closed" or record.result and "done" or record.gone and "gone" or "running",
    window = record.terminal and record.terminal.tmux_window,
    file = record.file,
    worktree = tree.path,
    branch = tree.branch,
    started_at = record.started_at,
    fork = record.fork,
    result = record.result,
  }
end

---@param record pix.DelegationRecord
---@return pix.Delegation
function manage.status(record)
  local latest = progress.observe(record.id) or record
  progress.tell_parent(latest)
  local delegation = manage.view(latest)
  if delegation.state == "running" and latest.terminal then
    local was_asked, result = pcall(pix.tmux.state, latest.terminal)
    if not was_asked then
      local err = result --[[@as pix.Error]]
      delegation.state, delegation.problem = "unknown", ("%s. %s"):format(err.message, err.hint or "")
    end
  end
  return delegation
end

---@param record pix.DelegationRecord
---@param spares_ignored boolean
---@return string? what_stays
function manage.remove_worktree(record, spares_ignored)
  local tree = record.worktree
  if not tree or tree.removed then
    return nil
  end
  local occupant = pix.sessions.list({ live = true, cwd = tree.path })[1]
  if occupant then
    return ("Its worktree %s stays, because %s runs in it."):format(
      tree.path,
      occupant.name or occupant.short_id
    )
  end
  local why_kept = require("delegate.worktree").remove_if_spent(tree, spares_ignored)
  records.update(record.id, function(latest)
    latest.worktree.removed = not why_kept or nil
  end)
  local advice = "To discard it: git worktree remove --force %s; git branch -D %s"
  local path = require("lib.shell").quote(tree.path)
  return why_kept
    and ("Its worktree and branch stay, because %s. " .. advice):format(why_kept, path, tree.branch)
end

---@param id string
---@param is_closed boolean?
local function set_closed(id, is_closed)
  records.update(id, function(record)
    record.closed = is_closed
  end)
end

--- As after /new in its window.
---@param terminal pix.Terminal
---@param id string
---@return boolean
local function holds_another_session(terminal, id)
  local holds_any, holds_its_own = false, false
  for _, session in ipairs(pix.sessions.list({ live = true })) do
    local is_there = (session.terminal or {}).tmux_marker == terminal.tmux_marker
    holds_any, holds_its_own = holds_any or is_there, holds_its_own or is_there and session.id == id
  end
  return holds_any and not holds_its_own
end

--- Closing it again tries once more to remove its worktree.
---@param record pix.DelegationRecord
---@return pix.Delegation
function manage.close(record)
  progress.tell_parent(progress.observe(record.id))
  local terminal = (records.get(record.id) or record).terminal
  local has_window = terminal
    and pix.tmux.state(terminal) ~= "gone"
    and not holds_another_session(terminal, record.id)
  -- First, so that its end is not reported as gone.
  set_closed(record.id, true)
  if has_window then
    local ok, err = pcall(pix.tmux.kill, terminal)
    if not ok then
      set_closed(record.id, record.closed)
      error(err, 0)
    end
  end
  pcall(pix.mail.cancel, records.task_id(record))
  for _ = 1, has_window and EXIT_LOOKS or 0 do
    if not running_session(record.id) then
      break
    end
    pix.sleep(EXIT_PAUSE)
  end
  local left = { running_session(record.id) and "Its session is open elsewhere, and stays." or nil }
  -- To its Pi, the closing of a server's last window looks like a crash of tmux.
  pcall(pix.call, "restore", { target = { record.id }, forget = true })
  left[#left + 1] = manage.remove_worktree(record, false)
  local delegation = manage.view(records.get(record.id) or record)
  delegation.problem = left[1] and table.concat(left, " ")
  return delegation
end

---@param delegation pix.Delegation
---@return string
function manage.describe(delegation)
  local record = records.get(delegation.id)
  if record and (record.result or record.gone) then
    return (record.closed and "It is closed. " or "") .. texts.news(record)
  end
  local lines = { ("Delegate %s (%s) is %s."):format(delegation.name, delegation.id, delegation.state) }
  for _, field in ipairs({ "problem", "model", "window", "file", "branch", "worktree" }) do
    lines[#lines + 1] = delegation[field]
      and ("%s: %s"):format(field:gsub("^.", string.upper), delegation[field])
  end
  return table.concat(lines, "\n")
end

---@param delegations pix.Delegation[]
---@return string
function manage.draw(delegations)
  local rows, problem = {}, nil
  for i, delegation in ipairs(delegations) do
    local result = delegation.result
    local went_wrong = delegation.state == "done" and result and result.status ~= "done" and result.status
    problem = problem or delegation.problem
    rows[i] = {
      id = { text = delegation.short_id, style = "dim" },
      name = delegation.name,
      state = went_wrong and { text = "done, " .. went_wrong, style = "red" }
        or { text = delegation.state, style = STATE_STYLES[delegation.state] },
      model = delegation.model and delegation.model:match("[^/]*$"),
      age = pix.ui.age(delegation.started_at),
      cost = result and ("$%.2f"):format(result.cost),
      branch = delegation.branch,
      result = result and pix.ui.fit(result.text, 200),
    }
  end
  local drawn = pix.ui.table(rows, {
    "id",
    "name",
    "state",
    { key = "model", shrink = true },
    { key = "age", right = true },
    { key = "cost", right = true },
    { key = "branch", shrink = true },
    { key = "result", shrink = true },
  })
  return drawn .. (problem and "\n\n" .. problem or "")
end

return manage
