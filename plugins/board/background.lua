-- Runs what a key has asked for while the board goes on, and reports on it in the footer.

local state = require("board.state")

--- What `work` returns or raises goes to the footer. An error with several lines gets a page.
---@param doing? string
---@param work fun(): string?
---@param lasting? boolean Leaving the board waits for it.
return function(doing, work, lasting)
  state.notice = doing and { text = doing, style = "dim", grow = 1 }
  local task = pix.task(function()
    ---@type boolean, any
    local ok, said = pcall(work)
    if not ok and state.has_left then
      error(said, 0)
    end
    ---@type string?
    local text = said and (type(said) == "table" and said.message or tostring(said))
    if not ok and text and text:find("\n") then
      local texts = { { text = text, style = "red" }, { text = type(said) == "table" and said.hint or nil } }
      state.page, text = { title = "That failed", texts = texts, full = true, scroll = 0 }, nil
    end
    state.notice = text and { text = text, style = ok and "green" or "red", grow = 1 }
    state.refresh()
    state.redraw()
  end, { lasting = lasting })
  state.lasting_tasks[#state.lasting_tasks + 1] = lasting and task or nil
end
