-- The command `diff`.

pix.command({
  name = "diff",
  group = "Delegate",
  description = "Show what a delegate has changed in its worktree, committed or not.",
  params = {
    require("delegate.commands.worktree_param")({}),
    { name = "stat", type = "boolean", help = "Only the files, and how much changed" },
  },
  run = function(args, ctx)
    local diff, record = require("delegate.diff"), require("delegate.records").find(args.id)
    local is_printed = ctx.via == "cli" and not ctx.json
    if is_printed then
      diff.show(record, args.stat, ctx.terminal)
    end
    return { id = record.id, name = record.name, diff = is_printed and "" or diff.text(record, args.stat) }
  end,
  render = function(result)
    return result.diff ~= "" and result.diff .. "\n" or pix.ui.notify(result.name .. " has changed nothing.")
  end,
})
