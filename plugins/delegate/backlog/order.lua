-- Finds the items that each `after` names, and the order in which the tasks can start.

local refuse = require("delegate.backlog.refuse")

---@class pix.OrderedItem: pix.BacklogItem
---@field earlier pix.OrderedItem[]

---@param items pix.OrderedItem[]
local function link(items)
  local by_label, labels = {}, {}
  for _, item in ipairs(items) do
    local label = item.label and item.label:lower()
    if by_label[label] then
      refuse(
        item.line,
        ("the label `%s` is on the item of line %d already"):format(item.label, by_label[label].line)
      )
    elseif label then
      by_label[label], labels[#labels + 1] = item, item.label
    end
  end
  for _, item in ipairs(items) do
    local is_listed = {}
    item.earlier = {}
    for _, named in ipairs(item.after) do
      local other = by_label[named.label:lower()]
      if not other then
        local text = ("no item has the label `%s`"):format(pix.ui.fit(named.label, 60))
        refuse(named.line, text, pix.ui.suggest(named.label, labels))
      end
      item.earlier[#item.earlier + 1], is_listed[other] = not is_listed[other] and other or nil, true
    end
  end
end

---@param path { item: pix.OrderedItem }[]
---@param again pix.OrderedItem
local function refuse_cycle(path, again)
  local labels = {}
  for _, step in ipairs(path) do
    labels[#labels + 1] = (labels[1] or step.item == again) and step.item.label or nil
  end
  labels[#labels + 1] = again.label
  local text = "the tasks wait for each other in a cycle: "
    .. pix.ui.fit(table.concat(labels, " after "), 300)
  refuse(again.after[1].line, text)
end

--- The file's order, except that each comes after those that it names.
---@param items pix.BacklogItem[]
---@return pix.OrderedItem[]
return function(items)
  local linked = items --[[@as pix.OrderedItem[] ]]
  link(linked)
  local ordered, state = {}, {}
  for _, first in ipairs(linked) do
    -- A stack of its own, because a chain can be thousands long.
    local path = not state[first] and { { item = first, next = 1 } } or {}
    while path[1] do
      local step = path[#path]
      local other = step.item.earlier[step.next]
      state[step.item], step.next = "open", step.next + 1
      if not other then
        state[step.item], ordered[#ordered + 1], path[#path] = "placed", step.item, nil
      elseif state[other] == "open" then
        refuse_cycle(path, other)
      elseif not state[other] then
        path[#path + 1] = { item = other, next = 1 }
      end
    end
  end
  return ordered
end
