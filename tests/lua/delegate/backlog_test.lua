local in_order = require("delegate.backlog.order")
local known = require("delegate.backlog.known")
local read_items = require("delegate.backlog.items")

--- Each open task as `label<after|harness:task`, in the order in which they can start.
local function plan(text)
  local lines = {}
  for _, item in ipairs(in_order(read_items(text))) do
    local earlier = {}
    for i, other in ipairs(item.earlier) do
      earlier[i] = other.label
    end
    local line = ("%s<%s|%s:%s"):format(
      item.label or "",
      table.concat(earlier, ","),
      item.harness or "",
      item.task
    )
    lines[#lines + 1] = not item.is_done and line or nil
  end
  return lines
end

local function refusal(text)
  local ok, error = pcall(plan, text)
  return not ok and tostring(error):match("line %d+: [^\n]*")
end

local CLEAN = [[
# Orders
- [x] Done
- [ ] Add the endpoint
  after: db
  harness: codex
  Page it by 50.
- [ ] Add the table
  label: db
]]

pix.test("every way to type the list gives the same plan", function(t)
  local expected = { "db<|:Add the table", "<db|codex:Add the endpoint\nPage it by 50." }
  t.same(plan(CLEAN), expected)
  for _, change in ipairs({
    { "\n", "\r\n" },
    { "\n%- ", "\n* " },
    { "\n%- ", "\n1. " },
    { "\n%- ", "\n\n+ " },
    { "%[ %] ", "" },
    { "%[ %]", "[]" },
    { "%[x%]", "[X]" },
    { "\n  ", "\n\t" },
    { "\n  ", "\n    " },
    { "after: db", "AFTER:DB  " },
    { "after: db", "**After:** `db`" },
    { "after: db", "after: db, db" },
    { "label: db", "- label: db" },
    { "codex", "Codex" },
    { "\n%- %[ %] Add the table", "\n\n## Later\nSome prose.\n%0" },
  }) do
    t.same({ change, plan((CLEAN:gsub(change[1], change[2]))) }, { change, expected })
  end
end)

pix.test("code, comments and inner lists hold no tasks and no keys", function(t)
  local task = "Fix *it* & <b>\n- [ ] an inner step\n```\nlabel: code\n```"
  local text = "<!--\n- [ ] hidden\n-->\n\n```\n- [ ] example\n```\n\n- " .. task:gsub("\n", "\n  ")
  t.same(plan(text), { "<|:" .. task })
end)

pix.test("a link at the start is no box, and a task may come after a ticked one", function(t)
  t.same(plan("- [x] Old\n  label: old\n- [x](y) is down\n  after: old\n"), { "<old|:[x](y) is down" })
end)

pix.test("what could be read in two ways is refused with its line", function(t)
  for text, expected in pairs({
    ["- a\n  label: x\n- b\n  label: X\n"] = "line 3: the label `X` is on the item of line 1 already",
    ["- a\n- b\n  after: nobody\n"] = "line 3: no item has the label `nobody`",
    ["- a\n  label: a\n  after: b\n- b\n  label: b\n  after: a\n"] = "line 3: the tasks wait for each other "
      .. "in a cycle: a after b after a",
    ["- a\n  label: a\n- b\n  aftr: a\n"] = "line 4: `aftr` is no key",
    ["- a\n  label: a\n- b\n  depends on: a\n"] = "line 4: `depends on` is no key",
    ["- a\n  model: one\n  model: two\n"] = "line 3: the task has a second `model`",
    ["- a\n  after:\n"] = "line 2: `after` has no value",
    ["- a\n-[ ] b\n"] = "line 2: this has an open box, and is no item of a Markdown list",
  }) do
    t.same(refusal(text), expected)
  end
end)

pix.test("a chain of thousands is put in order", function(t)
  local lines = {}
  for i = 3000, 1, -1 do
    lines[#lines + 1] = ("- t\n  label: t%d\n%s"):format(i, i > 1 and ("  after: t%d\n"):format(i - 1) or "")
  end
  local ordered = plan(table.concat(lines))
  t.same({ ordered[1], ordered[3000] }, { "t1<|:t", "t3000<t2999|:t" })
end)

--- What a run on `text` does with the task that the item `a` had, in that phase.
local function fate(phase, text)
  local key = known.key(read_items("- Add it\n  label: a\n")[1], "id")
  local ok, found = pcall(known.compare, read_items(text), { { key = key, phase = phase } })
  return not ok and "refused" or found.dropped[1] and "dropped" or found.at_work[1] and "named" or "kept"
end

pix.test("a task follows its item until it is at work or has ended well", function(t)
  for text, expected in pairs({
    ["- Add  it\n  label: A\n"] = "kept kept kept kept",
    ["- Add it\n"] = "kept kept kept kept",
    ["- [x] Add it\n  label: a\n"] = "dropped dropped named kept",
    ["- Other\n"] = "dropped dropped named kept",
    ["- Add it\n  label: a\n  model: m\n"] = "dropped dropped named kept",
    ["- Add more\n  label: a\n"] = "dropped dropped named refused",
  }) do
    local fates = { fate("queued", text), fate("failed", text), fate("working", text), fate("landed", text) }
    t.same({ text, table.concat(fates, " ") }, { text, expected })
  end
end)
