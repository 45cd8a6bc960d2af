-- Decides where a delegate may write. `src/base/confinement` holds its tools and its shell to that.

local confine_git = require("delegate.confine_git")
local notes = require("delegate.work.notes")
local records = require("delegate.records")

--- `src/base/confinement/rules.rs` explains each field.
---@class pix.Confinement
---@field checkout string
---@field ["protected"] string[]
---@field writable string[]
---@field variables string[][]
---@field covers_shell? boolean
---@field worktree? string
---@field git_dir? string
---@field git_settings? string[][]

local STRICTNESS = { off = 0, files = 1, on = 2, strict = 3 }
--- In pix's state folder: other delegates' work, and what decides which plugins run.
local GUARDED_STATE = { "worktrees", "merging", "kept", "trash", "trust", "last-good" }
--- What `pix` needs there when the delegate's shell runs it.
local NEEDED_STATE = { "locks", "waits", "messages", "followers", "logs", "launch" }
--- Landlock lets nothing new be made directly in the home, so the folders that programs make there must exist first.
local USUAL_FOLDERS = { ".config", ".local/share", ".local/bin", ".local/lib" }
local FOLDERS_OF_PROGRAMS = {
  npm = ".npm",
  cargo = ".cargo",
  rustup = ".rustup",
  go = "go",
  yarn = ".yarn",
  pnpm = ".local/state/pnpm",
  bun = ".bun",
  gem = ".gem",
  bundle = ".bundle",
  mvn = ".m2",
  mvnw = ".m2",
  gradle = ".gradle",
  gradlew = ".gradle",
  dotnet = ".nuget",
}

--- The strictest that applies. A linked worktree also has the settings of its main checkout.
---@param folders string[]
---@return string level
---@return string[] writable
local function settings_in(folders)
  local level, writable = "off", {}
  for _, folder in ipairs(folders) do
    local settings = pix.config_in(folder)
    local own = STRICTNESS[settings.confine] and settings.confine or "on"
    if STRICTNESS[own] > STRICTNESS[level] then
      level, writable = own, type(settings.writable) == "table" and settings.writable or { settings.writable }
    end
  end
  return level, writable
end

---@param program string
---@return boolean
local function is_on_path(program)
  for folder in (os.getenv("PATH") or ""):gmatch("[^:]+") do
    if pix.fs.exists(folder .. "/" .. program) then
      return true
    end
  end
  return false
end

--- One that cannot be made is of no use to the delegate either.
---@param path string
local function make_folder(path)
  if not pix.fs.exists(path) then
    pcall(pix.fs.mkdir, path)
  end
end

---@param list string[]
---@param path string
local function add_folder(list, path)
  make_folder(path)
  list[#list + 1] = pix.fs.real_path(path)
end

---@param rules pix.Confinement
local function allow_only_the_needed(rules)
  local paths, temporary = pix.paths(), os.getenv("TMPDIR") or "/tmp"
  for _, folder in ipairs({ temporary, "/tmp", "/dev" }) do
    add_folder(rules.writable, folder)
  end
  table.insert(rules.protected, pix.fs.real_path(paths.home))
  table.insert(rules.variables, { "npm_config_cache", pix.scratchpad() .. "/npm" })
  table.insert(rules.variables, { "PIP_NO_CACHE_DIR", "1" })
  add_folder(rules.writable, pix.scratchpad() .. "/npm")
end

---@param rules pix.Confinement
---@param tree pix.Worktree?
local function allow_all_else(rules, tree)
  local home = pix.paths().home .. "/"
  table.insert(rules.writable, "/")
  add_folder(rules.writable, home .. ".cache")
  for _, folder in ipairs(USUAL_FOLDERS) do
    make_folder(home .. folder)
  end
  for program, folder in pairs(FOLDERS_OF_PROGRAMS) do
    if is_on_path(program) or pix.fs.exists(rules.checkout .. "/" .. program) then
      add_folder(rules.writable, home .. folder)
    end
  end
  for target in pairs(tree and notes.read(tree, "links") or {}) do
    table.insert(rules.writable, target)
  end
end

--- The value of PIX_CONFINEMENT, or nil for a session that is not confined.
---@param record pix.DelegationRecord
---@return string?
return function(record)
  local assignment = record.details.assignment
  local tree = records.tree_or_copy(record)
  if assignment.is_plain or not (tree or assignment.is_read_only) then
    return nil
  end
  local checkout = tree and tree.repository or assignment.cwd
  local level, extra =
    settings_in(tree and require("delegate.project_settings").folders(tree) or { checkout })
  if level == "off" then
    return nil
  end
  local state = pix.paths().state
  ---@type pix.Confinement
  local rules = { checkout = checkout, protected = { checkout }, writable = {}, variables = {} }
  rules.covers_shell = level ~= "files"
  add_folder(rules.writable, state)
  add_folder(rules.writable, pix.paths().cache)
  for _, name in ipairs(GUARDED_STATE) do
    table.insert(rules.protected, pix.fs.real_path(state .. "/" .. name))
  end
  for _, name in ipairs(NEEDED_STATE) do
    make_folder(state .. "/" .. name)
  end
  if tree then
    confine_git.add_worktree(rules, tree, assignment.copy ~= nil)
  else
    confine_git.add_surroundings(rules, checkout)
  end
  if level == "strict" then
    allow_only_the_needed(rules)
  else
    allow_all_else(rules, tree)
  end
  for _, path in ipairs(extra) do
    add_folder(rules.writable, path:find("^[/~]") and path or checkout .. "/" .. path)
  end
  return pix.json.encode(rules)
end
