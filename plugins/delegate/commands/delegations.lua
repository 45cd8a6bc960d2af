-- The commands that list and close delegations.

local records = require("delegate.records")

local RECENT = 20

---@param ctx pix.Context
---@return string[]
local function delegation_names(ctx)
  local names = {}
  for _, delegation in ipairs((pix.delegations.list({ session = ctx.session and ctx.session.id }))) do
    names[#names + 1] = delegation.state ~= "closed" and delegation.name or nil
  end
  return names
end

---@param args table<string, any>
---@param ctx pix.Context
---@return pix.Delegation|pix.Delegation[]
local function status(args, ctx)
  local present = require("delegate.present")
  if args.id and (args.all or args.since or args.project) then
    pix.error({ kind = "usage", message = "--all, --since and --project are for the list, and take no id" })
  elseif args.id then
    return present.of({ records.find(args.id) })[1]
  end
  pix.delegations.catch_up()
  local listed, left_out = pix.delegations.list({
    session = ctx.session and ctx.session.id,
    project = args.project,
    since = args.since,
    recent = not (args.all or args.since) and RECENT or nil,
  })
  local delegations = present.of(listed)
  local overlaps = require("delegate.overlaps")(delegations)
  if overlaps then
    pix.ui.notify(overlaps, "warning")
  end
  if #listed == 0 and (args.since or args.project) then
    pix.ui.notify("This leaves out those that do not match. `pix delegations --all` lists them all.")
  elseif left_out > 0 then
    local older = require("lib.count")(left_out, "older delegation")
    pix.ui.notify(("This leaves out %s. `pix delegations --all` lists them all."):format(older))
  end
  return delegations
end

---@param ctx pix.Context
---@return pix.DelegationRecord[]
local function finished(ctx)
  local found = {}
  pix.delegations.catch_up()
  for _, record in ipairs((records.list({ session = ctx.session and ctx.session.id }))) do
    if record.ended_at and record.state ~= "closed" and not record.details.assignment.is_plain then
      table.insert(found, record)
    end
  end
  return found
end

---@param is_offered boolean Whether this session's model gets them as tools.
return function(is_offered)
  for name, is_for_models in pairs({ delegations = false, delegation_status = true }) do
    local params =
      { { name = "id", positional = true, help = "Its id or label", complete = delegation_names } }
    if not is_for_models then
      params[2] = { name = "all", type = "boolean", help = "Also the finished ones before the latest 20" }
      params[3] =
        { name = "since", type = "time", help = "All that were under way since: 2h, 7d, 2026-01-31" }
      params[4] = { name = "project", help = "Only those whose repository or folder has this name" }
    end
    pix.command({
      name = name,
      group = is_for_models and "Tools" or "Delegate",
      description = {
        default = "List delegations, or show one's result.",
        small = "List your helpers. Give an id to see that helper's answer.",
      },
      params = params,
      tool = is_for_models and is_offered,
      read_only = true,
      run = status,
      render = function(value)
        local listing = require("delegate.listing")
        if value.id then
          return pix.ui.printable(listing.describe(value))
        end
        return #value > 0 and listing.draw(value) or "There are no delegations."
      end,
    })
  end

  pix.command({
    name = "delegation_close",
    group = "Delegate",
    description = {
      default = "End a delegate. Its worktree goes too, unless it holds work.",
      small = "Stop a helper that you no longer need. Give its id.",
    },
    help = "End a delegate. Its worktree goes too, unless it holds work.\n"
      .. "It is `stop --close`, and a model's tool. `stop` alone ends only the session, and `discard` drops the work.",
    params = {
      {
        name = "id",
        positional = true,
        required = true,
        unless = "all",
        help = "Its id or label",
        complete = delegation_names,
      },
      { name = "more", positional = true, many = true, tool = false, complete = delegation_names },
      { name = "all", type = "boolean", tool = false, help = "All that have finished" },
    },
    tool = is_offered,
    run = function(args, ctx)
      if args.all and args.more[1] then
        pix.error({ kind = "usage", message = "--all takes no names" })
      end
      local chosen, closed = args.all and finished(ctx) or {}, pix.array()
      for i, typed in ipairs(args.all and {} or { args.id, table.unpack(args.more) }) do
        chosen[i] = records.find(typed)
      end
      for i, record in ipairs(chosen) do
        closed[i] = require("delegate.closing").close(record)
      end
      return (args.all or args.more[1]) and closed or closed[1]
    end,
    render = function(value)
      local lines = {}
      for i, delegation in ipairs(value.id and { value } or value) do
        lines[i] = require("delegate.texts").closed(delegation)
      end
      return lines[1] and table.concat(lines, "\n") or "No delegation has finished."
    end,
  })
end
