-- The commands that review, merge and discard the work of delegates in worktrees.

local records = require("delegate.records")

local DIFF_BYTES_FOR_MODEL = 32 * 1024

---@param ctx pix.Context
---@return string[]
local function names_with_worktree(ctx)
  local names = {}
  for _, delegation in
    ipairs((pix.delegations.list({ session = ctx.session and ctx.session.id, recent = 0 })))
  do
    names[#names + 1] = delegation.worktree and delegation.name
  end
  return names
end

---@param many boolean?
---@return pix.Param
local function target(many)
  local help = "A delegation's id, name or label"
  return {
    name = "id",
    positional = true,
    required = true,
    many = many,
    help = help,
    complete = names_with_worktree,
  }
end

---@param record pix.DelegationRecord
---@param flag string
---@return string
local function diff_text(record, flag)
  local folder, from, to = require("delegate.landing").ends_of(record)
  return require("delegate.git").run(folder, "diff", "--no-color", "--no-ext-diff", flag, from, to, "--")
end

---@param delegation pix.Delegation
---@return string
local function describe_merge(delegation)
  local merged = delegation.merged --[[@as pix.Merged]]
  local parts = {
    merged.was_empty and ("%s has all the work of %s already."):format(merged.into, delegation.name)
      or ("Merged %s into %s, which is now at %s."):format(
        delegation.name,
        merged.into,
        merged.commit:sub(1, 8)
      ),
  }
  parts[2] = merged.committed and not merged.was_empty and "What it had left uncommitted was committed first."
    or nil
  parts[#parts + 1] = delegation.problem
  return table.concat(parts, " ")
end

---@param delegation pix.Delegation
---@return string
local function describe_discard(delegation)
  if not delegation.kept then
    return ("Closed %s. %s"):format(delegation.name, delegation.problem or "It held no unmerged work.")
  end
  local text = "Discarded %s. For 30 days this brings its work back:\n  git branch %s %s"
  -- A session's name may hold what a branch's cannot.
  local branch = delegation.name:match("^%w[%w_-]*$") or delegation.kept:match("/%d+%-(.*)")
  return text:format(delegation.name, branch, delegation.kept)
end

pix.command({
  name = "diff",
  group = "Delegate",
  description = "Show what a delegate has changed in its worktree, committed or not.",
  params = { target(), { name = "stat", type = "boolean", help = "Only the files, and how much changed" } },
  run = function(args, ctx)
    local record, flag = records.find(args.id), args.stat and "--stat" or "--patch"
    if ctx.terminal and not ctx.json then
      local folder, from, to = require("delegate.landing").ends_of(record)
      pix.become({ "git", "diff", flag, from, to, "--" }, { cwd = folder })
    end
    return { id = record.id, name = record.name, diff = diff_text(record, flag) }
  end,
  render = function(result)
    -- With its line break, which `git apply` needs also after an empty line of context.
    return result.diff ~= "" and result.diff .. "\n" or pix.ui.notify(result.name .. " has changed nothing.")
  end,
})

pix.command({
  name = "merge",
  group = "Delegate",
  description = "Merge a delegate's work into the branch that it started from, then close it and remove its worktree.",
  params = {
    target(),
    { name = "squash", type = "boolean", help = "As one commit" },
    { name = "rebase", type = "boolean", help = "Put its commits on top of the branch" },
    { name = "into", help = "Another branch to merge into" },
    {
      name = "resolve",
      type = "boolean",
      help = "On a conflict, have the delegate resolve it, and then merge",
    },
    { name = "force", type = "boolean", help = "Also if its check failed, or it has left conflict markers" },
  },
  run = function(args)
    if args.squash and args.rebase then
      pix.error({ kind = "usage", message = "--squash and --rebase do not go together" })
    end
    args.style = "merge"
    for _, style in ipairs({ "squash", "rebase" }) do
      args.style = args[style] and style or args.style
    end
    return require("delegate.landing").merge(records.find(args.id), args)
  end,
  render = describe_merge,
})

--- Raises unless there is nothing to lose, or the person agrees.
---@param doomed pix.DelegationRecord[]
---@param ctx pix.Context
local function confirm_discard(doomed, ctx)
  local losses = {}
  for _, record in ipairs(doomed) do
    local tree = assert(records.tree(record))
    local has_work = not tree.kept
      and (not record.ended_at or require("delegate.worktree").unsaved_work(tree, false))
    local state = record.ended_at and "has" or "still working, with"
    losses[#losses + 1] = has_work
        and ("%s %s %s"):format(record.name, state, require("delegate.changes").of(tree).text)
      or nil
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
  elseif not pix.ui.confirm("Discard it?", "It is kept for 30 days, except files that git ignores.") then
    pix.error("nothing was discarded")
  end
end

pix.command({
  name = "discard",
  group = "Delegate",
  description = "Close delegates and remove their worktrees. The work can be had back for 30 days.",
  params = { target(true), { name = "force", type = "boolean", help = "Do not ask" } },
  run = function(args, ctx)
    local landing, doomed, is_listed, discarded = require("delegate.landing"), {}, {}, pix.array()
    for _, typed in ipairs(args.id) do
      local record = records.find(typed)
      if not landing.is_done_already(record, "discarded") then
        landing.tree_of(record)
      end
      doomed[#doomed + 1], is_listed[record.id] = not is_listed[record.id] and record or nil, true
    end
    if not args.force then
      confirm_discard(doomed, ctx)
    end
    for i, record in ipairs(doomed) do
      discarded[i] = landing.discard(record)
    end
    return discarded
  end,
  render = function(discarded)
    local lines = {}
    for i, delegation in ipairs(discarded) do
      lines[i] = describe_discard(delegation)
    end
    return table.concat(lines, "\n")
  end,
})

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
      local record, landing = records.find(args.id), require("delegate.landing")
      if ctx.session and record.parent ~= ctx.session.id then
        pix.error(record.name .. " is not this session's delegate")
      elseif args.action == "merge" then
        return describe_merge(landing.merge(record, { style = "merge" }))
      elseif args.action == "discard" then
        return describe_discard(landing.discard(record))
      end
      local diff = diff_text(record, "--patch")
      if #diff > DIFF_BYTES_FOR_MODEL then
        return "The diff is too large to show. Read the files in its worktree.\n"
          .. diff_text(record, "--stat")
      end
      return diff ~= "" and diff or "It has changed nothing."
    end,
  })
end
