-- Forgets old delegations, and the work that merges and discards have kept.

local git = require("delegate.git")
local records = require("delegate.records")
local worktree = require("delegate.worktree")

local KEEP_WORK_SECONDS = 30 * 24 * 3600

---@param name string? A kept ref or folder, whose last part starts with the time at which it was made.
---@return boolean
local function is_recent(name)
  return os.time() - (tonumber(("/" .. (name or "")):match("/(%d+)%-[^/]*$")) or 0) < KEEP_WORK_SECONDS
end

---@param tree pix.Worktree
---@return boolean
local function must_stay(tree)
  local kept = tree.kept or (tree.earlier_kept or {})[1]
  return not tree.removed or is_recent(kept) or is_recent(tree.kept_files)
end

--- Also those of a removal that was killed before it had stored the ref's name.
---@param tree pix.Worktree
local function delete_kept_refs(tree)
  local home, pattern = worktree.home(tree), "refs/pix/kept/*-" .. worktree.name(tree)
  for _, ref in ipairs(git.lines(git.try(home, "for-each-ref", "--format=%(refname)", pattern) or "")) do
    if ref:match("/%d+%-(.*)") == worktree.name(tree) then
      git.try(home, "update-ref", "-d", ref)
    end
  end
end

local function delete_old_kept_files()
  local folder = pix.paths().state .. "/kept"
  for _, name in ipairs(pix.fs.exists(folder) and pix.fs.list(folder) or {}) do
    if name:find("^%d+%-") and not is_recent(name) then
      worktree.delete_folder(folder .. "/" .. name)
    end
  end
end

---@param record pix.DelegationRecord
---@return boolean
local function is_over(record)
  local details, tree = record.details, records.tree(record)
  local has_news = record.parent and (details.untold or details.returned)
  return record.ended_at ~= nil and not (has_news or details.program or (tree and must_stay(tree)))
end

---@param record pix.DelegationRecord
---@return boolean is_forgotten
local function forget(record)
  local tree = records.tree(record)
  -- The runner may not have got to it yet, and without the record nobody would.
  if tree and tree.has_remains then
    local ok, err = pcall(require("delegate.removal").sweep, record)
    if not ok then
      pix.ui.notify(("%s is not forgotten yet: %s"):format(record.name, tostring(err)), "warning")
      return false
    end
  end
  if tree then
    delete_kept_refs(tree)
  end
  require("delegate.copy").release(record)
  pix.delegations.forget(record.id)
  return true
end

---@param older_than number Seconds since it started.
---@param is_dry boolean?
---@return integer count
return function(older_than, is_dry)
  local before, count = os.date("!%Y-%m-%dT%H:%M:%S.999Z", math.floor(os.time() - older_than)), 0
  pix.delegations.catch_up()
  local all, is_awaited = records.list({}), {}
  for _, record in ipairs(all) do
    for _, id in ipairs(record.waits_for and record.after or {}) do
      is_awaited[id] = true
    end
  end
  for _, record in ipairs(all) do
    local is_spent = record.started_at < before and is_over(record) and not is_awaited[record.id]
    if is_spent and pix.sessions.state(record.session) == "closed" then
      count = count + ((is_dry or forget(record)) and 1 or 0)
    end
  end
  if not is_dry then
    delete_old_kept_files()
    require("delegate.verdicts").forget(os.time() - older_than)
  end
  return count
end
