-- The effects of `--merge`: they put finished work through the merge queue, and close what has landed.
--
-- All that wait for the same branch go through the queue as one batch.

local landing = require("delegate.landing")
local merging = require("delegate.merge")
local records = require("delegate.records")

local unattended = {}

local OPTIONS = { style = "merge", unattended = true }

--- All that wait to go where it goes, so that one check serves them. They share its environment.
---@param record pix.DelegationRecord
---@param run pix.MergeRun
---@return pix.DelegationRecord[]
local function batch_with(record, run)
  local batch, stacking = {}, require("delegate.stacking")
  for _, other in ipairs((records.list({ phase = "landing" }))) do
    local is_fellow = other.merge and other.workflow == record.workflow and other.parent == record.parent
    local goes_there = assert(records.tree(other)).git_dir == run.common_dir
      and stacking.target(other) == run.branch
    batch[#batch + 1] = (other.id == record.id or (is_fellow and goes_there)) and other or nil
  end
  return stacking.in_order(batch)
end

---@param record pix.DelegationRecord
---@param _ table
---@param ctx pix.Context
function unattended.land(record, _, ctx)
  local run = merging.begin(record, OPTIONS, ctx)
  pix.lock("landings in " .. run.common_dir, function()
    -- Another's batch may have taken it along.
    if (records.get(record.id) or {}).phase ~= "landing" then
      return
    end
    local own_error
    for _, item in ipairs(merging.pass(run, batch_with(record, run))) do
      local refusal = item.refusal
      if refusal and refusal.kind == "error" then
        -- That may pass, so the runner tries each of these again a few times.
        own_error = item.record.id == record.id and refusal or own_error
      elseif refusal then
        local request = require("delegate.merge.resolving").request(item)
        local failure = { message = refusal.message, hint = refusal.hint, request = request }
        local round = records.latest_round(item.record)
        pix.delegations.report(item.record.id, { type = "not_merged", round = round, failure = failure })
      end
    end
    if own_error then
      pix.error({ message = own_error.message, hint = own_error.hint })
    end
  end)
end

--- A message may have given it more work since it landed.
---@param record pix.DelegationRecord
---@return string? content
local function landed_content(record)
  return record.phase == "landed" and record.merged and record.merged.content or nil
end

---@param record pix.DelegationRecord
function unattended.remove(record)
  local content = landed_content(record)
  local problem = content and landing.remove(record, content)
  if problem then
    pix.delegations.report(record.id, { type = "noted", text = problem })
  end
end

---@param record pix.DelegationRecord
function unattended.close(record)
  if landed_content(record) and landing.end_merged(record) then
    unattended.remove(record)
  end
end

return unattended
