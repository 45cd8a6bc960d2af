-- The repositories inside a worktree, of which `git status` tells only a part.

local git = require("delegate.git")

local submodules = {}

--- Differs after any commit or edit there. Nil if it is no repository.
---@param folder string
---@return string?
function submodules.stamp(folder)
  local status = pix.fs.exists(folder .. "/.git")
    and git.try(folder, "status", "--porcelain=v2", "--branch", "-uall")
  return status and pix.ui.style(status) or nil
end

--- Adds what removing the worktree would destroy in its submodules, although git calls them unchanged.
---@param root string
---@param now pix.Snapshot
function submodules.add_unseen(root, now)
  local listing = pix.fs.exists(root .. "/.gitmodules")
    and git.try(root, "config", "-z", "--file", ".gitmodules", "--get-regexp", "\\.path$")
  for path in (listing or ""):gmatch("\n(%Z+)") do
    local folder = root .. "/" .. path
    if pix.fs.exists(folder .. "/.git") then
      local flags = { "-z", "--others", "--ignored", "--directory", "--exclude-standard" }
      for _, entry in ipairs(git.entries(git.try(folder, "ls-files", table.unpack(flags)) or "")) do
        table.insert(now.ignored, path .. "/" .. entry)
      end
      local unpushed = git.try(folder, "rev-list", "-1", "--branches", "--not", "--remotes", "--tags", "--")
      now.nested[#now.nested + 1] = (unpushed or "") ~= "" and path or nil
    elseif (pix.fs.stat(folder) or {}).type == "folder" and pix.fs.list(folder)[1] then
      -- git does not look into a submodule that was never filled.
      local is_submodule = git.run(root, "ls-files", "--stage", "--", ":(literal)" .. path):find("^160000")
      now.nested[#now.nested + 1] = is_submodule and path or nil
    end
  end
end

return submodules
