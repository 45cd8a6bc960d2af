local reading = require("delegate.reading")

--- "u" is a prompt, "t" a call of a tool, "e" an error, and any other word a reply.
local function transcript(words)
  local messages = {}
  for word in words:gmatch("%S+") do
    local said = { role = word == "u" and "user" or "assistant", text = word, calls = {} }
    said.at, said.calls[1], said.error =
      tostring(#messages + 1), word == "t" and {} or nil, word == "e" or nil
    table.insert(messages, said)
  end
  return messages
end

local function read(words, how, text, is_split)
  return { reading.replies(transcript(words), { how = how, text = text }, is_split or false) }
end

pix.test("a late steer's reply joins the report before it", function(t)
  t.same(read("u t report u noted", "answered", "noted"), { "report\n\nnoted", "5" })
end)

pix.test("what follows the answer belongs to the next round", function(t)
  t.same(read("u first u second", "answered", "first"), { "first", "2" })
end)

pix.test("a round that ends in an error or a tool's call has no reply", function(t)
  t.same(read("u report u e", "failed"), { [2] = "4" })
  t.same(read("u t", "cut_off"), { [2] = "2" })
  t.same(read("", "settled"), {})
end)

pix.test("a reply counts although its program died, but only in Pi", function(t)
  t.same(read("u done", "cut_off"), { "done", "2" })
  t.same(read("u remark", "cut_off", nil, true), { [2] = "2" })
end)

pix.test("another harness's remark before a tool's call is no reply", function(t)
  t.same(read("u remark t done", "answered", "done", true), { "done", "4" })
end)
