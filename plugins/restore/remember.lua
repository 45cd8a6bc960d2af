-- Keeps each session that a person has open, or that pix runs without a terminal, in the store,
-- until someone closes it on purpose.

---@class pix.OpenSession
---@field session string
---@field short_id string
---@field pid integer
---@field harness? pix.Harness
---@field name? string
---@field cwd string
---@field pi_args string[]
---@field window? string
---@field tmux_session? string
---@field layer? string
---@field position? table From `pix.window.position`.
---@field opened_at string
---@field unseen? boolean
---@field cut_off? boolean It was in a run.

--- For a window layer to answer as the session ends. kitty's command line can take a second on a busy machine.
local LAYER_SECONDS = 3
local CUT_OFF = "its last run was cut off"

--- Changes only this process's own entry.
---@param session pix.Session
---@param change fun(open: pix.OpenSession): pix.OpenSession?
local function update(session, change)
  pix.store.update(session.id, function(open)
    if open and open.pid == session.pid then
      return change(open)
    end
    return open
  end)
end

---@param session pix.Session
local function note_place(session)
  local ok, position = pcall(pix.window.position, session.terminal)
  update(session, function(open)
    open.name = session.name
    if ok and position then
      open.position, open.tmux_session, open.window = position, position.tmux_session, position.window
    end
    return open
  end)
end

--- When a person closes a window, its layer lives on without it. At a shutdown, either both are there or neither is.
---@param session pix.Session
---@return boolean
local function was_window_closed(session)
  -- Only the layer itself can tell. pix's keeper ends in both cases.
  local terminal = {}
  for key, value in pairs(session.terminal or {}) do
    terminal[key] = key ~= "keeper" and value or nil
  end
  local ok, state = pcall(pix.window.state, terminal)
  return ok and state == "gone"
end

---@param session pix.Session
---@return boolean
local function has_hooks(session)
  return pix.harnesses.get(session.harness).can.hooks
end

---@param session pix.Session
---@return boolean
local function is_kept(session)
  local is_headless = (session.terminal or {}).layer == "none" and not session.subagent
  -- Without hooks, a harness may not have named its file yet, and may keep none of a session that was never used.
  local can_resume = has_hooks(session) and session.file ~= nil
    or not has_hooks(session) and (session.messages > 0 or session.terminal ~= nil)
  return (session.mode == "tui" or is_headless) and can_resume and not os.getenv("PIX_TRANSIENT")
end

---@param open pix.OpenSession
---@return boolean
local function is_open_elsewhere(open)
  for _, session in ipairs(pix.sessions.list({ live = true })) do
    if session.id == open.session and session.pid == open.pid then
      return true
    end
  end
  return false
end

--- A crash can come between a run's last reply and the note that the run is over.
---@param session pix.Session
---@return boolean
local function ends_with_reply(session)
  local ok, messages = pcall(pix.sessions.messages, session, { last = 1 })
  local last = ok and messages[1] or {}
  return last.role == "assistant" and #last.calls == 0 and not last.error
end

local is_remembered = false

---@param session pix.Session
---@param args string[]?
local function remember(session, args)
  is_remembered = true
  local before = pix.store.get(session.id)
  local was_lost = before and before.pid ~= session.pid and not is_open_elsewhere(before)
  pix.store.update(session.id, function(open)
    open = open or { session = session.id, opened_at = pix.now() }
    open.short_id, open.pid, open.cwd = session.short_id, session.pid, session.cwd
    open.name, open.harness, open.pi_args = session.name, session.harness, args or open.pi_args
    open.layer = (session.terminal or {}).layer
    if open.layer ~= "tmux" then
      open.position, open.tmux_session, open.window = nil, nil, nil
    end
    return open
  end)
  if was_lost and (before.unseen or before.cut_off) then
    local was_cut_off = before.cut_off and not ends_with_reply(session)
    local failure = was_cut_off and CUT_OFF or nil
    pcall(pix.request, session, { type = "mark_unseen", unseen = true, failure = failure })
  end
  note_place(session)
end

pix.on("session_start", function(event, ctx)
  if is_kept(ctx.session) then
    remember(ctx.session, event.pi_args)
  end
end)

pix.on("agent_start", function(_, ctx)
  if is_kept(ctx.session) then
    update(ctx.session, function(open)
      open.cut_off = true
      return open
    end)
  end
end)

-- As Pi shuts down it aborts its run, but the session does not settle. So `cut_off` then stays.
pix.on("status", function(changed)
  local session = changed --[[@as pix.Session]]
  if not (is_kept(session) and session.live) then
    return
  elseif not (is_remembered or has_hooks(session)) then
    remember(session)
  end
  if session.settled then
    update(session, function(open)
      open.name, open.cwd = session.name, session.cwd
      open.unseen, open.cut_off = session.unseen or nil, session.detail == CUT_OFF or nil
      return open
    end)
  elseif not has_hooks(session) then
    -- No event tells of such a session's runs.
    update(session, function(open)
      open.cut_off = open.cut_off or session.status == "working" or nil
      return open
    end)
  end
end)

pix.on("agent_settled", function(_, ctx)
  if is_kept(ctx.session) then
    note_place(ctx.session)
  end
end)

pix.on("session_shutdown", function(event, ctx)
  local session = ctx.session --[[@as pix.Session]]
  if not is_kept(session) or event.reason == "reload" or event.reason == "upgrade" then
    return
  end
  -- A window also closes when its Pi crashes.
  if not event.cause or event.cause == "signal" and was_window_closed(session) then
    update(session, function() end)
  else
    note_place(session)
  end
end, { timeout = LAYER_SECONDS })
