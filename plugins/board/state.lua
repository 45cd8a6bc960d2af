-- What the board knows and shows.

---@class pix.BoardState
---@field sessions table<string, pix.Session> The running ones, by key.
---@field unreachable table<string, string> The problems, by machine.
---@field filter string
---@field found? { query: string, hits: pix.Hit[] } History, shown in the sessions' place.
---@field listed table[] The sessions or hits in their order on the screen.
---@field position integer Of the selected one in `listed`.
---@field selected? string Its key, so that it stays selected when the order changes.
---@field has_slipped? boolean The selection has passed to another since the last key.
---@field errands pix.Task[] What must be finished even after leaving.
---@field has_left? boolean
---@field page? pix.Panel Covers the list until it is closed.
---@field question? { label: string, text: string, done: fun(text: string), typed?: fun(text: string) }
---@field notice? pix.Span
---@field redraw fun()
---@field leave fun(afterwards?: fun())
local state = {
  sessions = {},
  unreachable = {},
  filter = "",
  listed = {},
  errands = {},
  position = 1,
  redraw = function() end,
  leave = function() end,
}

---@param item table A session or a hit.
---@return string
function state.key(item)
  return ("%s/%s/%s"):format(item.host or "", item.id or item.session, item.pid or item.entry or "")
end

return state
