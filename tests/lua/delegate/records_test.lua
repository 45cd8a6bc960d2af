local records = require("delegate.records")

--- Each word is how a round has ended, and "open" is one that has not.
local function with_rounds(words, state)
  local rounds = {}
  for how in words:gmatch("%S+") do
    table.insert(rounds, { number = #rounds + 1, ending = how ~= "open" and { how = how } or nil })
  end
  return { state = state or "running", details = { rounds = rounds } }
end

pix.test("a round that the deadline has ended stays called off when another opens", function(t)
  t.same(records.is_called_off(with_rounds("deadline open"), 1), true)
  t.same(records.is_called_off(with_rounds("deadline open"), 2), false)
end)

pix.test("a close calls a round off, and its own end does not", function(t)
  t.same(records.is_called_off(with_rounds("aborted", "closed"), 1), true)
  t.same(records.is_called_off(nil, 1), true)
  t.same(records.is_called_off(with_rounds("answered"), 1), false)
end)
