-- The command `pr`.

local records = require("delegate.records")

--- How often `--resolve` goes back to the delegate.
local MOST_HAND_BACKS = 3

---@param record pix.DelegationRecord
---@param args table<string, any>
---@param ctx pix.Context
---@return pix.Refusal?
local function publish(record, args, ctx)
  for hand_backs = 0, MOST_HAND_BACKS do
    require("delegate.merge").wait_for_check(record, args)
    record = assert(records.get(record.id))
    local details = record.details
    local can_be_asked = details.assignment.may_debrief and details.program and record.phase == "ready"
    if can_be_asked and not details.was_debriefed then
      require("delegate.debrief").ask(record)
    end
    local item = require("delegate.publish").once(record, args, ctx)
    local refusal = item and item.refusal
    if not (item and refusal and refusal.request and args.resolve) or hand_backs == MOST_HAND_BACKS then
      return refusal
    end
    require("delegate.merge.resolving").hand_back(item)
  end
end

pix.command({
  name = "pr",
  group = "Delegate",
  description = "Check a delegate's work, push it, and open its pull request or bring that up to date.",
  params = {
    require("delegate.commands.worktree_param")({}),
    { name = "draft", type = "boolean", help = "Open it as a draft" },
    { name = "branch", help = "The name of the branch to push" },
    { name = "into", help = "Another branch to merge into" },
    { name = "message", help = "Its title, and the message of the commit that pix makes" },
    { name = "retries", type = "integer", help = "How many rounds its comments and failed CI runs get (2)" },
    {
      name = "resolve",
      type = "boolean",
      help = "Have the delegate resolve a conflict or a failed check, and then push",
    },
    {
      name = "with_unpushed",
      type = "boolean",
      help = "Also publish your own unpushed commits, on which it builds",
    },
    { name = "force", type = "boolean", help = "Without the check. The push itself is never forced" },
  },
  run = function(args, ctx)
    pix.require_person("push work")
    if (args.retries or 0) < 0 or (args.message and not args.message:find("%S")) then
      pix.error({ kind = "usage", message = "--retries is a number from 0, and --message needs a text" })
    end
    require("delegate.git").check_version()
    local record = records.find(args.id)
    args.style = "pr"
    local has_landed = record.phase == "landed" and (record.pr or {}).state == "merged"
    local refusal = not has_landed and publish(record, args, ctx)
    if refusal then
      pix.error({ kind = (refusal.error or {}).kind, message = refusal.message, hint = refusal.hint })
    end
    return records.public(record)
  end,
  render = function(delegation)
    if delegation.pr.state == "merged" then
      pix.ui.notify("It has been merged already.")
    end
    return delegation.pr.url
  end,
})
