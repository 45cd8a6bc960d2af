--- Whether one letter is missing, added, wrong, or swapped with the next.
---@param word string
---@param name string
---@return boolean
return function(word, name)
  local at = 1
  while at <= #word and word:byte(at) == name:byte(at) do
    at = at + 1
  end
  local own, right = word:sub(at), name:sub(at)
  return own:sub(2) == right:sub(2)
    or own:sub(2) == right
    or own == right:sub(2)
    or own:gsub("^(.)(.)", "%2%1") == right
end
