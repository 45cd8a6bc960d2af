local subjects = require("delegate.merge.subjects")

local TASK = "\n# Add the orders table.\r\nIt needs an index."

pix.test("a lone commit names the work, and otherwise the task does", function(t)
  local lone = { task = TASK, messages = { "Add orders\n\nWith an index.\n" } }
  t.same(subjects.of_merge(lone, "main"), 'Merge "Add orders" into main')
  t.same(subjects.of_squash(lone), lone.messages[1])
  local several = { task = TASK, messages = { "wip\n", "Fix it\n" } }
  t.same(subjects.of_squash(several), "Add the orders table\n\n- wip\n- Fix it")
  t.same(subjects.of_rest(several), "Add the orders table")
end)

pix.test("without a task the files do, and a long line is cut", function(t)
  t.same(subjects.of_rest({ messages = {}, files = { "a", "b" } }), "Change a, b")
  t.same(utf8.len(subjects.of_rest({ task = ("é"):rep(500), messages = {} })), 72)
end)
