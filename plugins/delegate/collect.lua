-- Forgets old delegations, and the work that merges and discards have kept.

local git = require("delegate.git")
local records = require("delegate.records")
local worktree = require("delegate.worktree")

local KEEP_WORK_SECONDS = 30 * 24 * 3600

---@param tree pix.Worktree?
---@return string[] refs The latest first.
local function kept_refs(tree)
  local earlier = tree and tree.earlier_kept or {}
  return tree and tree.kept and { tree.kept, table.unpack(earlier) } or earlier
end

---@param tree pix.Worktree
---@return boolean
local function must_stay(tree)
  local kept_at = tonumber((kept_refs(tree)[1] or ""):match("/kept/(%d+)")) or 0
  return not tree.removed or os.time() - kept_at < KEEP_WORK_SECONDS
end

---@param record pix.DelegationRecord
---@return boolean
local function is_over(record)
  local details, tree = record.details, records.tree(record)
  local has_news = record.parent and (details.untold or details.returned)
  return record.ended_at ~= nil and not (has_news or details.program or (tree and must_stay(tree)))
end

---@param older_than number Seconds since it started.
---@param is_dry boolean?
---@return integer count
return function(older_than, is_dry)
  local before, count = os.date("!%Y-%m-%dT%H:%M:%S.999Z", math.floor(os.time() - older_than)), 0
  pix.delegations.catch_up()
  for _, record in ipairs((records.list({}))) do
    if record.started_at < before and is_over(record) and pix.sessions.state(record.session) == "closed" then
      count = count + 1
      if not is_dry then
        local tree = records.tree(record)
        for _, ref in ipairs(kept_refs(tree)) do
          git.try(worktree.home(assert(tree)), "update-ref", "-d", ref)
        end
        pix.delegations.forget(record.id)
      end
    end
  end
  return count
end
