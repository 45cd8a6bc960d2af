-- This plugin's settings in the folder that a task was given in, which need not be the current one.

local project_settings = {}

--- Nil if it is not set, or empty.
---@param folder string
---@param key "setup"|"check"
---@return string? line
local function shell_line(folder, key)
  local line = pix.config_in(folder)[key]
  if line ~= nil and type(line) ~= "string" then
    pix.error(
      ("plugins.delegate.%s must be a shell line in quotes, in the settings of %s"):format(key, folder)
    )
  end
  return line and line:find("%S") and line or nil
end

---@param tree pix.Worktree
---@return string? line
function project_settings.setup(tree)
  return shell_line(tree.folder or tree.repository, "setup")
end

--- The setting `check`. It runs in the folder that has the project's `.pix`, or else at the top of the worktree.
---@param tree pix.Worktree
---@return pix.AssignedCheck?
function project_settings.check(tree)
  local folder = tree.folder or tree.repository
  local command = shell_line(folder, "check")
  while #folder > #tree.repository and not pix.fs.exists(folder .. "/.pix/config.toml") do
    folder = folder:match("(.*)/")
  end
  return command and { command = command, cwd = tree.path .. folder:sub(#tree.repository + 1) }
end

--- Raises if the project's settings may name a check that is not in force.
---@param tree pix.Worktree
function project_settings.require_check(tree)
  pix.config_in(tree.folder or tree.repository, { needs = "check" })
end

--- Says why some of that folder's settings do not apply.
---@param folder string
---@param ctx { via: string }
function project_settings.warn(folder, ctx)
  -- A shell command has warned of the current folder's problems as it started.
  local known = ctx.via == "cli" and table.concat(select(2, pix.config_in(".")), "\n") or ""
  for _, problem in ipairs(select(2, pix.config_in(folder))) do
    if not known:find(problem, 1, true) then
      pix.ui.notify(problem, "warning")
    end
  end
end

return project_settings
