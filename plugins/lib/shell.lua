-- Command lines for people and models to paste. pix itself runs none of them.

local shell = {}

---@param word string
---@return string
function shell.quote(word)
  return word:find("^[%w%%+,./:=@_-]+$") and word or "'" .. word:gsub("'", [['\'']]) .. "'"
end

return shell
