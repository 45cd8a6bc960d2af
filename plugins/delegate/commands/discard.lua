-- The command `discard`.

local records = require("delegate.records")

--- Raises unless there is nothing to lose, or the person agrees.
---@param doomed pix.DelegationRecord[]
---@param ctx pix.Context
local function confirm(doomed, ctx)
  local losses = {}
  for _, record in ipairs(doomed) do
    local why = record.ended_at
      and record.worktree
      and require("delegate.unsaved_work")(
        assert(records.tree(record)),
        require("delegate.work").read(record)
      )
    if why or (record.worktree and not record.ended_at) then
      local changes = require("delegate.changes").of(record)
      losses[#losses + 1] = why and changes.is_empty and ("%s: %s"):format(record.name, why)
        or ("%s %s %s"):format(record.name, why and "has" or "still working, with", changes.text)
    end
  end
  if #losses == 0 then
    return
  end
  pix.ui.notify(table.concat(losses, "\n"))
  if not (ctx.terminal or ctx.via == "slash") then
    pix.error({
      message = "that work is not merged, and nobody can be asked here",
      hint = "--force discards it.",
    })
  elseif not pix.ui.confirm("Discard it?", "It is kept for 30 days.") then
    pix.error("nothing was discarded")
  end
end

pix.command({
  name = "discard",
  group = "Delegate",
  description = "Close delegates and remove their worktrees. The work can be had back for 30 days.\n"
    .. "`stop` ends only the session, and `stop --close` or `delegation_close` keeps a worktree that holds work.",
  params = {
    require("delegate.commands.worktree_param")({ many = true }),
    { name = "force", type = "boolean", help = "Do not ask" },
  },
  run = function(args, ctx)
    local landing, doomed, is_listed, discarded = require("delegate.landing"), {}, {}, pix.array()
    for _, typed in ipairs(args.id) do
      local record = landing.to_discard(records.find(typed))
      doomed[#doomed + 1], is_listed[record.id] = not is_listed[record.id] and record or nil, true
    end
    if not args.force then
      confirm(doomed, ctx)
    end
    for i, record in ipairs(doomed) do
      discarded[i] = landing.finish(record)
    end
    return discarded
  end,
  render = function(discarded)
    local lines = {}
    for i, delegation in ipairs(discarded) do
      lines[i] = require("delegate.merge.texts").discarded(delegation)
    end
    return table.concat(lines, "\n")
  end,
})
