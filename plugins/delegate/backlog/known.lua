-- Compares a file's items with the tasks that earlier runs of it have delegated.
--
-- A task's key has its item's label and text. Either will do to know the item again, so a person may reword an item
-- that has a label, and may give an item a label later.

local refuse = require("delegate.backlog.refuse")

local known = {}

--- Nothing is lost by closing these: none is at work, and none has ended well.
local CAN_BE_DROPPED = {
  queued = true,
  blocked = true,
  waiting = true,
  needs_you = true,
  failed = true,
  stopped = true,
  discarded = true,
}
local HAS_ENDED_WELL = { landed = true, ready = true, done = true }

---@class pix.KnownTask
---@field id string
---@field label string
---@field choices string
---@field text string
---@field phase? string Nil if its delegation has been forgotten.

---@class pix.BacklogComparison
---@field ids table<pix.BacklogItem, string> Of the tasks that stay.
---@field dropped string[] The tasks whose items are ticked, changed or gone.
---@field at_work string[] Those of that kind which are too far on to be dropped.

---@param item pix.BacklogItem
---@return string
local function text_of(item)
  return (item.task:gsub("%s+", " "))
end

---@param item pix.BacklogItem
---@return string
local function choices_of(item)
  return ("%s,%s,%s"):format(item.agent or "", item.harness or "", item.model or "")
end

---@param item pix.BacklogItem
---@param id string
---@return string
function known.key(item, id)
  return ("%s %s %s %s"):format(id, (item.label or "-"):lower(), choices_of(item), text_of(item))
end

---@param items pix.BacklogItem[]
---@param tasks pix.KnownTask[]
---@return table<pix.KnownTask, pix.BacklogItem>
local function pair(items, tasks)
  local by_label, by_text, item_of, has_task = {}, {}, {}, {}
  for _, task in ipairs(tasks) do
    by_label[task.label], by_text[task.text] = task, by_text[task.text] or {}
    table.insert(by_text[task.text], task)
  end
  for _, item in ipairs(items) do
    local task = item.label and by_label[item.label:lower()]
    if task then
      item_of[task], has_task[item] = item, true
    end
  end
  for _, item in ipairs(items) do
    local alike = by_text[text_of(item)] or {}
    while alike[1] and not has_task[item] do
      local task = table.remove(alike)
      has_task[item], item_of[task] = not item_of[task], item_of[task] or item
    end
  end
  return item_of
end

---@param items pix.BacklogItem[]
---@param stored { key: string, phase?: string }[]
---@return pix.BacklogComparison
function known.compare(items, stored)
  local tasks, found = {}, { ids = {}, dropped = pix.array(), at_work = {} }
  for i, one in ipairs(stored) do
    local id, label, choices, text = one.key:match("^(%S+) (%S+) (%S+) (.*)")
    tasks[i] = { id = id, label = label, choices = choices, text = text, phase = one.phase }
  end
  local item_of = pair(items, tasks)
  for _, task in ipairs(tasks) do
    local item = item_of[task]
    local is_open = item and not item.is_done
    local is_reworded = is_open and task.text ~= text_of(item)
    local is_wanted = is_open and not is_reworded and task.choices == choices_of(item)
    local is_over = HAS_ENDED_WELL[task.phase] or not task.phase
    if is_reworded and is_over then
      local text = ("a task with the label `%s` and another text has ended already"):format(item.label)
      refuse(item.line, text, "Tick the item, or give it another label if it is a new task.")
    elseif not is_wanted and CAN_BE_DROPPED[task.phase] then
      table.insert(found.dropped, task.id)
    else
      found.at_work[#found.at_work + 1] = not (is_wanted or is_over) and task.id or nil
      if item then
        found.ids[item] = task.id
      end
    end
  end
  return found
end

return known
