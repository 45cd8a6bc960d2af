-- Takes this machine's paths out of a text that others will read.

local local_paths = {}

--- These are the same on every machine, and tell nothing of this one.
local COMMON =
  { bin = true, dev = true, etc = true, lib = true, proc = true, sbin = true, sys = true, usr = true }
local HIDDEN = "[local path]"

--- A path can follow a flag, as in `-I/home/me`. Only a short one such as `/root` may be part of another word.
---@param folder string
---@return string
local function pattern_for(folder)
  return (folder:find("^/[^/]+/") and "" or "%f[%w_./-]") .. folder:gsub("%p", "%%%0")
end

--- Paths in a checkout become relative, and other paths of this machine go.
---@param text string
---@param places { checkouts: string[], private: string[], exists: fun(path: string): boolean }
---@return string
function local_paths.hide(text, places)
  for _, top in ipairs(places.checkouts) do
    text = text:gsub(pattern_for(top) .. "/%f[%w_.]", ""):gsub(pattern_for(top) .. "%f[^%w_-]", ".")
  end
  -- These may have spaces in them.
  for _, folder in ipairs(places.private) do
    text = text:gsub(pattern_for(folder) .. "%f[^%w_-][%w_./-]*", HIDDEN)
  end
  text = text:gsub("file://[^%s)]*", HIDDEN):gsub("%f[%w~]~/[%w_./-]*", HIDDEN)
  local function hidden(before, path)
    -- A route such as /api/users is no file here.
    local is_here = not COMMON[path:match("^/([^/]+)")] and places.exists(path:match("^/[^/]+/[^/]*"))
    return is_here and (before == "" or before:find("^%-%a+$")) and before .. HIDDEN or nil
  end
  return (text:gsub("%f[%w_./-]([%w_.-]*)(/[%w_.-]+/[%w_./-]+)", hidden))
end

---@param tree pix.Worktree
---@return fun(text: string): string
function local_paths.hider(tree)
  local paths = pix.paths()
  local places =
    { checkouts = { tree.path, pix.fs.real_path(tree.path), tree.repository }, exists = pix.fs.exists }
  places.private = { paths.state, paths.pi_agent, #paths.home > 1 and paths.home or nil }
  return function(text)
    return local_paths.hide(text, places)
  end
end

return local_paths
