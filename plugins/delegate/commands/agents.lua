-- The command `agents`, and the check of their files for `pix doctor`.

local agents = require("delegate.agents")

pix.command({
  name = "agents",
  group = "Delegate",
  description = "List the agents that tasks can be delegated to.",
  run = function()
    local found, problems = agents.read_all()
    for _, problem in pairs(problems) do
      pix.ui.notify(problem, "warning")
    end
    return found
  end,
  render = function(found)
    local rows = {}
    for i, agent in ipairs(found) do
      rows[i] = {
        name = { text = agent.name, style = "bold" },
        source = agent.source or "built-in",
        model = agent.harness and agent.harness .. " " .. (agent.model or "") or agent.model,
        thinking = agent.thinking,
        description = agent.description,
      }
    end
    return pix.ui.table(
      rows,
      { "name", "source", "model", "thinking", { key = "description", shrink = true } }
    )
  end,
})

pix.check("agents", function()
  local _, problems = agents.read_all()
  local _, problem = next(problems)
  return problem and { status = "warning", message = problem, hint = "`pix agents` lists every problem." }
    or table.concat(agents.names(), ", ")
end)
