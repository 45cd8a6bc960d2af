local comments = require("board.diff.comments")
local patch = require("board.diff.patch")

local PATCH = [[
diff --git a/a b/c b/a b/c
index 1..2 100644
--- a/a b/c
+++ b/a b/c
@@ -10,3 +20,3 @@ heading
 kept
--- a removed comment
+++ an added one
\ No newline at end of file
diff --git a/old b/longer name
similarity index 100%
rename from old
rename to longer name
diff --git "a/t\tb" "b/t\tb"
new file mode 100644
Binary files /dev/null and "b/t\tb" differ
]]

pix.test("names, numbers and lines that look like headers are read right", function(t)
  local read = patch.read(PATCH)
  t.same(read.files, {
    { path = "a b/c", line = 1, added = 1, removed = 1 },
    { path = "longer name", line = 7, added = 0, removed = 0 },
    { path = "t\\tb", line = 9, added = 0, removed = 0 },
  })
  t.same({ read.numbers[3], read.numbers[4], read.numbers[5] }, { 20, 11, 21 })
  t.same({ read.lines[8], read.lines[10], read.lines[11] }, { "Nrename from old", "Nnew file", "Nbinary" })
  t.same({ patch.position(read.file_starts, 0), patch.position(read.file_starts, 7) }, { 0, 2 })
end)

pix.test("a comment names its lines, and stays unplaced once those have changed", function(t)
  local read = patch.read(PATCH)
  local range, removed = comments.about(read, 2, 6), comments.about(read, 4, 4)
  t.same(comments.place(range), "a b/c, lines 20-21")
  t.same(comments.place(removed), "a b/c, line 11 of the old file")
  t.same(comments.place(comments.about(read, -3, -3)), "The whole work")
  t.same(comments.locate(read, { range })[range], 5)
  t.same(comments.locate(patch.read((PATCH:gsub("an added", "another"))), { range })[range], nil)
end)

pix.test("a comment is changed in its place, and an empty one goes", function(t)
  local read = patch.read(PATCH)
  for line = 3, 5 do
    comments.save("x", comments.about(read, line, line), "on " .. line)
  end
  comments.save("x", comments.of("x")[1], "changed")
  comments.save("x", comments.of("x")[2], " ")
  local left = comments.of("x")
  t.same({ #left, left[1].text, left[2].text }, { 2, "changed", "on 5" })
end)

pix.test("only the known flags before a task are flags", function(t)
  local read = require("board.task_line")
  t.same(read("--label=a --agent scout --fix it"), { label = "a", agent = "scout", task = "--fix it" })
  t.same(read("Add --label x"), { agent = "general", task = "Add --label x" })
end)
