-- Two lines on where a session stands, published on its record.

local params = require("lib.params")
local side_calls = require("lib.side_calls")

local LINE_COLUMNS = 300
local PROMPT = "Someone is coming back to this session. Tell them in exactly two short lines of plain text: "
  .. "first the goal and how far it is, then the next step or what is needed from them. No tool can be run."

local settings = pix.settings({ { name = "after_idle", type = "duration" } })

---@param session pix.Session
---@return pix.SideCall
local function recap(session)
  local call, lines = pix.replay.ask(session, PROMPT), {}
  for line in call.text:gmatch("%S[^\n]*") do
    lines[#lines + 1] = #lines < 2 and pix.ui.fit(line, LINE_COLUMNS) or nil
  end
  call.text = lines[1] and table.concat(lines, "\n") or pix.error("the model gave no recap")
  pix.publish("recap", call.text)
  pix.publish("recap_at", pix.now())
  return call
end

pix.handle("recap.write", function(_, ctx)
  return recap(ctx.session)
end)

if settings.after_idle then
  ---@type pix.Task?
  local countdown

  local function stop_countdown()
    return countdown and countdown:cancel()
  end

  pix.on("agent_start", stop_countdown)
  pix.on("agent_settled", function(_, ctx)
    stop_countdown()
    countdown = pix.task(function()
      pix.sleep(settings.after_idle)
      recap(ctx.session)
    end)
  end)
end

pix.command({
  name = "recap",
  group = "See",
  description = "Have a session say in two lines where it stands, and put that on its record if it runs.\n"
    .. "It is a name for `summary --short`. `last` prints its own answer, and `btw` asks your own question.",
  params = {
    params.target({ closed = true }),
    { name = "timeout", type = "duration", help = "Give up after this long" },
  },
  slash = ".",
  run = function(args)
    return side_calls.request(args, "recap.write")
  end,
  render = function(call, ctx)
    return side_calls.render(call.text, call, ctx)
  end,
})
