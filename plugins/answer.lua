-- Answers a session's dialog from another terminal or machine.

local dialogs = require("lib.dialogs")

---@param session pix.Session
---@param wanted string? The id of the dialog that the person has seen.
---@return pix.Dialog
local function open_dialog(session, wanted)
  local name, dialog = require("lib.status").name(session), session.dialog
  local go_there = ("`pix attach %s` goes there."):format(session.short_id)
  if not session.live then
    pix.error({ kind = "target", message = name .. " is closed" })
  elseif wanted and wanted ~= (dialog or {}).id then
    pix.error({
      message = ("the dialog %s is no longer open in %s, so nothing was answered"):format(
        pix.ui.fit(wanted, 40),
        name
      ),
      hint = dialog and "It now asks: " .. pix.ui.fit(dialog.title or dialog.kind, 200),
    })
  elseif not dialog then
    local is_hidden = session.status == "needs_you" and not session.settled
    pix.error({ message = name .. " has no dialog that pix can answer", hint = is_hidden and go_there or nil })
  elseif not dialogs.can_be_answered(dialog) then
    pix.error({ message = name .. " shows a screen that only its own terminal can answer", hint = go_there })
  end
  return dialog --[[@as pix.Dialog]]
end

--- Nil leaves the dialog open.
---@param dialog pix.Dialog
---@param ctx pix.Context
---@return boolean|integer|string|nil
local function ask(dialog, ctx)
  local lines = {}
  for i, span in ipairs(dialogs.spans(dialog)) do
    lines[i] = pix.ui.style(span.text or "", span.style)
  end
  if not (ctx.terminal or ctx.via == "slash") then
    pix.error({
      kind = "usage",
      message = "an answer is needed for this dialog:\n" .. table.concat(lines, "\n"),
      hint = ("Add it, or --cancel. `--dialog %s` makes sure that it is for this one."):format(dialog.id),
      data = dialog,
    })
  end
  pix.ui.notify(table.concat(lines, "\n", 1, #lines - #(dialog.options or {})))
  if dialog.kind == "input" then
    return pix.ui.input("Your answer")
  end
  local _, position = pix.ui.select("Your answer", dialog.options or { "No", "Yes" })
  if position and dialog.kind == "confirm" then
    return position == 2
  end
  return position
end

pix.command({
  name = "answer",
  group = "Control",
  description = "Answer the dialog that a session waits in. Without a value, show it and ask.",
  params = {
    require("lib.params").target(),
    { name = "value", positional = true, help = "yes or no, an option or its number, or a text" },
    {
      name = "option",
      type = "integer",
      help = "An option by its number, also where the options are numbers",
    },
    { name = "cancel", type = "boolean", help = "Close the dialog, as Escape does" },
    { name = "dialog", help = "Only if the dialog with this id is still the open one" },
  },
  run = function(args, ctx)
    if (args.value and args.option) or (args.cancel and (args.value or args.option)) then
      pix.error({ kind = "usage", message = "give one of a value, --option and --cancel" })
    end
    local session = pix.sessions.get(args.target)
    local dialog, value = open_dialog(session, args.dialog), nil
    if args.option and not (dialog.options or {})[args.option] then
      pix.error({ kind = "usage", message = "the dialog has no option " .. args.option })
    elseif args.value then
      value = dialogs.read(dialog, args.value)
    elseif not args.cancel then
      value = args.option or ask(dialog, ctx)
      if value == nil then
        pix.error("nothing was answered, and the dialog stays open")
      end
    end
    local position = dialog.kind == "select" and value --[[@as integer?]]
    pix.request(
      session,
      { type = "answer_dialog", dialogId = dialog.id, value = position and position - 1 or value }
    )
    return {
      session = session.id,
      short_id = session.short_id,
      name = session.name,
      dialog = dialog,
      value = position and dialog.options[position] or value,
      cancelled = args.cancel == true,
    }
  end,
  render = function(done)
    local about = ('"%s" in %s'):format(
      pix.ui.fit(done.dialog.title or "", 60),
      require("lib.status").name(done)
    )
    local words = { [true] = "yes", [false] = "no" }
    local word = words[done.value] or pix.ui.fit(done.value or "", 60)
    return done.cancelled and ("Cancelled %s."):format(about) or ("Answered %s: %s"):format(about, word)
  end,
})
