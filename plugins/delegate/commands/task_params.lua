-- The parameters that `delegate` and `backlog` share.

local agents = require("delegate.agents")
local params = require("lib.params")

--- `first`, the shared ones, and then `last`.
---@param first pix.Param[]
---@param last pix.Param[]
---@return pix.Param[]
return function(first, last)
  ---@type pix.Param[]
  local shared = {
    { name = "harness", choices = params.harnesses(), help = "Its program" },
    { name = "model", help = "Else the agent's or this session's", complete = pix.models.list },
    { name = "thinking", choices = agents.LEVELS },
    { name = "auto_exit", type = "boolean", help = "Exit after the result" },
    { name = "base", tool = false, help = "Start the worktree from this branch, commit or delegate" },
    { name = "cwd", tool = false, help = "Its folder, instead of this one" },
    {
      name = "check",
      tool = false,
      help = "A shell command that must pass when it has finished, and to merge",
    },
    {
      name = "merge",
      type = "boolean",
      tool = false,
      help = "Merge its work when that has passed the check",
    },
    {
      name = "pr",
      type = "boolean",
      tool = false,
      help = "Push its work when that is ready, and open a pull request",
    },
    {
      name = "retries",
      type = "integer",
      tool = false,
      help = "How many more rounds a failed check, merge or review gets (2)",
    },
    { name = "deadline", type = "duration", tool = false, help = "End it this long after its start" },
    params.window(),
    params.split(),
    {
      name = "from",
      type = "session",
      closed = true,
      tool = false,
      help = "Give it a digest of this session, of any harness",
    },
  }
  last[#last + 1] = { name = "timeout", type = "duration", help = "Longest time to wait" }
  last[#last + 1] =
    { name = "flags", passed_on = true, many = true, tool = false, help = "More arguments for its program" }
  table.move(shared, 1, #shared, #first + 1, first)
  return table.move(last, 1, #last, #first + 1, first)
end
