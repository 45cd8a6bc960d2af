-- What a worktree's reflog tells about the commits that its HEAD has been at.

local git = require("delegate.git")

local reflog = {}

---@class pix.Reflog
---@field is_made_here table<string, boolean> It was a new commit there, and not only a place that HEAD moved to.
---@field is_left table<string, boolean> HEAD was there before a checkout, a rebase's included.

---@param action string
---@return boolean
local function makes_commit(action)
  local is_move = action:find("^checkout") or action:find("^reset") or action:find("[Ff]ast%-forward$")
  return action ~= "" and not (is_move or action:find("%(start%)") or action:find("%(finish%)"))
end

---@param tree pix.Worktree
---@return pix.Reflog
function reflog.read(tree)
  local flags = { "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--" }
  local found, next_action = { is_made_here = {}, is_left = {} }, ""
  -- The latest entry comes first.
  for _, line in ipairs(git.lines(git.try(tree.path, "log", table.unpack(flags)) or "")) do
    local commit, action = line:match("^(%x+) ?(.*)")
    if makes_commit(action) then
      found.is_made_here[commit] = true
    end
    if next_action:find("^checkout: ") or next_action:find("^rebase[^:]*: checkout ") then
      found.is_left[commit] = true
    end
    next_action = action
  end
  return found
end

return reflog
