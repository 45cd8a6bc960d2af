-- Gives a delegate's work a pull request, or brings the one that it has up to date. It may be killed at any step, and
-- run again.
--
-- The event `Pushing` stores the commit before it is sent, so that the next try knows the branch as its own. The
-- forge is asked for an open pull request before one is opened. No worktree is touched.

local Forge = require("pr.forge")
local description = require("delegate.publish.description")
local records = require("delegate.records")
local remotes = require("pr.remotes")
local worktree = require("delegate.worktree")

local publishing = {}

---@class pix.PublishOptions: pix.MergeOptions
---@field branch? string
---@field draft? boolean
---@field retries? integer

---@param record pix.DelegationRecord
---@return string
local function describe(record)
  local hide, result = require("delegate.local_paths").hider(assert(records.tree(record))), nil
  -- Later answers are about a check or a comment, or are part of a conversation.
  for _, round in ipairs(record.rounds) do
    result = result or (round.status == "done" and round.answer or nil)
  end
  return description.of({
    debrief = require("delegate.debrief").for_others(record),
    task = record.task and hide(record.task),
    result = result and hide(result),
    issue = record.details.assignment.launch.issue,
  })
end

--- The forge is asked first, so one that a killed command has opened is found.
---@param forge pix.RemoteForge
---@param item pix.MergeItem
---@param route pix.Route
---@param open pix.ForgePullRequest?
---@return pix.ForgePullRequest
local function open_or_update(forge, item, route, open)
  local record, tree = item.record, assert(records.tree(item.record))
  local pushed_to = route.push_remote ~= route.remote
      and Forge.addresses(worktree.home(tree), route.push_remote)[1]
    or forge.repo
  local new = { owner = pushed_to.owner, branch = route.branch, into = route.into, is_draft = route.is_draft }
  local pull, own = open or forge:call("find", new), describe(record)
  if not pull then
    local title = require("delegate.merge.subjects").title(assert(item.naming))
    new.title, new.description = require("delegate.local_paths").hider(tree)(title), own
    return forge:call("open", new)
  end
  -- An older debrief says more than the task would.
  local changed = not (record.debrief or {}).is_outdated and description.updated(pull.description or "", own)
  if changed then
    forge:call("describe", pull.number, changed)
  end
  return pull
end

--- Nil if there is nothing to push, because its pull request turns out to have ended.
---@param record pix.DelegationRecord
---@param options pix.PublishOptions
---@param ctx { via: string }
---@param forges pix.RemoteForge[] It adds the one that it has used.
---@return pix.MergeItem?
local function publish(record, options, ctx, forges)
  local tree, before = assert(records.tree(record)), record.details.publication
  local function forge_of(remote)
    forges[1] = Forge.of(worktree.home(tree), tree.folder or tree.repository, remote)
    return forges[1]
  end
  -- Also one that was closed, as it may have been opened again.
  local pull = record.pr and forge_of(assert(before).route.remote):call("get", record.pr.number)
  if pull and pull.state ~= record.pr.state then
    require("pr.ending")(record, pull)
    record = assert(records.get(record.id))
  end
  if pull and pull.state ~= "open" and (options.unattended or record.phase == "landed") then
    return nil
  elseif pull and pull.state == "open" and pull.into then
    -- Someone may have changed that on the forge.
    record.details.publication.route.into = pull.into
  end
  local route = require("delegate.publish.route").of(record, options)
  local forge = forge_of(route.remote)
  if not pull then
    -- Nothing is pushed unless the forge answers.
    forge:call("find", { owner = forge.repo.owner, branch = route.branch })
  end
  local item = require("delegate.publish.push")(record, route, options, ctx)
  if not item.refusal then
    pull = open_or_update(forge, item, route, pull and pull.state == "open" and pull or nil)
    pix.delegations.report(record.id, {
      type = "published",
      round = records.latest_round(item.record),
      pr = { url = pull.url, number = pull.number, state = "open" },
      upstream = remotes.ref(route.remote, route.into),
      was_asked = not options.unattended,
    })
  end
  return item
end

---@param record pix.DelegationRecord
---@param options pix.PublishOptions
---@param ctx { via: string }
---@return pix.MergeItem? item One with a `refusal` was not pushed.
---@return number? wait How long the forge wants to be left alone.
function publishing.once(record, options, ctx)
  local forges = {}
  ---@type boolean, any
  local ok, item = pcall(pix.lock, "push of " .. record.id, function()
    local latest = require("delegate.landing").with_worktree(records.get(record.id) or record)
    return publish(latest, options, ctx, forges)
  end)
  if not ok then
    local said = type(item) == "table" and item or { message = tostring(item) }
    local refusal = { kind = "error", message = said.message, hint = said.hint, error = item }
    refusal.may_pass = (said.data or {}).may_pass == true
    item = { record = record, refusal = refusal }
  end
  return item, forges[1] and forges[1].repo.wait
end

--- The effect of `--pr`, and of a round that pix has asked for.
---@param record pix.DelegationRecord
---@param effect { round: integer }
---@param ctx pix.Context
function publishing.unattended(record, effect, ctx)
  local item, wait = publishing.once(record, { style = "pr", unattended = true }, ctx)
  local refusal = item and item.refusal
  if item and refusal then
    local failure =
      { message = refusal.message, hint = refusal.hint, may_pass = refusal.may_pass, wait = wait }
    failure.request = require("delegate.merge.resolving").request(item)
    pix.delegations.report(record.id, { type = "not_merged", round = effect.round, failure = failure })
  end
end

return publishing
