-- Reads the tasks in a backlog's file. It refuses what could be read in two ways, and names the line.

local agents = require("delegate.agents")
local is_one_slip_from = require("lib.is_one_slip_from")
local refuse = require("delegate.backlog.refuse")
local texts = require("delegate.texts")

local KEYS = { label = true, after = true, agent = true, harness = true, model = true }
--- A word for `after` that people are likely to try. Passed on as text, it would start the task too early.
local OTHER_WORDS_FOR_AFTER =
  { depends = true, ["depends on"] = true, depends_on = true, ["blocked by"] = true }
--- A dash in the box is how some editors cancel an item.
local IS_TICKED = { x = true, X = true, ["-"] = true, ["✓"] = true, ["✔"] = true, [""] = false }
--- As wide as a space, and typed by accident or pasted from a web page.
local NO_BREAK_SPACE = "\u{a0}"

---@class pix.BacklogItem
---@field line integer
---@field task string
---@field is_done boolean
---@field label? string
---@field after { label: string, line: integer }[]
---@field agent? string
---@field harness? string
---@field model? string

--- A key may be written as an item of an inner list, in bold, or as code.
---@param text string
---@return string? key In lower case.
---@return string value
local function key_in(text)
  local plain = text:gsub(NO_BREAK_SPACE, " "):gsub("：", ":"):gsub("^%s*[-*+]%s+", "")
  local key, value = plain:match("^%s*[*`]*(%a[%a _]-)[*`]*%s*:[*]*%s*(.*)")
  return key and key:lower(), (value or ""):match("^(.*%S)") or ""
end

---@param value string
---@return string
local function unquoted(value)
  return (pix.regex.replace(value, [[^[`"'“‘\[]+|[`"'”’\].]+$]], ""))
end

---@param item pix.BacklogItem
---@param key string
---@param typed string
---@param line integer
local function set_key(item, key, typed, line)
  local value = unquoted(typed)
  if value == "" then
    refuse(line, ("`%s` has no value"):format(key))
  elseif key == "after" then
    for word in typed:gsub(" and ", ","):gmatch("[^,;%s]+") do
      item.after[#item.after + 1] = { label = unquoted(word), line = line }
    end
  elseif item[key] then
    refuse(line, ("the task has a second `%s`"):format(key))
  elseif key == "label" and not texts.is_label(value) then
    refuse(line, texts.LABEL_RULE)
  elseif key == "harness" then
    local harness, expected = agents.read_harness(value)
    item.harness = harness or refuse(line, ("`harness` must be %s"):format(expected))
  elseif value:find("%s") then
    refuse(
      line,
      ("`%s` takes one word"):format(key),
      "If the line is part of the task, word it in another way."
    )
  else
    item[key] = value
  end
end

---@param key string
---@param value string
---@return string? meant
local function misspelt_key(key, value)
  if not value:find("^[%w_./-]+[%w_, -]*$") or (value:find("%s") and not value:find(",")) then
    return nil
  end
  for known in pairs(KEYS) do
    if is_one_slip_from(key, known) and key ~= "mode" then
      return known
    end
  end
  return OTHER_WORDS_FOR_AFTER[key] and "after" or nil
end

--- Takes off the indentation that all the lines share, which belongs to the list.
---@param lines string[]
---@return string
local function joined(lines)
  local shared
  for i = 2, #lines do
    local indent = lines[i]:match("^([ \t]*)%S")
    while indent and shared and indent:sub(1, #shared) ~= shared do
      shared = shared:sub(1, -2)
    end
    shared = shared or indent
  end
  for i = 2, #lines do
    lines[i] = lines[i]:sub(#(shared or "") + 1)
  end
  return table.concat(lines, "\n"):match("^%s*(.*%S)") or ""
end

---@param lines pix.MarkdownLine[]
---@return pix.BacklogItem
local function read_item(lines)
  local first = lines[1].text:gsub("^%s*[-*+%d]+[.)]?", "", 1):gsub("^%s+", "")
  local mark, rest = first:gsub("^(%[?)" .. NO_BREAK_SPACE, "%1 "):match("^%s*%[%s*([^%]%s]*)%s*%](.*)")
  local has_box = IS_TICKED[mark] ~= nil and not rest:find("^[(%[]")
  local item = { line = lines[1].number, is_done = has_box and IS_TICKED[mark], after = {} }
  local body = { has_box and (rest:gsub("^" .. NO_BREAK_SPACE, "")) or first }
  for i = 2, #lines do
    local key, value = key_in(lines[i].text)
    key = not lines[i].is_verbatim and key or nil
    local meant = key and not (KEYS[key] or item.is_done) and misspelt_key(key, value)
    if meant then
      refuse(lines[i].number, ("`%s` is no key"):format(key), ("Did you mean `%s`?"):format(meant))
    elseif not KEYS[key] then
      body[#body + 1] = lines[i].text
    elseif item.is_done then
      item.label = key == "label" and unquoted(value) or item.label
    else
      set_key(item, assert(key), value, lines[i].number)
    end
  end
  item.task = joined(body)
  if item.task == "" and #lines > 1 and not item.is_done then
    refuse(item.line, "the item has no task")
  end
  return item
end

---@param line pix.MarkdownLine
local function refuse_if_meant_as_item(line)
  local text = line.text:gsub(NO_BREAK_SPACE, " ")
  if not line.is_verbatim and pix.regex.match(text, [=[^\s*([-*+•–—]|\d+[.)])?\s*\[ ?\]\s*\S]=]) then
    refuse(
      line.number,
      "this has an open box, and is no item of a Markdown list",
      "Start it with `- [ ] `, at the start of its line."
    )
  end
end

--- Also those that are ticked, since others may come after them.
---@param text string
---@return pix.BacklogItem[]
return function(text)
  local outline, items = pix.markdown.outline(text), {}
  for _, line in ipairs(outline.prose) do
    refuse_if_meant_as_item(line)
  end
  for _, lines in ipairs(outline.items) do
    for i = 2, #lines do
      -- Markdown takes such a line for more of the item before it.
      if lines[i].text:find("^%S") then
        refuse_if_meant_as_item(lines[i])
      end
    end
    local item = read_item(lines)
    items[#items + 1] = (item.task ~= "" or item.is_done) and item or nil
  end
  return items
end
