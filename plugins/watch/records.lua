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
---@field exit_code? integer Only in what the commands return.
---@field output? string Likewise.
---@field next_run_at? string Likewise.
---@field cancelled? boolean Likewise.
---@field report? string The id of its latest message.
---@field is_hop? boolean A session set it up, and not a person, so its reports count as hops.
---@field has_begun? boolean Its one run has, and must not be repeated.
---@field held? string A report that the hop limit has refused, and that waits for a person's input.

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

---@param seconds number
---@return string
local function as_typed(seconds)
  for _, unit in ipairs({ { 86400, "d" }, { 3600, "h" }, { 60, "m" } }) do
    if seconds % unit[1] == 0 then
      return ("%.0f%s"):format(seconds / unit[1], unit[2])
    end
  end
  return ("%.12gs"):format(seconds)
end

---@param watch pix.Watch
---@return string
function records.schedule(watch)
  if watch.every then
    return "every " .. as_typed(watch.every)
  end
  return watch.cron and "cron " .. watch.cron or "once"
end

--- Nil for a single run, and while its session is closed.
---@param watch pix.Watch
---@return string? time RFC 3339.
function records.next_run(watch)
  if not (watch.cron or watch.every) or not require("lib.running_session")(watch.session) then
    return nil
  end
  local now = os.time()
  ---@type number
  local due = now
  if watch.cron then
    due = now + math.ceil(pix.cron_delay(watch.cron))
  elseif watch.ran_at then
    due = math.max(watch.ran_at + watch.every, now)
  end
  return os.date("!%Y-%m-%dT%H:%M:%S.000Z", math.floor(due)) --[[@as string]]
end

--- As a shell would need it.
---@param watch pix.Watch
---@return string
function records.command(watch)
  local words = {}
  for i, word in ipairs(watch.command) do
    words[i] = #watch.command == 1 and word or require("lib.shell").quote(word)
  end
  return table.concat(words, " ")
end

return records
