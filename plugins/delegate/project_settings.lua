-- This plugin's settings in the folder that a task was given in, which need not be the current one.

local project_settings = {}

---@class pix.SettingsPlace
---@field folder string
---@field inner string Its path below the top of its checkout: empty, or starting with a slash.
---@field is_linked boolean It is in a linked worktree, whose copy of the settings is seldom trusted, and may go.

--- Where a worktree's settings may be, the nearest first: from the folder of its task upwards, and then the same in
--- the repository's main checkout. The last also stands for the user's own settings, and those above the repository.
---@param tree pix.Worktree
---@return pix.SettingsPlace[]
local function places_of(tree)
  local given_in, main = tree.folder or tree.repository, (tree.git_dir or ""):match("^(.+)/%.git$")
  local tops, places = { tree.repository, main ~= tree.repository and main or nil }, {}
  for i, top in ipairs(tops) do
    local inner = given_in:sub(#tree.repository + 1)
    while inner do
      -- A trusted file stays in force after it has been deleted, so every folder may have one.
      places[#places + 1] = { folder = top .. inner, inner = inner, is_linked = i < #tops }
      inner = inner:match("(.*)/")
    end
  end
  return places
end

--- The folder of its task, and then the same in the main checkout if that is another.
---@param tree pix.Worktree
---@return string[]
function project_settings.folders(tree)
  local folders, places = {}, places_of(tree)
  for _, place in ipairs(places) do
    folders[#folders + 1] = place.inner == places[1].inner and place.folder or nil
  end
  return folders
end

--- Whose plugins its session gets. Another delegate's worktree is never trusted, so its main checkout stands in.
---@param tree pix.Worktree
---@return string
function project_settings.project_folder(tree)
  local folders = project_settings.folders(tree)
  return require("delegate.worktree").is_made_by_pix(folders[1]) and folders[2] or folders[1]
end

--- Nil if it is not set, or empty.
---@param tree pix.Worktree
---@param key "setup"|"teardown"|"check"
---@return string? line
---@return pix.SettingsPlace? place
local function shell_line(tree, key)
  local places = places_of(tree)
  for i, place in ipairs(places) do
    local settings, _, projects_own = pix.config_in(place.folder)
    -- The user's own line is in force at every place, and counts only if no project has one.
    local line = (projects_own[key] ~= nil or i == #places or nil) and settings[key]
    if type(line) == "string" then
      return line:find("%S") and line or nil, place
    elseif line ~= nil then
      local text = "plugins.delegate.%s must be a shell line in quotes, in the settings of %s"
      pix.error(text:format(key, place.folder))
    end
  end
end

---@param tree pix.Worktree
---@return string? line
function project_settings.setup(tree)
  return (shell_line(tree, "setup"))
end

---@param tree pix.Worktree
---@return string? line
function project_settings.teardown(tree)
  return (shell_line(tree, "teardown"))
end

--- The setting `check`. It runs in the folder that has the project's `.pix`, or else at the top of the worktree.
---@param tree pix.Worktree
---@return string? line
---@return string? inner That folder's path below the top.
function project_settings.check_line(tree)
  local command, place = shell_line(tree, "check")
  return command, place and place.inner
end

---@param tree pix.Worktree
---@return pix.AssignedCheck?
function project_settings.check(tree)
  local command, inner = project_settings.check_line(tree)
  return command and { command = command, cwd = tree.path .. inner }
end

--- Raises if the project's settings may name a check that is not in force.
---@param tree pix.Worktree
function project_settings.require_check(tree)
  local problem
  for _, place in ipairs(places_of(tree)) do
    local ok, err, _, projects_own = pcall(pix.config_in, place.folder, { needs = "check" })
    if ok and projects_own.check then
      return
    elseif not (ok or place.is_linked) then
      error(err, 0)
    end
    problem = problem or not ok and err
  end
  if problem then
    error(problem, 0)
  end
end

--- Says why some of that folder's settings do not apply.
---@param folder string
---@param ctx { via: string }
function project_settings.warn(folder, ctx)
  -- A shell command has warned of the current folder's problems as it started.
  local known = ctx.via == "cli" and table.concat((select(2, pix.config_in("."))), "\n") or ""
  for _, problem in ipairs((select(2, pix.config_in(folder)))) do
    if not known:find(problem, 1, true) then
      pix.ui.notify(problem, "warning")
    end
  end
end

return project_settings
