-- Reads the board's keys.

local actions = require("board.actions")
local dialogs = require("lib.dialogs")
local review = require("board.review")
local state = require("board.state")

local HELP = [[
↑ ↓  j k    Select. Also g, G, page up and page down.
tab         Select the next one that needs you.
enter       Go to the session's window, or open it here if it has none.
y n  1-9    Answer its dialog. `a` types an answer, `c`
            cancels the dialog, and space shows all of it.
m           Send it a message.
b           Ask it a side question, without interrupting.
t           Read its transcript, or a workflow's log.
x  X        Abort its run. End the session, or stop a workflow.
d  e        Review a delegate's diff. Its failed check's output.
M  P  K     Merge its work. Open a pull request. Discard it.
r  K        Resume a workflow. Forget it.
$           Set its budget.
0 1 2 3 -   Set its priority (0 is urgent), or remove it.
o  D        Open a session in its folder. Delegate there.
R           Restore the sessions that a reboot closed.
/           Filter by name, folder or status.
s           Search all history. `t` reads on from a hit,
            and enter resumes its session.
esc  q      Go back, or clear the filter. Quit.]]

local FAR = 1 << 40
local MOVES = { down = 1, j = 1, up = -1, k = -1, pagedown = 10, pageup = -10 }
MOVES.g, MOVES.home, MOVES.G, MOVES["end"] = -FAR, -FAR, FAR, FAR
local ON_ANY_SESSION =
  { enter = actions.jump, m = actions.message, t = review.transcript, ["$"] = actions.budget }
local ON_RUNNING_SESSION = { b = actions.ask, x = actions.abort, X = actions.stop }
local ON_DELEGATION = {
  d = require("board.diff.open").show,
  e = review.failure,
  M = review.merge,
  P = review.open_pull_request,
  K = review.discard,
}
local WORKFLOW_ACTIONS = { X = "stop", r = "resume", K = "forget" }

--- What the key does to the dialog, if anything.
---@param key string
---@param item pix.BoardItem
---@param dialog pix.Dialog
---@return fun()?
---@return boolean? may_approve
local function answer_for(key, item, dialog)
  local args = nil
  if key:find("^%d$") and (dialog.options or {})[tonumber(key)] then
    args = { option = tonumber(key) }
  elseif dialog.kind == "confirm" and (key == "y" or key == "n") then
    args = { value = key }
  elseif key == "c" then
    args = { cancel = true }
  end
  if not dialogs.can_be_answered(dialog) or not (args or key == "a") then
    return nil
  end
  return function()
    if args then
      actions.answer(item, dialog, args)
    else
      actions.type_answer(item, dialog)
    end
  end,
    key ~= "n" and key ~= "c"
end

---@param key string
---@param item pix.BoardItem
local function act_on(key, item)
  if item.workflow and item.workflow.state == "running" and (key == "r" or key == "K") then
    state.warn("It is running. X stops it.")
  elseif item.workflow and WORKFLOW_ACTIONS[key] then
    review.steer_workflow(item.workflow, WORKFLOW_ACTIONS[key])
  elseif item.workflow and key ~= "$" then
    return (key == "t" or key == "enter") and review.log(item.workflow)
  elseif ON_DELEGATION[key] and item.delegation then
    ON_DELEGATION[key](item.delegation)
  elseif ON_DELEGATION[key] then
    state.warn("That is for a delegate.")
  elseif key:find("^[0-3-]$") and item.live and not (item.dialog or {}).options then
    actions.prioritise(item, key == "-" and "none" or key)
  elseif ON_ANY_SESSION[key] or ON_RUNNING_SESSION[key] and item.live then
    (ON_ANY_SESSION[key] or ON_RUNNING_SESSION[key])(item)
  end
end

---@param position integer
local function move_to(position)
  state.position = math.max(1, math.min(position, #state.listed))
  state.selected, state.dialog = state.key(state.listed[state.position]), nil
end

local function move_to_next_in_need()
  local function awaits_review(item)
    local delegation = item.delegation
    local is_finished_delegate = delegation and delegation.ended_at and delegation.agent ~= ""
    return item.unseen or is_finished_delegate
  end
  for _, is_wanted in ipairs({
    function(item)
      return item.status == "needs_you" or (item.delegation or {}).phase == "needs_you"
    end,
    awaits_review,
  }) do
    for step = 1, #state.listed do
      local position = (state.position + step - 1) % #state.listed + 1
      if is_wanted(state.listed[position]) then
        return move_to(position)
      end
    end
  end
  state.notice = { text = "Nothing needs you.", style = "green" }
end

---@param key string
---@param page pix.Panel
local function turn(key, page)
  local lines = MOVES[key]
  page.scroll = lines and math.max(0, math.min(page.scroll, state.overflow) + lines)
  state.page = lines and page or nil
end

---@param dialog pix.Dialog
local function show_whole(dialog)
  state.page = state.page or { title = "The dialog", texts = dialogs.spans(dialog), full = true, scroll = 0 }
  state.paged = { page = state.page, id = dialog.id }
end

---@param key string
---@param text? string
---@param is_local boolean
return function(key, text, is_local)
  local selection_has_moved, confirmation = state.selection_has_moved, state.confirmation
  key, state.notice, state.selection_has_moved, state.confirmation =
    key == "text" and text or key, nil, false, nil
  local page, item = state.page, state.listed[state.position]
  local row = not state.found and item or nil
  local dialog, answer, may_approve = state.dialog_in_sight(), nil, nil
  if row and dialog then
    answer, may_approve = answer_for(key, row, dialog)
  end
  if key == "ctrl+c" or key == "q" and not (page or confirmation or state.diff) then
    state.leave()
  elseif confirmation then
    return key == "y" and confirmation.agreed()
  elseif answer and state.is_dialog_new then
    state.warn("The dialog has just changed. Read it, then press again.")
  elseif dialog and may_approve and state.seen_dialog ~= dialog.id then
    show_whole(dialog)
    state.warn("Its end is off the screen. Scroll to it, then press again.")
  elseif dialog and answer then
    state.page, state.answered_dialog = nil, dialog.id
    answer()
  elseif page then
    turn(key, page)
  elseif state.diff then
    require("board.diff.keys")(key, state.diff)
  elseif key == " " and dialog then
    show_whole(dialog)
  elseif key == "esc" then
    state.filter, state.found = state.found and state.filter or "", nil
  elseif key == "?" then
    state.page = { title = "Keys", texts = { { text = HELP } }, full = true, scroll = 0 }
  elseif key == "/" then
    actions.filter()
  elseif key == "s" then
    actions.search(is_local)
  elseif key == "o" or key == "D" then
    (key == "o" and actions.open or actions.delegate)(row)
  elseif key == "R" then
    actions.restore()
  elseif item and MOVES[key] then
    move_to(state.position + MOVES[key])
  elseif key == "tab" and row then
    move_to_next_in_need()
  elseif key == "x" and selection_has_moved then
    state.warn("The selected session has gone. Press x again to abort this one.")
  elseif row then
    act_on(key, row)
  elseif item and key == "enter" then
    actions.resume(item)
  elseif item and key == "t" then
    review.from_hit(item)
  end
end
