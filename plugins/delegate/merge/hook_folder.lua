-- Finds the folder that has one of a repository's git hooks.

--- Nil if it has no such hook. The user's checkout comes first, so that work cannot switch off the hook that judges it.
---@param tree pix.Worktree
---@param settings table<string, string|boolean>
---@param hook string
---@return string? folder
return function(tree, settings, hook)
  local configured = settings["core.hookspath"]
  local is_relative = type(configured) == "string" and not configured:find("^[/~]")
  local folders = is_relative and { tree.repository .. "/" .. configured, tree.path .. "/" .. configured }
    or {
      configured and pix.fs.real_path(tostring(configured))
        or require("delegate.worktree").common_dir(tree) .. "/hooks",
    }
  for _, folder in ipairs(folders) do
    if pix.fs.exists(folder .. "/" .. hook) then
      return folder
    end
  end
  -- A recent git also takes hooks from its settings.
  for key in pairs(settings) do
    if key:find("^hook%..*%.event$") then
      return folders[1]
    end
  end
end
