-- What the board knows and shows.

---@class pix.BoardQuestion
---@field label string
---@field text string
---@field done fun(text: string)
---@field typed? fun(text: string)
---@field may_be_empty? boolean
---@field hint? pix.Panel

---@class pix.BoardState
---@field sessions table<string, pix.Session> The running ones, by key.
---@field delegations table<string, pix.Delegation> Running, or waiting for review, by their sessions' ids.
---@field workflows pix.Workflow[] Those that have not finished, or have a delegate on the board.
---@field lost pix.OpenSession[] What `pix restore` would bring back.
---@field unreachable table<string, string> The problems, by machine.
---@field filter string
---@field found? { query: string, hits: pix.Hit[] } History, shown in the sessions' place.
---@field listed table[] The items or hits in their order on the screen.
---@field position integer Of the selected one in `listed`.
---@field selected? string Its key, so that it stays selected when the order changes.
---@field selection_has_moved? boolean The selection has passed to another since the last key.
---@field lasting_tasks pix.Task[] What must be finished even after leaving.
---@field has_left? boolean
---@field page? pix.Panel Covers the list until it is closed.
---@field diff? pix.OpenDiff Covers the list, below a page.
---@field unsent table<string, integer> How many comments each delegation has.
---@field unpriced table<string, string[]> By a workflow's id: the models that its cost leaves out.
---@field hint? pix.Panel Explains the question that is open.
---@field height integer The terminal's.
---@field width integer
---@field overflow integer How many lines of the page or the panel do not fit.
---@field question? pix.BoardQuestion
---@field confirmation? { text: string, agreed: fun() } The next key answers it.
---@field dialog? pix.Dialog The one that is on the screen.
---@field is_dialog_new? boolean It has only just taken another's place, so a key was meant for that one.
---@field paged? { page: pix.Panel, id: string } The last page that was opened for a dialog.
---@field seen_dialog? string The id of the last dialog whose end has been on the screen.
---@field answered_dialog? string The id of the last dialog that was answered here.
---@field notice? pix.Span
---@field redraw fun()
---@field refresh fun() Reads the delegations and workflows again.
---@field leave fun(afterwards?: fun())
local state = {
  sessions = {},
  delegations = {},
  workflows = {},
  lost = {},
  unsent = {},
  unpriced = {},
  height = 50,
  width = 80,
  overflow = 0,
  refresh = function() end,
  unreachable = {},
  filter = "",
  listed = {},
  lasting_tasks = {},
  position = 1,
  redraw = function() end,
  leave = function() end,
}

---@param text string
function state.warn(text)
  state.notice = { text = text, style = "yellow" }
end

--- The selected row's dialog, unless another page covers it.
---@return pix.Dialog?
function state.dialog_in_sight()
  local dialog, paged = not state.found and state.dialog or nil, state.paged or {}
  local is_covered = state.diff
    or (state.page and not (dialog and paged.page == state.page and paged.id == dialog.id))
  return not is_covered and dialog or nil
end

--- A delegate keeps its key when its session ends.
---@param item table A session, an item or a hit.
---@return string
function state.key(item)
  local is_delegate = not item.host and state.delegations[item.id or ""]
  local instance = item.position or not is_delegate and item.pid or ""
  return ("%s/%s/%s"):format(item.host or "", item.id or item.session, instance)
end

return state
