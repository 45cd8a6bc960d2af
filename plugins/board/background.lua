-- Runs what a key has asked for while the board goes on, and reports on it.

local state = require("board.state")

--- What `work` returns or raises becomes a notice. A long error gets a page.
---@param doing? string
---@param work fun(): string?
---@param lasting? boolean Leaving the board waits for it.
return function(doing, work, lasting)
  state.notice = doing and { text = doing, style = "dim" }
  local task = pix.task(function()
    ---@type boolean, any
    local ok, said = pcall(work)
    if not ok and state.has_left then
      error(said, 0)
    end
    ---@type string?
    local text = said and (type(said) == "table" and said.message or tostring(said))
    local hint = not ok and type(said) == "table" and said.hint or nil
    if not ok and text and (text:find("\n") or #text + #(hint or "") > 2 * state.width) then
      local texts = { { text = text, style = "red" }, { text = hint } }
      texts[3] = state.diff
          and hint
          and hint:find("--resolve", 1, true)
          and { text = "In the diff, R does that.", style = "bold" }
        or nil
      state.page, text = { title = "That failed", texts = texts, full = true, scroll = 0 }, nil
    end
    state.notice = text and { text = table.concat({ text, hint }, ". "), style = ok and "green" or "red" }
    state.refresh()
    state.redraw()
  end, { lasting = lasting })
  state.lasting_tasks[#state.lasting_tasks + 1] = lasting and task or nil
end
