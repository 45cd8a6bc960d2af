-- What the board's keys do to sessions.

local in_background = require("board.background")
local machines = require("lib.machines")
local state = require("board.state")
local status = require("lib.status")

local actions = {}

--- Messages that could not be sent, for the next try.
---@type table<string, string>
local drafts = {}

---@param session table
---@param command string
local function leave_for(session, command)
  local target = machines.target(session)
  state.leave(function()
    if session.host then
      pix.become({ "pix", "--host", session.host, command, target })
    end
    pix.call(command, { target = target })
  end)
end

---@param session pix.Session
local function go_to(session)
  local layer = status.layer(session)
  if layer == "none" or layer and (session.host or pix.window.attach_command(session.terminal)) then
    return leave_for(session, "attach")
  end
  machines.run(session, "attach")
  -- A popup of tmux has no pane, and would cover the session.
  if layer == "tmux" and (pix.window.here() or {}).layer ~= "tmux" then
    state.leave()
  end
end

--- A delegate that has exited is opened again.
---@param session pix.Session
function actions.jump(session)
  in_background(not session.live and "Resuming…" or nil, function()
    go_to(session.live and session or pix.sessions.wake({ id = session.id }))
  end)
end

---@param hit pix.Hit
function actions.resume(hit)
  local closed = { id = hit.session, short_id = hit.short_id, host = hit.host }
  if hit.host then
    return leave_for(closed, "resume")
  elseif
    pix.harnesses.get(hit.harness).resumes_anywhere and not require("lib.running_session")(hit.session)
  then
    return in_background(nil, function()
      local opening = pix.call("resume", { target = hit.session })
      state.leave(function()
        pix.become(opening.argv, { cwd = opening.cwd })
      end)
    end)
  end
  in_background("Resuming…", function()
    local session = pix.sessions.wake(closed)
    state.found, state.selected = nil, state.key(session)
    go_to(session)
  end)
end

---@param session pix.Session
function actions.message(session)
  local key = state.key(session)
  local function send(text)
    in_background("Sending…", function()
      local ok, err =
        pcall(machines.run, session, "send", { text = text, queue = session.live, wake = not session.live })
      drafts[key] = not ok and text or nil
      if not ok then
        error(err, 0)
      end
      local is_running = session.host or require("lib.running_session")(session.id)
      local sentence = is_running and "Sent to %s." or "%s has closed, and gets it at its next start."
      return sentence:format(status.label(session))
    end, true)
  end
  local label = (session.dialog and "Message (no answer to its dialog) to " or "Message to ")
    .. status.label(session)
  state.question = { label = label, text = drafts[key] or "", done = send }
end

---@param session pix.Session
function actions.ask(session)
  local function ask(question)
    in_background("Asking…", function()
      local answer = machines.run(session, "btw", { question = question }).text
      local texts = { { text = "> " .. question, style = "dim" }, { text = answer } }
      state.page = { title = status.label(session), texts = texts, full = true, scroll = 0 }
    end)
  end
  state.question = { label = "Side question to " .. status.label(session), text = "", done = ask }
end

---@param session pix.Session
function actions.abort(session)
  in_background("Aborting…", function()
    local sentence = machines.run(session, "abort").aborted and "Told %s to stop." or "%s was idle."
    return sentence:format(status.label(session))
  end, true)
end

---@param session pix.Session
---@param level string
function actions.prioritise(session, level)
  in_background(nil, function()
    machines.run(session, "priority", { level = level })
  end, true)
end

---@param session pix.Session
---@param dialog pix.Dialog The one that the person has seen.
---@param args table<string, any>
function actions.answer(session, dialog, args)
  args.dialog = dialog.id
  in_background(nil, function()
    local done = machines.run(session, "answer", args)
    return pix.commands().answer.render(done, { via = "call", json = false, terminal = false })
  end, true)
end

---@param session pix.Session
---@param dialog pix.Dialog
function actions.type_answer(session, dialog)
  local function answer(text)
    actions.answer(session, dialog, { value = text })
  end
  local label = dialog.kind == "select" and "Option or its number" or "Answer"
  state.question = { label = label, text = "", done = answer, may_be_empty = dialog.kind == "input" }
end

---@param session pix.Session
function actions.stop(session)
  local function stop()
    in_background("Stopping…", function()
      machines.run(session, "stop")
      return ("Stopped %s."):format(status.label(session))
    end, true)
  end
  state.confirmation = { text = ("End the session %s?"):format(status.label(session)), agreed = stop }
end

---@param item pix.BoardItem
function actions.budget(item)
  local function set(sum)
    in_background(nil, function()
      local balance = item.workflow and pix.call("budget", { target = item.name, usd = sum })
        or machines.run(item, "budget", { usd = sum })
      return pix.commands().budget.render(balance, { via = "call", json = false, terminal = false })
    end, true)
  end
  state.question =
    { label = ("Budget of %s in dollars, or none"):format(status.label(item)), text = "", done = set }
end

--- On the selected row's machine and in its folder.
---@param item pix.BoardItem?
---@param command "spawn"|"delegate"
---@param args table<string, any>
---@return table started A session or a delegation.
local function start_beside(item, command, args)
  args.cwd = item and item.cwd
  return machines.call(item and item.host, command, args)
end

---@param item pix.BoardItem?
function actions.open(item)
  local function spawn(name)
    in_background("Starting Pi…", function()
      local session = start_beside(item, "spawn", { name = name:match("%S.*"), pi_args = {} })
      session.host = item and item.host
      state.selected = state.key(session)
      return ("Started %s. Enter goes there."):format(status.name(session))
    end, true)
  end
  state.question = { label = "Name of the new session", text = "", done = spawn, may_be_empty = true }
end

---@param item pix.BoardItem?
function actions.delegate(item)
  local function delegate(task)
    in_background("Delegating…", function()
      local git = { "git", "-C", item and item.cwd or ".", "rev-parse", "--verify", "HEAD" }
      local has_git, found = pcall(pix.exec, git)
      local worktree = not (item and item.host) and has_git and found.ok
      drafts.task = task
      local args = require("board.task_line")(task) --[[@as table]]
      args.worktree = worktree
      local delegation = start_beside(item, "delegate", args)
      drafts.task = nil
      return ("%s is working%s."):format(delegation.name, worktree and " in a worktree" or "")
    end, true)
  end
  local flags = ("--label NAME\n--agent %s\n--harness %s"):format(
    table.concat(require("delegate.agents").names(), "|"),
    table.concat(require("lib.params").harnesses(), "|")
  )
  local hint = { title = "Before the task, you can type", texts = { { text = flags } }, fit = true }
  state.question = { label = "Task for a delegate", text = drafts.task or "", done = delegate, hint = hint }
end

function actions.restore()
  in_background("Restoring…", function()
    return ("Restored %s."):format(require("lib.count")(#pix.call("restore"), "session"))
  end, true)
end

function actions.filter()
  local function apply(text)
    state.filter = text
  end
  state.found, state.question = nil, { label = "Filter", text = state.filter, done = apply, typed = apply }
end

---@param is_local boolean
function actions.search(is_local)
  local function search(query)
    in_background("Searching…", function()
      local hits = pix.call("search", { query = { query }, limit = 100, ["local"] = is_local })
      -- Hits in old sessions have no entry id to tell them apart.
      for position, hit in ipairs(hits) do
        hit.position = position
      end
      state.found = hits[1] and { query = query, hits = hits } or pix.error("Nothing found.")
      state.position, state.selected = 1, nil
    end)
  end
  state.question = { label = "Search history", text = "", done = search }
end

return actions
