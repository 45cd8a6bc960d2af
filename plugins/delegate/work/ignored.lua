-- The files in a worktree that git ignores. No commit holds them, so pix has to tell which are the delegate's work.

local files = require("delegate.files")
local notes = require("delegate.work.notes")

local ignored = {}

local REBUILT_NAMES = {}
for name in
  ([[node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .gradle .next .nuxt .svelte-kit .turbo
     .parcel-cache .zig-cache .dart_tool .eslintcache .DS_Store]]):gmatch("%S+")
do
  REBUILT_NAMES[name] = true
end
local REBUILT_ENDINGS = { pyc = true, o = true, class = true, tsbuildinfo = true }
--- A folder with one of these in it is a cache, a Python environment or CMake's output.
local REBUILT_MARKERS = { "CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt" }

---@param root string
---@param path string
---@param is_folder boolean
---@return boolean
local function can_be_rebuilt(root, path, is_folder)
  local above, name = (root .. "/" .. path):match("^(.*/)(.*)")
  if REBUILT_NAMES[name] or not is_folder then
    return REBUILT_NAMES[name] or REBUILT_ENDINGS[name:match("%.(%w+)$")] or false
  end
  for _, marker in ipairs(REBUILT_MARKERS) do
    if pix.fs.exists(above .. name .. "/" .. marker) then
      return true
    end
  end
  return name == "target" and (pix.fs.exists(above .. "Cargo.toml") or pix.fs.exists(above .. "pom.xml"))
end

--- Every file at or below those paths, but for what can plainly be rebuilt.
---@param root string
---@param paths string[]
---@return table<string, string> stamps By path.
function ignored.list(root, paths)
  local stamps, is_rebuilt = {}, {}
  local function visit(path)
    local kind = files.type_of(root, path)
    if not kind or kind == "other" or can_be_rebuilt(root, path, kind == "folder") then
      return
    elseif kind ~= "folder" then
      stamps[path] = files.stamp(root .. "/" .. path)
      return
    end
    for _, name in ipairs(pix.fs.list(root .. "/" .. path)) do
      visit(path .. "/" .. name)
    end
  end
  for _, listed in ipairs(paths) do
    local path, is_inside_rebuilt = listed:gsub("/$", ""), false
    for slash in path:gmatch("()/") do
      local folder = path:sub(1, slash - 1)
      if is_rebuilt[folder] == nil then
        is_rebuilt[folder] = can_be_rebuilt(root, folder, true)
      end
      is_inside_rebuilt = is_inside_rebuilt or is_rebuilt[folder]
    end
    if not is_inside_rebuilt then
      visit(path)
    end
  end
  return stamps
end

--- Those that are not as pix, `setup` or the check has left them.
---@param tree pix.Worktree
---@param now pix.Snapshot
---@return table<string, string> stamps By path.
function ignored.own(tree, now)
  local stamps = ignored.list(tree.path, now.ignored)
  for _, by in ipairs({ "setup", "check" }) do
    for path, stamp in pairs(notes.read(tree, "ignored-" .. by)) do
      stamps[path] = stamps[path] ~= stamp and stamps[path] or nil
    end
  end
  return stamps
end

--- Whether those paths hold no files but the ones that pix has put there, unchanged.
---@param tree pix.Worktree
---@param paths string[]
---@param note string The name of the note that has their stamps.
---@return boolean
function ignored.are_as_copied(tree, paths, note)
  local copied = notes.read(tree, note)
  for _, entry in ipairs(paths) do
    local stamps = ignored.list(tree.path, { entry })
    if not next(stamps) then
      return false
    end
    for path, stamp in pairs(stamps) do
      if copied[path] ~= stamp then
        return false
      end
    end
  end
  return true
end

--- Notes that a command has written those that were not the delegate's before it ran.
---@param tree pix.Worktree
---@param now pix.Snapshot
---@param by "setup"|"check"
---@param own_before table<string, string>
function ignored.note(tree, now, by, own_before)
  -- If the setup's `.env` has changed during a check, a person may have edited it.
  local spared, stamps =
    by == "check" and notes.read(tree, "ignored-setup") or {}, ignored.list(tree.path, now.ignored)
  for path in pairs(stamps) do
    stamps[path] = not (own_before[path] or spared[path]) and stamps[path] or nil
  end
  for _, entry in ipairs(by == "setup" and now.ignored or {}) do
    -- Such as node_modules, whose files are not listed.
    stamps[entry] = stamps[entry]
      or entry:find("/$") and can_be_rebuilt(tree.path, entry:sub(1, -2), true) and ""
      or nil
  end
  -- In a worktree that is made again, git may no longer ignore what the first setup left.
  for path, stamp in pairs(by == "setup" and notes.read(tree, "ignored-setup") or {}) do
    stamps[path] = stamps[path] or stamp
  end
  notes.write(tree, "ignored-" .. by, stamps)
end

return ignored
