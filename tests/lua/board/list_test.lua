local frames = require("board.frames")
local order = require("board.order")

local function drawn(sessions)
  local lines = {}
  for _, group in ipairs(order(sessions)) do
    lines[#lines + 1] = group.title
    for _, entry in ipairs(group.entries) do
      lines[#lines + 1] = (" "):rep(entry.depth + 1) .. entry.session.id
    end
  end
  return lines
end

pix.test("those that need a person come first, then unseen ones, then by priority", function(t)
  local sessions = {
    { id = "a", cwd = "/p" },
    { id = "b", cwd = "/p", priority = 1 },
    { id = "c", cwd = "/p", unseen = true },
    { id = "d", cwd = "/p", status = "needs_you" },
  }
  t.same(drawn(sessions), { "/p", " d", " c", " b", " a" })
end)

pix.test("a delegate stands under its parent, and lifts it", function(t)
  local sessions = {
    { id = "a", cwd = pix.paths().home .. "/one" },
    { id = "b", cwd = "/two" },
    { id = "c", cwd = "/tree", parent = "b", status = "needs_you" },
  }
  t.same(drawn(sessions), { "/two", " b", "  c", "~/one", " a" })
end)

pix.test("a parent on another machine is not this one's", function(t)
  local sessions = { { id = "a", cwd = "/p", host = "box" }, { id = "b", cwd = "/p", parent = "a" } }
  t.same(drawn(sessions), { "box:/p", " a", "/p", " b" })
end)

pix.test("a circle of parents hides nobody", function(t)
  local sessions = { { id = "a", cwd = "/p", parent = "b" }, { id = "b", cwd = "/p", parent = "a" } }
  t.same(drawn(sessions), { "/p", " b", "  a" })
end)

pix.test("a frame is drawn although the task that asked for it is cancelled", function(t)
  local count, asking = 0, nil
  local drawing = pix.task(function()
    frames.keep_drawing(function()
      count = count + 1
    end)
  end)
  for wanted = 1, 3 do
    asking = pix.task(function()
      frames.request()
      asking:cancel()
    end)
    t.wait_for(function()
      return count >= wanted
    end)
  end
  t.same(count, 3)
  drawing:cancel()
end)
