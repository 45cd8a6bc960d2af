-- The command `backlog`.

---@param settings table<string, any>
return function(settings)
  pix.command({
    name = "backlog",
    group = "Delegate",
    description = "Delegate each open item of a Markdown list, each in a worktree, a few at a time.",
    help = "Delegate each open item of a Markdown list, each in a worktree, a few at a time.\n"
      .. "Under an item, the lines `label:`, `after:`, `agent:`, `harness:` and `model:` say more about it.\n"
      .. "Run it again to add new items. `pix report` tells what has happened.",
    params = require("delegate.commands.task_params")({
      { name = "file", positional = true, required = true, help = "The list" },
      { name = "jobs", type = "integer", help = "How many tasks work at once (max_running)" },
      { name = "agent", help = "For the tasks that name none", complete = require("delegate.agents").names },
    }, {
      { name = "worktree", type = "boolean", help = "Each task has one in any case" },
      { name = "budget", type = "number", help = "The most dollars that all its tasks may spend" },
      { name = "dry_run", type = "boolean", help = "Only print the tasks, in their order" },
      { name = "force", type = "boolean", help = "Start even if the branch fails the check already" },
      { name = "wait", type = "boolean", help = "Wait until nothing more can move" },
    }),
    run = function(args, ctx)
      return require("delegate.backlog").run(args, ctx, settings)
    end,
    render = function(value)
      return require("delegate.backlog.texts").describe(value)
    end,
  })
end
