-- Decides where a delegate may write. `src/base/confinement` holds its tools and its shell to that.

local git = require("delegate.git")
local notes = require("delegate.work.notes")
local worktree = require("delegate.worktree")

local STRICTNESS = { off = 0, files = 1, on = 2, strict = 3 }
--- In pix's state folder: other delegates' work, and what decides which plugins run.
local GUARDED_STATE = { "worktrees", "merging", "kept", "trash", "trust", "last-good" }
--- What `pix` needs there when the delegate's shell runs it.
local NEEDED_STATE = { "locks", "waits", "messages", "followers", "logs", "launch" }
--- Landlock lets nothing new be made directly in the home, so the folders that programs make there must exist first.
local USUAL_FOLDERS = { ".cache", ".config", ".local/share", ".local/bin", ".local/lib" }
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
--- git reads the first before it moves a ref and the second before it writes an index, and stops at a bad value.
local GIT_RULES = "[core]\nfilesRefLockTimeout = %s\n[index]\nrecordEndOfIndexEntries = %s\n"
local GIT_REFUSAL = '"Permission denied: this checkout is read-only for a delegate"'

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

---@param list string[]
---@param path string
local function add_folder(list, path)
  -- One that cannot be made is of no use to the delegate either.
  local _ = pix.fs.exists(path) or pcall(pix.fs.mkdir, path)
  list[#list + 1] = pix.fs.real_path(path)
end

--- Landlock cannot protect part of `.git`, so git itself is made to refuse changes to the other checkouts.
---@param tree pix.Worktree
---@param git_dir string
---@param own string The worktree's folder in that.
---@return string[][]
local function git_settings(tree, git_dir, own)
  local refusing, allowing = notes.path(tree, "git-elsewhere"), notes.path(tree, "git-here")
  pix.fs.write(refusing, GIT_RULES:format(GIT_REFUSAL, GIT_REFUSAL))
  pix.fs.write(allowing, GIT_RULES:format(100, false))
  local function key(folder, below)
    return ("includeIf.gitdir:%s%s.path"):format(folder:gsub("[][*?\\]", "\\%0"), below or "")
  end
  return { { key(git_dir), refusing }, { key(git_dir, "/worktrees/*"), refusing }, { key(own), allowing } }
end

---@param rules table
---@param tree pix.Worktree
local function add_repository(rules, tree)
  local git_dir, own = worktree.common_dir(tree), pix.fs.real_path(tree.path)
  local delegates = pix.fs.real_path(pix.paths().state .. "/worktrees") .. "/"
  for _, entry in ipairs(git.entries(git.run(git_dir, "worktree", "list", "--porcelain", "-z"))) do
    local path = entry:find("^worktree ") and pix.fs.real_path(entry:sub(10))
    if path and path ~= git_dir and path:sub(1, #delegates) ~= delegates and pix.fs.exists(path) then
      table.insert(rules.protected, path)
    end
  end
  -- Codex's sandbox needs this one named.
  local own_git_dir = pix.fs.real_path(git.run(tree.path, "rev-parse", "--absolute-git-dir"))
  table.move({ own, git_dir, own_git_dir }, 1, 3, #rules.writable + 1, rules.writable)
  rules.worktree, rules.git_dir, rules.git_settings = own, git_dir, git_settings(tree, git_dir, own_git_dir)
  -- Or `git status` in the checkout would try to write its index.
  table.insert(rules.variables, { "GIT_OPTIONAL_LOCKS", "0" })
end

---@param rules table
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

---@param rules table
---@param tree pix.Worktree?
local function allow_all_else(rules, tree)
  local home = pix.paths().home .. "/"
  table.insert(rules.writable, "/")
  for _, folder in ipairs(USUAL_FOLDERS) do
    add_folder(folder == ".cache" and rules.writable or {}, home .. folder)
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
  local tree = record.details.worktree or assignment.copy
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
  local rules = { checkout = checkout, protected = { checkout }, writable = {}, variables = {} }
  rules.covers_shell = level ~= "files"
  add_folder(rules.writable, state)
  add_folder(rules.writable, pix.paths().cache)
  for _, name in ipairs(GUARDED_STATE) do
    table.insert(rules.protected, pix.fs.real_path(state .. "/" .. name))
  end
  for _, name in ipairs(NEEDED_STATE) do
    add_folder({}, state .. "/" .. name)
  end
  if tree then
    add_repository(rules, tree)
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
