-- Keeps the board true until someone leaves it.

local machines = require("lib.machines")
local press = require("board.keys")
local state = require("board.state")
local view = require("board.view")

--- Changes that come together are drawn once.
local FRAME_SECONDS = 0.01
local RECONNECT_SECONDS = 10
--- Ages change even when nothing else does.
local TICK_SECONDS = 5

local is_due, height = false, 50

---@param event pix.Change
local function apply(event)
  state.sessions[state.key(event.session)] = event.type ~= "end" and event.session or nil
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
  local assumed = height
  height = pix.screen.draw(view(assumed))
  if height > assumed then
    pix.screen.draw(view(height))
  end
end

local function redraw_soon()
  if not is_due and not state.has_left then
    is_due = true
    pix.task(function()
      pix.sleep(FRAME_SECONDS)
      is_due = false
      draw()
    end)
  end
end

--- Returns once the terminal has gone.
---@param others string[]
local function serve(others)
  local parts = {
    function()
      for key, text in pix.screen.read do
        if key ~= "resize" then
          press(key, text, #others == 0)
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
      while true do
        state.redraw()
        pix.sleep(TICK_SECONDS)
      end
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
  state.redraw = redraw_soon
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
    for _, errand in ipairs(state.errands) do
      errand:wait()
    end
    if afterwards then
      afterwards()
    end
  end
end
