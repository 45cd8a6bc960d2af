local tally = require("lib.tally")

local function line(sessions, phases)
  return tally.line(tally.of(sessions, phases))
end

pix.test("a delegate and its session count once, and a subagent only if it needs a person", function(t)
  local sessions = {
    { id = "asks", status = "needs_you" },
    { id = "works", status = "working" },
    { id = "checked", status = "idle" },
    { id = "done", status = "idle" },
    { id = "helper", status = "working", subagent = true },
    { id = "idle", status = "idle" },
  }
  local phases = { asks = "needs_you", held = "needs_you", works = "working", checked = "checking" }
  phases.done, phases.exited, phases.later, phases.broke = "ready", "ready", "queued", "failed"
  t.same(line(sessions, phases), "2 need you · 2 working · 2 ready · 1 failed")
end)

pix.test("work that a reboot cut off is not at work, and idle sessions show only alone", function(t)
  t.same(line({}, { gone = "working" }), "")
  t.same(line({ { id = "a", status = "idle" } }, {}), "1 idle")
  t.same(line({ { id = "a", status = "needs_you", subagent = true } }, {}), "1 needs you")
end)
