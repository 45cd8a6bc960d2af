local default_agent = require("delegate.default_agent")

local function chosen(args, via)
  return { default_agent(args, via or "cli", {}) }
end

pix.test("a lone word is the task, unless it is one slip from an agent", function(t)
  t.same(chosen({ task = "generate" }), { "general", "generate" })
  for _, typo in ipairs({ "genral", "generall", "generel", "gneeral" }) do
    t.raises("there is no agent", chosen, { task = typo })
  end
end)

pix.test("in Pi, a first word that names no agent belongs to the task", function(t)
  t.same(chosen({ agent = "look", task = "around" }, "slash"), { "general", "look around" })
  t.same(chosen({ agent = "reviewer", task = "look" }, "slash"), { "reviewer", "look" })
  t.same(chosen({ agent = "look", task = "around" }), { "look", "around" })
end)
