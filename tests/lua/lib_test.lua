local check = require("check")
local machines = require("lib.machines")
local shell = require("lib.shell")
local watches = require("watch.records")

check.test("a quoted word reaches a program unchanged", function()
  for _, word in ipairs({ "plain", "", "two words", "it's", "$(x) `y` \\ *", "a\nb" }) do
    check.same(pix.exec({ "sh", "-c", "printf %s " .. shell.quote(word) }).stdout, word)
  end
end)

check.test(
  "another machine's session is named there by its id, and by its pid if it is open twice",
  function()
    local session = { id = "long-id", short_id = "short" }
    machines.mark(session, "box")
    check.same({ session.short_id, machines.target(session) }, { "box:short", "long-id" })
    check.same(machines.target({ id = "long-id", short_id = "box:short@7" }), "short@7")
  end
)

check.test("a watch is shown as it could be typed", function()
  check.same(watches.schedule({ every = 7200 }), "every 2h")
  check.same(watches.schedule({ every = 90 }), "every 90s")
  check.same(watches.command({ command = { "make && ls" } }), "make && ls")
  check.same(watches.command({ command = { "echo", "a b" } }), "echo 'a b'")
end)
