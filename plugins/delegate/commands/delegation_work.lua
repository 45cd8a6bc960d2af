-- The tool with which a model diffs, merges and discards the work of its own delegates.

---@param is_offered boolean
return function(is_offered)
  pix.command({
    name = "delegation_work",
    group = "Tools",
    description = {
      default = "Diff, merge or discard your delegate's worktree.",
      small = "A helper's file changes: diff shows them, merge keeps them, discard drops them.",
    },
    params = {
      { name = "action", choices = { "diff", "merge", "discard" }, required = true },
      { name = "id", required = true },
    },
    tool = is_offered,
    writes = true,
    run = function(args, ctx)
      local record, texts = require("delegate.records").find(args.id), require("delegate.merge.texts")
      if ctx.session and record.parent ~= ctx.session.id then
        pix.error(record.name .. " is not this session's delegate")
      elseif args.action == "merge" then
        local outcome = require("delegate.merge").merge({ record }, { style = "merge" }, ctx)[1]
        local refusal = outcome.refusal
        -- The flags in a person's hint are not this tool's, and a model is not to force a merge.
        local hint = refusal
          and refusal.request
          and "Send it this message, and merge again when it has answered:\n" .. refusal.request
        return refusal and pix.error({ message = refusal.message, hint = hint, data = outcome.delegation })
          or texts.merged(outcome.delegation)
      elseif args.action == "discard" then
        local landing = require("delegate.landing")
        return texts.discarded(landing.finish(landing.to_discard(record)))
      end
      return require("delegate.diff").for_model(record)
    end,
  })
end
