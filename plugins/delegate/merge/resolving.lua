-- `--resolve`: hands work that cannot be merged back to its delegate, with what it needs to know of the other side.

local git = require("delegate.git")
local notes = require("delegate.work.notes")
local records = require("delegate.records")

local resolving = {}

local MOST_OTHERS, MOST_COMMITS, TEXT_COLUMNS = 5, 20, 2000

--- The delegations that have landed since its work began. Those that changed a conflicting file come first.
---@param item pix.MergeItem
---@param is_new table<string, boolean> The branch's commits since then.
---@return pix.DelegationRecord[]
local function others_since(item, is_new)
  local is_conflict, near, far = {}, {}, {}
  for _, file in ipairs(assert(item.refusal).conflicts or {}) do
    is_conflict[file] = true
  end
  for _, other in ipairs((records.list({ since = item.record.started_at, phase = "landed" }))) do
    if other.task and other.merged and not other.merged.was_empty and is_new[other.merged.commit] then
      local list = far
      for _, file in ipairs((other.details.changes or {}).files or {}) do
        list = is_conflict[file] and near or list
      end
      table.insert(list, 1, other)
    end
  end
  return table.move(table.move(far, 1, #far, #near + 1, near), 1, MOST_OTHERS, 1, {})
end

---@param item pix.MergeItem
---@return string[] paragraphs
local function other_side(item)
  local path, is_new, lines = assert(records.tree(item.record)).path, {}, {}
  local flags = { "--no-commit-header", "--format=%H %s", item.ref, "--not", item.work.head, "--" }
  for commit, subject in git.run(path, "rev-list", table.unpack(flags)):gmatch("(%x+) ([^\n]*)") do
    is_new[commit] = true
    lines[#lines + 1] = #lines < MOST_COMMITS
        and ("- %s %s"):format(commit:sub(1, 8), pix.ui.fit(subject, 200))
      or nil
  end
  local paragraphs = {
    lines[1]
      and ("The latest commits on %s that you lack:\n%s"):format(item.branch, table.concat(lines, "\n")),
  }
  for _, other in ipairs(others_since(item, is_new)) do
    paragraphs[#paragraphs + 1] = ("The work of %s is among them.\nIts task was: %s\nIt reported: %s"):format(
      other.name,
      pix.ui.fit(other.task, TEXT_COLUMNS),
      pix.ui.fit(other.result and other.result.text or other.answer or "nothing", TEXT_COLUMNS)
    )
  end
  return paragraphs
end

--- What the delegate is asked to do about its refusal.
---@param item pix.MergeItem
---@return string?
function resolving.request(item)
  local refusal = assert(item.refusal)
  local is_about_both = refusal.kind == "conflict" or refusal.kind == "check"
  return refusal.request
    and table.concat({ refusal.request, table.unpack(is_about_both and other_side(item) or {}) }, "\n\n")
end

--- Waits for the answer to a request that an interrupted merge has sent.
---@param record pix.DelegationRecord
function resolving.rejoin(record)
  local tree = records.tree(record)
  local id = tree and notes.read(tree, "resolving").message
  if not (tree and id) then
    return
  elseif (pix.mail.get(id) or {}).state == "queued" then
    pix.sessions.wake({ id = record.session })
  end
  pix.delegations.wait(record)
  notes.remove(tree, "resolving")
end

--- Returns when that round, its check and any retries are over.
---@param item pix.MergeItem One whose refusal has a request.
---@return string reply
function resolving.hand_back(item)
  local record, refusal, id = item.record, assert(item.refusal), pix.uuid()
  local tree = assert(records.tree(record))
  pix.ui.notify(
    ("Handing it back: %s."):format(pix.ui.fit((refusal.message:gsub(", so it was not %a+.*", "")), 300))
  )
  local text = assert(resolving.request(item))
  notes.write(tree, "resolving", { message = id })
  local asked = pix.send(
    { id = record.session },
    text,
    { id = id, wake = true, wait = true, anonymous = true }
  )
  pix.delegations.wait(record)
  notes.remove(tree, "resolving")
  return asked.answer or ""
end

return resolving
