-- Clears away leftovers.

pix.command({
  name = "gc",
  group = "Set up",
  description = "Remove dead sockets and links, and old finished mail and logs.",
  params = {
    { name = "older_than", type = "duration", default = "30d", help = "The age from which mail and logs go" },
    { name = "dry_run", type = "boolean", help = "Only say what would go" },
  },
  run = function(args)
    local collected = pix.gc(args) --[[@as table]]
    collected.dry_run = args.dry_run or false
    return collected
  end,
  render = function(collected)
    local lines = table.move(collected.files, 1, collected.dry_run and #collected.files or 0, 1, {})
    lines[#lines + 1] = ("%s %d file%s and %d finished message%s."):format(
      collected.dry_run and "Would remove" or "Removed",
      #collected.files,
      #collected.files == 1 and "" or "s",
      collected.messages,
      collected.messages == 1 and "" or "s"
    )
    return pix.ui.style(table.concat(lines, "\n"))
  end,
})
