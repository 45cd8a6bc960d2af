-- Text for a web page, in which nothing is markup.

local ESCAPES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }

---@param text string
---@return string
return function(text)
  return (pix.ui.style(text):gsub('[&<>"]', ESCAPES))
end
