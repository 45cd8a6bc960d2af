-- Names the first few of a list of files, and counts the rest.

local MOST = 5

---@param names string[]
---@return string
return function(names)
  local shown = pix.ui.fit(table.concat(names, ", ", 1, math.min(#names, MOST)), 400)
  return #names > MOST and ("%s and %d more"):format(shown, #names - MOST) or shown
end
