-- Delegations in the store, where the parent, the delegate and any shell find them.

local records = {}

---@class pix.DelegationResult
---@field status "done"|"failed"|"stopped"
---@field text string
---@field cost number
---@field changes? string The summary of its worktree's diff.

---@class pix.DelegationRecord
---@field id string Also its session's.
---@field name string
---@field agent string
---@field parent? string
---@field model? string
---@field thinking? string
---@field auto_exit boolean
---@field role string What is added to its system prompt.
---@field tool_limits string[] As arguments for Pi.
---@field started_at string
---@field start_by integer Unix seconds. Without a window by then, whoever was starting it has died.
---@field pid? integer Of the Pi that was given the task.
---@field terminal? pix.Terminal
---@field file? string
---@field worktree? pix.Worktree
---@field fork? pix.ForkState
---@field inherited_by? integer The pid of the Pi that was last set up as a fork.
---@field result? pix.DelegationResult
---@field gone? boolean
---@field closed? boolean
---@field told? "gone"|"result" The latest news that the parent or the waiting caller has got.

local SHORTEST_ID_PART = 4

---@param parent string?
---@return string
local function children_of(parent)
  return ("child/%s/"):format(parent or "")
end

---@param id string
---@return pix.DelegationRecord?
function records.get(id)
  return pix.store.get("delegation/" .. id)
end

---@param record pix.DelegationRecord
function records.add(record)
  pix.store.set(children_of(record.parent) .. record.id, record.id)
  pix.store.set("delegation/" .. record.id, record)
end

---@param record pix.DelegationRecord
function records.remove(record)
  pix.store.delete("delegation/" .. record.id)
  pix.store.delete(children_of(record.parent) .. record.id)
end

---@param id string
---@param change fun(record: pix.DelegationRecord)
---@return pix.DelegationRecord?
function records.update(id, change)
  return pix.store.update("delegation/" .. id, function(record)
    if record then
      change(record)
    end
    return record
  end)
end

---@param prefix string
---@return pix.DelegationRecord[] records The oldest first.
local function listed_under(prefix)
  local found = {}
  for _, id in pairs(pix.store.list(prefix)) do
    found[#found + 1] = records.get(id)
  end
  table.sort(found, function(a, b)
    return a.started_at < b.started_at
  end)
  return found
end

---@param parent string? None for those that plain shells started.
---@return pix.DelegationRecord[]
function records.of(parent)
  return listed_under(children_of(parent))
end

--- A session sees its own, and a plain shell all.
---@param session pix.Session?
---@return pix.DelegationRecord[]
function records.seen_by(session)
  return session and records.of(session.id) or listed_under("child/")
end

---@param record pix.DelegationRecord
---@return boolean
function records.is_running(record)
  return not (record.closed or record.result or record.gone)
end

---@param record pix.DelegationRecord
---@return string
function records.task_id(record)
  return "task-" .. record.id
end

---@param typed string An id, either end of one, or a name.
---@param session pix.Session?
---@return pix.DelegationRecord
function records.find(typed, session)
  local matches, open, names = {}, {}, {}
  for i, record in ipairs(records.seen_by(session)) do
    local is_part = #typed >= SHORTEST_ID_PART
      and (record.id:sub(1, #typed) == typed or record.id:sub(-#typed) == typed)
    names[i] = record.name
    if is_part or record.name == typed then
      matches[#matches + 1] = record.id
      open[#open + 1] = records.is_running(record) and record.id or nil
    end
  end
  local id = #matches == 1 and matches[1] or #open == 1 and open[1] or typed
  local shown = pix.ui.fit(typed, 60)
  return records.get(id)
    or pix.error({
      kind = "target",
      message = #matches > 1
          and ("`%s` matches several delegations: %s"):format(shown, table.concat(matches, ", "))
        or ("there is no delegation `%s`"):format(shown),
      hint = #matches == 0 and pix.ui.suggest(typed, names) or "`pix delegation_status` lists them.",
    })
end

return records
