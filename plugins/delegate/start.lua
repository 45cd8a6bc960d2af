-- Starts a delegate, and waits for it if asked to.

local Planner = require("delegate.planner")
local news = require("delegate.news")
local records = require("delegate.records")
local rejoin = require("delegate.rejoin")

--- The ids of those that `--after` names. It gets a worktree if it is to start on top of their work.
---@param args table<string, any>
---@param ctx pix.Context
---@return string[]
local function find_earlier(args, ctx)
  local ids, is_listed = pix.array(), {}
  for typed in table.concat(args.after or {}, ","):gmatch("[^,%s]+") do
    local other = records.find(typed)
    local tree = records.tree(other)
    if other.details.assignment.is_plain then
      pix.error({ kind = "usage", message = ("--after: %s is a session without a task"):format(other.name) })
    elseif ctx.via == "tool" and ctx.session and other.parent ~= ctx.session.id then
      pix.error(other.name .. " is not this session's delegate")
    end
    args.worktree = args.worktree or (tree ~= nil and not (tree.removed or other.merge))
    ids[#ids + 1], is_listed[other.id] = not is_listed[other.id] and other.id or nil, true
  end
  if (args.after or {})[1] and not ids[1] then
    pix.error({ kind = "usage", message = "--after names no delegation" })
  end
  return ids
end

--- Call it under the lock on its news.
---@param id string
---@param args table<string, any>
---@param ctx pix.Context
---@return pix.Error? stopped_early
local function wait(id, args, ctx)
  if not args.wait then
    return nil
  end
  local ok, result = pcall(pix.delegations.wait, { id = id }, { goal = "result", timeout = args.timeout })
  if not ok then
    return result --[[@as pix.Error]]
  end
  local record = records.get(id)
  if record then
    news.take(record, ctx.via == "tool")
  end
end

---@param new table
---@param options { args?: string[], max_queued: integer }
---@param ctx pix.Context
---@return pix.Error? timeout --timeout ran out while its program was starting, which goes on.
local function start(new, options, ctx)
  ---@type boolean, any
  local ok, err = pcall(pix.delegations.start, new, options)
  local is_still_starting = not ok and type(err) == "table" and (err.data or {}).starting
  if not (ok or is_still_starting) then
    error(err, 0)
  elseif ctx.session then
    pcall(pix.request, ctx.session, { type = "delegate.follow" }, { timeout = 2 })
  end
  return err
end

---@param args table<string, any>
---@param ctx pix.Context
---@param settings table<string, any>
---@return pix.Delegation
---@return pix.Error? stopped_early Why the wait ended before the delegate did.
return function(args, ctx, settings)
  args.after = find_earlier(args, ctx)
  -- A stranger may have written an issue, so its delegate is kept out of the checkout unless the user says otherwise.
  args.worktree = args.worktree or args.merge or args.pr or (args.issue ~= nil and args.worktree == nil)
  Planner.check(args, ctx.session)
  local id, earlier = rejoin.find(args)
  local new = not earlier and Planner.new(ctx, settings):plan(args, id) or nil
  local delegation = earlier or new --[[@as pix.Delegation]]
  local stopped_early = news.with_lock(delegation.id, function()
    if new then
      local flags = (args.flags or {})[1] and args.flags
      return start(new, { args = flags, max_queued = settings.max_queued }, ctx) or wait(new.id, args, ctx)
    elseif earlier and rejoin.needs_push(earlier) then
      pix.delegations.go_on(earlier.id)
    end
    return wait(delegation.id, args, ctx)
  end)
  return records.public(delegation), stopped_early
end
