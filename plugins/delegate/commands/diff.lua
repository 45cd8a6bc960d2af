-- The command `diff`.

pix.command({
  name = "diff",
  group = "Delegate",
  description = "Show what a delegate has changed in its worktree, committed or not.",
  params = {
    require("delegate.commands.worktree_param")({}),
    { name = "stat", type = "boolean", help = "Only the files, and how much changed" },
    {
      name = "since_review",
      type = "boolean",
      help = "Only what has changed since you last sent it comments",
    },
  },
  run = function(args, ctx)
    local diff, record = require("delegate.diff"), require("delegate.records").find(args.id)
    local is_printed = ctx.via == "cli" and not ctx.json
    local ends = require("delegate.landing").ends_of(record, args.since_review)
    if is_printed then
      diff.show(ends, args.stat, ctx.terminal)
    end
    local text = is_printed and "" or diff.text(ends, args.stat)
    local result =
      { id = record.id, name = record.name, diff = text, origin = ends.origin, content = ends.to }
    result.since_review = args.since_review or nil
    return result
  end,
  render = function(result)
    local nothing = ("%s has changed nothing%s."):format(
      result.name,
      result.since_review and " since your review" or ""
    )
    return result.diff ~= "" and result.diff .. "\n" or pix.ui.notify(nothing)
  end,
})
