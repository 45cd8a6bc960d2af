-- The command `merge`.

local records = require("delegate.records")

---@param args table<string, any>
local function check_usage(args)
  local problem = (args.squash and args.rebase and "--squash and --rebase do not go together")
    or (args.dry_run and args.resolve and "--dry-run changes nobody's work, so it does not go with --resolve")
    or (args.message and (args.all or args.id[2]) and "--message is for one delegation")
    or (args.message and not args.message:find("%S") and "the message is empty")
  if problem then
    pix.error({ kind = "usage", message = problem })
  end
end

--- Also those whose merge was cut off before it had removed their worktree.
---@param cwd string
---@return pix.DelegationRecord[]
local function ready_in(cwd)
  local git, ready = require("delegate.git"), {}
  git.check_version()
  local is_repository, here = pcall(git.common_dir, cwd)
  if not is_repository then
    pix.error({
      kind = "usage",
      message = "--all merges the work of one repository, and this folder is in none",
    })
  end
  require("delegate.merge.moving").recover(here)
  pix.delegations.catch_up()
  for _, record in ipairs((records.list({ recent = 0 }))) do
    local is_due = (record.phase == "ready" and not record.pr) or (record.phase == "landed" and record.merged)
    if is_due and record.worktree and not record.details.assignment.is_plain then
      ready[#ready + 1] = select(2, pcall(require("delegate.worktree").common_dir, records.tree(record)))
            == here
          and record
        or nil
    end
  end
  return ready
end

---@param delegations pix.Delegation[]
---@return string
local function describe(delegations)
  local lines = {}
  for i, delegation in ipairs(delegations) do
    lines[i] = require("delegate.merge.texts").merged(delegation)
  end
  return table.concat(lines, "\n")
end

--- Raises if any was left out, and names each with its reason.
---@param outcomes pix.MergeOutcome[]
---@param is_list boolean
---@param ctx pix.Context
---@return pix.Delegation|pix.Delegation[]
local function result_of(outcomes, is_list, ctx)
  local all, landed, reasons = pix.array(), {}, {}
  for i, outcome in ipairs(outcomes) do
    local refusal = outcome.refusal
    if refusal and not is_list then
      pix.error({ message = refusal.message, hint = refusal.hint, data = outcome.delegation })
    end
    all[i] = outcome.delegation
    table.insert(
      refusal and reasons or landed,
      refusal and table.concat({ refusal.message, refusal.hint }, "\n") or all[i]
    )
  end
  if not reasons[1] then
    return is_list and all or all[1]
  end
  local parts = { ("%d of %d could not be merged"):format(#reasons, #all), table.concat(reasons, "\n\n") }
  if landed[1] and ctx.via ~= "cli" then
    parts[3] = describe(landed)
  elseif landed[1] and not ctx.json then
    print(describe(landed))
  end
  return pix.error({ message = table.concat(parts, "\n\n"), data = all })
end

pix.command({
  name = "merge",
  group = "Delegate",
  description = "Check delegates' work on top of the branch that it started from, merge it, and close them.",
  params = {
    require("delegate.commands.worktree_param")({ many = true, unless = "all" }),
    { name = "all", type = "boolean", help = "Every ready delegation of this repository" },
    { name = "squash", type = "boolean", help = "As one commit" },
    { name = "rebase", type = "boolean", help = "Put its commits on top of the branch" },
    { name = "into", help = "Another branch to merge into" },
    { name = "message", help = "The message of the commit that pix makes" },
    {
      name = "resolve",
      type = "boolean",
      help = "Have the delegate resolve a conflict or a failed check, and then merge",
    },
    { name = "dry_run", type = "boolean", help = "Build and check, but leave the branch where it is" },
    {
      name = "force",
      type = "boolean",
      help = "Without the check, and also if a hook refuses or conflict markers are left",
    },
  },
  run = function(args, ctx)
    args.id = args.id or {}
    check_usage(args)
    args.style = (args.squash and "squash") or (args.rebase and "rebase") or "merge"
    local chosen = args.all and ready_in(ctx.cwd or ".") or {}
    for i, typed in ipairs(args.id) do
      chosen[i] = records.find(typed)
    end
    return result_of(require("delegate.merge").merge(chosen, args, ctx), args.all or args.id[2] ~= nil, ctx)
  end,
  render = function(value)
    return (value.id or value[1]) and describe(value.id and { value } or value)
      or "No delegation of this repository is ready."
  end,
})
