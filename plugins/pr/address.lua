-- Reads the address of a git remote.

---@class pix.RemoteAddress
---@field host string In lower case.
---@field port? string
---@field owner string
---@field name string
---@field is_ssh boolean

--- Nil for a folder. A password in the address is left out.
---@param url string
---@return pix.RemoteAddress?
return function(url)
  local scheme, server, path = url:match("^([%a+]+)://([^/]+)/(.*)")
  if not scheme then
    server, path = url:match("^([^/:]+):(.*)")
  end
  local owner, name = (path or ""):gsub("/+$", ""):gsub("%.git$", ""):match("([%w._-]+)/([%w._-]+)$")
  local host, port = (server or ""):gsub("^.*@", ""):lower():match("^(%w[%w._-]*):?(%d*)$")
  if not (host and owner) or scheme == "file" then
    return nil
  end
  local is_usual_port = port == "" or port == ({ http = "80", https = "443" })[scheme]
  local is_ssh = not scheme or scheme:find("ssh") ~= nil
  return { host = host, port = not is_usual_port and port or nil, owner = owner, name = name, is_ssh = is_ssh }
end
