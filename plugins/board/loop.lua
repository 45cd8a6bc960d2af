-- The board's main loop: it reads keys and events, and redraws.

local frames = require("board.frames")
local machines = require("lib.machines")
local press = require("board.keys")
local records = require("board.records")
local state = require("board.state")
local view = require("board.view")

local RECONNECT_SECONDS = 10

--- Sessions come and go in bursts, as when tmux ends.
local LOST_PAUSE_SECONDS = 0.2
--- So that the first frames do not wait for git.
local CATCH_UP_PAUSE_SECONDS = 0.2

--- What has to be read again before the next frame.
local is_work_stale, is_lost_stale = true, false

local function refresh_soon()
  is_work_stale = true
  state.redraw()
  if not (is_lost_stale or state.has_left) then
    is_lost_stale = true
    pix.task(function()
      pix.sleep(LOST_PAUSE_SECONDS)
      is_lost_stale = false
      records.read_lost()
      state.redraw()
    end)
  end
end

---@param event pix.Change
local function apply(event)
  local session = event.session
  local key = ("%s/%s/%s"):format(session.host or "", session.id, session.pid)
  local has_spent = (state.sessions[key] or session).cost ~= session.cost
  state.sessions[key] = event.type ~= "end" and session or nil
  if not session.host and event.type ~= "change" then
    refresh_soon()
  end
  -- A workflow's cost is that of the sessions which work for it.
  is_work_stale = is_work_stale or (has_spent and state.workflows[1] ~= nil)
  state.redraw()
end

---@param machine string
local function follow_machine(machine)
  while true do
    ---@type boolean, any
    local ok, err = pcall(function()
      -- With no session there, a stream says nothing, and would not show that the machine is back.
      pix.remote.call(machine, { "eval", "true" }, { timeout = RECONNECT_SECONDS })
      state.unreachable[machine] = nil
      state.redraw()
      for event in pix.remote.stream(machine, { "events" }) do
        machines.mark(event.session, machine)
        apply(event)
      end
    end)
    state.unreachable[machine] = ok and machine .. " is unreachable" or err.message
    for key, session in pairs(state.sessions) do
      state.sessions[key] = session.host ~= machine and session or nil
    end
    state.redraw()
    pix.sleep(RECONNECT_SECONDS)
  end
end

local function draw()
  if is_work_stale then
    is_work_stale = false
    local ok, err = pcall(records.read_work)
    state.notice = not ok and { text = tostring(err), style = "red" } or state.notice
  end
  local height, width = state.height, state.width
  state.height, state.overflow, state.width = pix.screen.draw(view())
  if state.height ~= height or state.width ~= width then
    state.overflow = select(2, pix.screen.draw(view()))
  end
  local dialog = state.dialog_in_sight()
  if dialog and state.overflow <= (state.page and state.page.scroll or 0) then
    state.seen_dialog = dialog.id
  end
end

local function ask_questions()
  while state.question do
    local question = assert(state.question)
    state.question, state.hint = nil, question.hint
    draw()
    local text = pix.screen.input(question.label, question.text, question.typed and function(typed)
      question.typed(typed)
      draw()
    end)
    state.hint = nil
    if text and (question.may_be_empty or text:find("%S")) then
      question.done(text)
    elseif question.typed then
      question.typed("")
    end
  end
end

--- Returns once the terminal has gone.
---@param others string[]
local function serve(others)
  refresh_soon()
  local parts = {
    function()
      for key, text in pix.screen.read do
        if key ~= "resize" then
          press(key, text, #others == 0)
          ask_questions()
        end
        draw()
      end
    end,
    function()
      for event in pix.sessions.events() do
        apply(event)
      end
    end,
    function()
      local changes = pix.delegations.changes()
      pix.task(function()
        pix.sleep(CATCH_UP_PAUSE_SECONDS)
        pcall(records.catch_up)
      end)
      for _ in changes do
        is_work_stale = true
        frames.request()
      end
    end,
    function()
      frames.keep_drawing(draw)
    end,
  }
  for _, machine in ipairs(others) do
    parts[#parts + 1] = function()
      follow_machine(machine)
    end
  end
  pix.race(parts)
end

---@param others string[]
---@return fun() afterwards What needs the terminal back first.
return function(others)
  local afterwards
  local serving = pix.task(function()
    serve(others)
    state.leave()
  end)
  state.redraw, state.refresh = frames.request, refresh_soon
  -- Cancelling also ends what it has begun, such as a side question.
  state.leave = function(next_step)
    state.has_left, afterwards = true, next_step
    serving:cancel()
  end
  local _, err = pcall(serving.wait, serving)
  if not state.has_left then
    error(err, 0)
  end
  return function()
    for _, task in ipairs(state.lasting_tasks) do
      task:wait()
    end
    if afterwards then
      afterwards()
    end
  end
end
