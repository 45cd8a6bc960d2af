-- Looks at a file in a checkout as git does: a link is a link, whatever it points to.

local files = {}

--- Nil if nothing is there.
---@param root string
---@param path string
---@return string? type
function files.type_of(root, path)
  return (pix.fs.stat(root .. "/" .. path, { no_follow = true }) or {}).type
end

--- Differs after each write to the file. Nil if it is not there.
---@param file string
---@return string? stamp
function files.stamp(file)
  local about = pix.fs.stat(file, { no_follow = true })
  return about and ("%d %s"):format(about.size, about.modified_at)
end

return files
