-- Clears away leftovers.

pix.command({
  name = "gc",
  group = "Set up",
  description = "Remove dead sockets and links, and old finished mail, delegations and logs.",
  params = {
    { name = "older_than", type = "duration", default = "30d", help = "The age from which mail and logs go" },
    { name = "dry_run", type = "boolean", help = "Only say what would go" },
  },
  run = function(args)
    local collected = pix.gc(args) --[[@as table]]
    collected.delegations = require("delegate.collect")(args.older_than, args.dry_run)
    collected.dry_run = args.dry_run or false
    return collected
  end,
  render = function(collected)
    local count = require("lib.count")
    local lines = table.move(collected.files, 1, collected.dry_run and #collected.files or 0, 1, {})
    lines[#lines + 1] = ("%s %s and %s."):format(
      collected.dry_run and "Would remove" or "Removed",
      count(#collected.files, "file"),
      count(collected.messages, "finished message")
    )
    if collected.delegations > 0 then
      local verb = collected.dry_run and "Would forget" or "Forgot"
      lines[#lines + 1] = ("%s %s."):format(verb, count(collected.delegations, "delegation"))
    end
    return pix.ui.style(table.concat(lines, "\n"))
  end,
})
