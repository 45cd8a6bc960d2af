-- Finds the forge of a remote, and calls its functions.

local address_of = require("pr.address")
local git = require("delegate.git")
local remotes = require("pr.remotes")

---@class pix.RemoteForge
---@field name string
---@field repo pix.ForgeRepo
local Forge = {}
Forge.__index = Forge

--- The likeliest first: as git uses it, with ssh's name for its host, and as it is written in git's settings.
---@param folder string
---@param remote string
---@return pix.RemoteAddress[]
function Forge.addresses(folder, remote)
  local url = git.run(folder, "remote", "get-url", "--", remote)
  local found = { address_of(url) }
  if found[1] and found[1].is_ssh then
    local has_ssh, result = pcall(pix.exec, { "ssh", "-G", found[1].host }, { timeout = 10 })
    local real = has_ssh and ("\n" .. result.stdout):match("\nhostname (%S+)")
    local resolved = assert(address_of(url))
    -- GitHub's name for ssh on the port of HTTPS.
    resolved.host = (real or resolved.host):gsub("^ssh%.github%.com$", "github.com")
    table.insert(found, resolved.host == "github.com" and 1 or 2, resolved)
  end
  found[#found + 1] = address_of(git.try(folder, "config", ("remote.%s.url"):format(remote)) or "")
  return found
end

---@param home string Where to run git.
---@param folder string Whose project's settings apply.
---@param remote string
---@return pix.RemoteForge
function Forge.of(home, folder, remote)
  local addresses, named, names =
    Forge.addresses(home, remote), remotes.setting(folder, "forge"), pix.forges.list()
  local choices = ("`forge` under [plugins.pr] names one of these: %s."):format(table.concat(names, ", "))
  if not addresses[1] then
    pix.error(("the remote %s is on no forge: its address has no host, owner and name"):format(remote))
  end
  local is_known = false
  for _, address in ipairs(addresses) do
    local repo = address --[[@as pix.ForgeRepo]]
    repo.memory = {}
    for _, name in ipairs(names) do
      is_known = is_known or name == named
      if (not named or name == named) and pix.forges.call(name, "detect", repo) then
        return setmetatable({ name = name, repo = repo }, Forge)
      end
    end
  end
  if named and is_known then
    return setmetatable({ name = named, repo = addresses[1] }, Forge)
  end
  return pix.error({
    message = named and ("there is no forge `%s`"):format(named)
      or ("pix knows no forge at %s"):format(addresses[1].host),
    hint = (named and "" or "For Gitea, install tea and run `tea login add`. ") .. choices,
  })
end

--- Returns nothing if the forge lacks that function.
---@param name string
---@param ... any
---@return any
function Forge:call(name, ...)
  return (pix.forges.call(self.name, name, self.repo, ...))
end

return Forge
