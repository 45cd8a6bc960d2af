-- Someone else's text inside a message. Every line is marked, so that no part of it can pass for pix's own words.

---@param text string
---@return string
return function(text)
  local plain = pix.ui.style((text:gsub("\r\n?", "\n"))):match("^\n*(.*%S)") or ""
  return "> " .. plain:gsub("\n", "\n> ")
end
