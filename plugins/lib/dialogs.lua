-- A session's dialog, as `pix answer` and the board show and answer it.

local dialogs = {}

local YES_OR_NO = { yes = true, y = true, ["true"] = true, no = false, n = false, ["false"] = false }

---@param dialog pix.Dialog?
---@return boolean
function dialogs.can_be_answered(dialog)
  return dialog ~= nil and (dialog.kind == "confirm" or dialog.kind == "select" or dialog.kind == "input")
end

--- Its title, message and numbered options.
---@param dialog pix.Dialog
---@return pix.Span[]
function dialogs.spans(dialog)
  local spans = { { text = dialog.title or "(a screen of an extension's own)", style = "yellow" } }
  spans[#spans + 1] = dialog.message
    and { text = dialog.message, style = dialog.kind == "input" and "dim" or nil }
  for number, option in ipairs(dialog.options or {}) do
    spans[#spans + 1] = { text = ("%d  %s"):format(number, option) }
  end
  if dialog.is_cut then
    table.insert(
      spans,
      1,
      { text = "pix had to cut this. Only its own terminal can approve it.", style = "red" }
    )
  end
  return spans
end

--- An option's own text comes first, as it may be a number itself.
---@param options string[]
---@param typed string
---@return integer? position
local function find_option(options, typed)
  local alike = {}
  for position, option in ipairs(options) do
    if option == typed then
      return position
    end
    alike[#alike + 1] = pix.ui.style(option):lower() == typed:lower() and position or nil
  end
  if #alike == 1 then
    return alike[1]
  end
  local number = typed:find("^%d+$") and math.tointeger(tonumber(typed))
  return options[number] and number or nil
end

--- What a person's word means to the dialog: true or false, an option's position, or a text.
---@param dialog pix.Dialog
---@param typed string
---@return boolean|integer|string
function dialogs.read(dialog, typed)
  if dialog.kind == "input" then
    return typed
  end
  local word = typed:match("^%s*(.-)%s*$")
  local value = YES_OR_NO[word:lower()]
  if dialog.kind == "select" then
    value = find_option(dialog.options, typed) or find_option(dialog.options, word)
  end
  if value == nil then
    local choices = {}
    for number, option in ipairs(dialog.options or {}) do
      choices[number] = ("%d (%s)"):format(number, pix.ui.fit(option, 60))
    end
    pix.error({
      kind = "usage",
      message = ('`%s` is no answer to "%s"'):format(
        pix.ui.fit(typed, 60),
        pix.ui.fit(dialog.title or "", 80)
      ),
      hint = choices[1] and "The options are: " .. table.concat(choices, ", ") or "Answer yes or no.",
    })
  end
  return value
end

return dialogs
