-- The agent may be left out of `delegate`. A word that looks like a mistyped agent is not taken for the task.

local agents = require("delegate.agents")
local is_one_slip_from = require("lib.is_one_slip_from")

---@param args { agent?: string, task: string, cwd?: string }
---@param via string How the command was called.
---@param listed string[] The names in the command's help, which has those of broken files too.
---@return string agent
---@return string task
return function(args, via, listed)
  local word = args.agent or args.task:match("^[%w_.-]+$")
  if not word or (args.agent and via ~= "slash") then
    return args.agent or "general", args.task
  end
  local is_agent, is_mistyped = false, false
  for _, names in ipairs({ listed, agents.names(args.cwd) }) do
    for _, name in ipairs(names) do
      is_agent, is_mistyped = is_agent or name == word, is_mistyped or is_one_slip_from(word, name)
    end
  end
  if args.agent and is_agent then
    return args.agent, args.task
  elseif is_agent and args.cwd and via == "cli" then
    -- The command line was read before that folder's agents were known.
    pix.error({
      kind = "usage",
      message = ("`%s` is an agent there, so give the task as an argument too"):format(word),
    })
  elseif #word > 3 and word:find("^%l") and is_mistyped then
    -- This raises, and suggests the right name.
    agents.get(word, args.cwd)
  end
  -- People do not quote in Pi, so there the first word may be the task's.
  return "general", args.agent and args.agent .. " " .. args.task or args.task
end
