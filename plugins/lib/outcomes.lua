-- How a command that acts on many sessions reports on each.

local outcomes = {}

---@class pix.Outcome
---@field session string
---@field short_id string
---@field name? string
---@field ok boolean
---@field error? string

---@param session pix.Session
---@return table outcome A `pix.Outcome`, for the command to add to.
function outcomes.of(session)
  return { session = session.id, short_id = session.short_id, name = session.name, ok = true }
end

--- Marks the outcome as failed if `work` raises.
---@param outcome pix.Outcome
---@param work function
---@return any value What it returned, or the error's `data`.
function outcomes.attempt(outcome, work, ...)
  local ok, value = pcall(work, ...)
  if ok then
    return value
  end
  outcome.ok, outcome.error = false, value.message or tostring(value)
  return value.data
end

---@param all pix.Outcome[]
---@return integer
function outcomes.failures(all)
  local count = 0
  for _, outcome in ipairs(all) do
    count = count + (outcome.ok and 0 or 1)
  end
  return count
end

return outcomes
