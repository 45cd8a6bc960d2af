-- The stored watches.

local records = {}

---@class pix.Watch
---@field id string
---@field session string
---@field command string[]
---@field cwd? string
---@field every? number
---@field cron? string
---@field created_at string
---@field runs integer
---@field ran_at? integer Unix seconds.
---@field last? string The latest run's exit code and output.
---@field report? string The id of its latest message.

--- Oldest first.
---@param session? string
---@return pix.Watch[]
function records.list(session)
  local watches = pix.array()
  for _, watch in pairs(pix.store.list()) do
    watches[#watches + 1] = (not session or watch.session == session) and watch or nil
  end
  table.sort(watches, function(a, b)
    return a.created_at < b.created_at
  end)
  return watches
end

---@param watch pix.Watch
---@return string
function records.schedule(watch)
  return watch.every and ("every %gs"):format(watch.every) or watch.cron and "cron " .. watch.cron or "once"
end

---@param watch pix.Watch
---@return string
function records.command(watch)
  return table.concat(watch.command, " ")
end

return records
