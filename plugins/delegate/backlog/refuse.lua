-- Raises the error for one line of a backlog's file. The command puts the file's name before it.

---@param line integer
---@param text string
---@param hint string?
return function(line, text, hint)
  pix.error({ kind = "usage", message = ("line %d: %s"):format(line, text), hint = hint })
end
