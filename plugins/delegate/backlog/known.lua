-- Recognises the items that an earlier run of the same file has delegated.
--
-- An item's key has its label and its text. Either will do, so a person may reword an item that has a label, and may
-- give an item a label later.

local known = {}

---@param item pix.BacklogItem
---@return string
local function text_of(item)
  return (item.task:gsub("%s+", " "))
end

---@param item pix.BacklogItem
---@param id string
---@return string
function known.key(item, id)
  return ("%s %s %s"):format(id, (item.label or "-"):lower(), text_of(item))
end

---@param items pix.BacklogItem[]
---@param stored { key: string, delegation: string }[]
---@return table<pix.BacklogItem, string> ids
---@return pix.BacklogItem[] reworded
function known.match(items, stored)
  local by_label, by_text, ids, is_taken, reworded = {}, {}, {}, {}, {}
  for _, one in ipairs(stored) do
    local label, text = one.key:match("^%S+ (%S+) (.*)")
    by_label[label], by_text[text] = { id = one.delegation, text = text }, by_text[text] or {}
    table.insert(by_text[text], one.delegation)
  end
  for _, item in ipairs(items) do
    local found = item.label and by_label[item.label:lower()]
    if found then
      ids[item], is_taken[found.id] = found.id, true
      reworded[#reworded + 1] = not item.is_done and found.text ~= text_of(item) and item or nil
    end
  end
  for _, item in ipairs(items) do
    local alike = not ids[item] and by_text[text_of(item)] or {}
    while alike[1] and not ids[item] do
      local id = table.remove(alike)
      ids[item] = not is_taken[id] and id or nil
    end
  end
  return ids, reworded
end

return known
