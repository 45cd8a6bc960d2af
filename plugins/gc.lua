-- Clears away leftovers.

local count = require("lib.count")

---@param forgotten { session: pix.Session, files: string[], remaining: string[], dry_run: boolean }
---@return string
local function about_forgotten(forgotten)
  local name = require("lib.status").name(forgotten.session)
  local lines = {
    #forgotten.files == 0 and ("pix has no copy of %s."):format(name)
      or ("%s %s of %s. Its cost stays in the sums."):format(
        forgotten.dry_run and "Would remove" or "Removed",
        count(#forgotten.files, "kept file"),
        name
      ),
  }
  lines[2] = forgotten.remaining[1]
    and ("It is found until %s goes, and pix will not keep that."):format(forgotten.remaining[1])
  return pix.ui.style(table.concat(lines, "\n"))
end

pix.command({
  name = "gc",
  group = "Set up",
  description = "Remove dead sockets and links, and old finished mail, delegations and logs.",
  params = {
    { name = "older_than", type = "duration", default = "30d", help = "The age from which mail and logs go" },
    {
      name = "forget",
      type = "session",
      closed = true,
      help = "Instead, remove the copy that pix keeps of this session",
    },
    { name = "dry_run", type = "boolean", help = "Only say what would go" },
  },
  run = function(args)
    if args.forget then
      local forgotten = pix.sessions.forget(args.forget, { dry_run = args.dry_run }) --[[@as table]]
      forgotten.dry_run = args.dry_run or false
      return forgotten
    end
    -- First, because `pix.gc` ends with the index, which may be the one thing that cannot be written.
    local delegations = require("delegate.collect")(args.older_than, args.dry_run)
    local collected = pix.gc(args) --[[@as table]]
    collected.delegations, collected.dry_run = delegations, args.dry_run or false
    return collected
  end,
  render = function(collected)
    if collected.session then
      return about_forgotten(collected)
    end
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
