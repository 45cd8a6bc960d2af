-- Runs git, in such a way that the user's settings change neither what it does for pix nor what it prints.

local git = {}

--- `merge-tree --write-tree` came with this version. It merges without a checkout.
local OLDEST = { major = 2, minor = 38 }
--- Above this, an exit code means that a signal ended the program.
local HIGHEST_OWN_CODE = 129

--- Those that are removed are set inside git's hooks, where they would override the folder.
git.ENV = {
  GIT_DIR = false,
  GIT_WORK_TREE = false,
  GIT_COMMON_DIR = false,
  GIT_INDEX_FILE = false,
  GIT_PREFIX = false,
  GIT_AUTHOR_DATE = false,
  GIT_OPTIONAL_LOCKS = "0",
}

--- Each changes how git reads pix's arguments, or what it prints.
local REMOVED_VARIABLES = {
  "GIT_DIFF_OPTS",
  "GIT_GLOB_PATHSPECS",
  "GIT_NOGLOB_PATHSPECS",
  "GIT_ICASE_PATHSPECS",
  "GIT_LITERAL_PATHSPECS",
}

--- The settings that reach even plumbing commands.
--- Signing, hooks, filters and merge drivers are the user's policy, and are left as they are.
local FIXED_SETTINGS = {
  "core.abbrev=auto",
  "core.fsmonitor=false",
  "core.ignoreStat=false",
  "core.quotePath=false",
  "core.safecrlf=false",
  "diff.renameLimit=7000",
  "diff.suppressBlankEmpty=false",
  "i18n.commitEncoding=UTF-8",
  "i18n.logOutputEncoding=UTF-8",
  "merge.directoryRenames=conflict",
  "merge.renameLimit=7000",
  "merge.renames=true",
  "merge.renormalize=false",
  "safe.bareRepository=all",
  "sparse.expectFilesOutsideOfPatterns=false",
  "submodule.recurse=false",
}

---@class pix.GitOptions
---@field cwd string
---@field env? table<string, string|false>
---@field settings? string[] Each as `key=value`.
---@field stdin? string
---@field tied? boolean

---@alias pix.GitPlace string|pix.GitOptions The folder, alone or with options.

--- `git.ENV`, and more.
---@param more table<string, string|false>?
---@return table<string, string|false>
function git.env(more)
  local env = {}
  for _, variables in ipairs({ git.ENV, more or {} }) do
    for name, value in pairs(variables) do
      env[name] = value
    end
  end
  return env
end

--- As `pix.exec` and `pix.become` take them.
---@param place pix.GitPlace
---@param args string[]
---@return string[] argv
---@return table options
function git.command(place, args)
  local options = type(place) == "table" and place or { cwd = place }
  local argv, env = { "git" }, git.env(options.env)
  for _, settings in ipairs({ FIXED_SETTINGS, options.settings or {} }) do
    for _, setting in ipairs(settings) do
      table.move({ "-c", setting }, 1, 2, #argv + 1, argv)
    end
  end
  for _, name in ipairs(REMOVED_VARIABLES) do
    env[name] = false
  end
  table.move(args, 1, #args, #argv + 1, argv)
  return argv, { cwd = options.cwd, env = env, stdin = options.stdin, tied = options.tied }
end

---@param command string
---@param result { code: integer, stdout: string, stderr: string }
local function fail(command, result)
  local said = (result.stderr .. result.stdout):match("^%s*(.*%S)") or ("exit code %d"):format(result.code)
  pix.error(("git %s failed: %s"):format(command, pix.ui.style(said:sub(-1000))))
end

--- Without its last line end. A pattern would try each position of a large diff.
---@param result { stdout: string }
---@return string
local function output_of(result)
  return result.stdout:sub(-1) == "\n" and result.stdout:sub(1, -2) or result.stdout
end

--- For a command that answers a question with the exit code 0 or 1. Any other raises.
---@param place pix.GitPlace
---@param ... string
---@return boolean is_yes
---@return string output
function git.ask(place, ...)
  local result = pix.exec(git.command(place, { ... }))
  if result.code > 1 then
    fail(..., result)
  end
  return result.ok, output_of(result)
end

--- Raises if it fails.
---@param place pix.GitPlace
---@param ... string
---@return string output
function git.run(place, ...)
  local result = pix.exec(git.command(place, { ... }))
  if not result.ok then
    fail(..., result)
  end
  return output_of(result)
end

--- Nil if it fails, or its folder is gone. A git that was killed has given no answer, so that raises.
---@param place pix.GitPlace
---@param ... string
---@return string? output
function git.try(place, ...)
  local has_run, result = pcall(pix.exec, git.command(place, { ... }))
  if has_run and result.code > HIGHEST_OWN_CODE then
    fail(..., result)
  end
  return has_run and result.ok and output_of(result) or nil
end

--- The entries of a command's `-z` output.
---@param output string
---@return string[]
function git.entries(output)
  local entries = pix.array()
  for entry in output:gmatch("[^\0]+") do
    entries[#entries + 1] = entry
  end
  return entries
end

---@param output string
---@return string[]
function git.lines(output)
  return git.entries((output:gsub("\n", "\0")))
end

--- The input for a command's `-z --stdin`.
---@param entries string[]
---@return string
function git.input(entries)
  return entries[1] and table.concat(entries, "\0") .. "\0" or ""
end

--- The user's own settings by their keys in lower case, with each way to write a boolean turned into one.
---@param folder string
---@return table<string, string|boolean>
function git.settings(folder)
  local booleans = { ["true"] = true, yes = true, on = true, ["1"] = true }
  booleans["false"], booleans.no, booleans.off, booleans["0"], booleans[""] =
    false, false, false, false, false
  local result, found = pix.exec({ "git", "config", "--list", "-z" }, { cwd = folder, env = git.ENV }), {}
  if not result.ok then
    fail("config", result)
  end
  for _, entry in ipairs(git.entries(result.stdout)) do
    local key, value = entry:match("^([^\n]*)\n(.*)")
    local boolean = not key or booleans[value:lower()]
    found[key or entry] = boolean == nil and value or boolean
  end
  return found
end

--- Raises if git is too old.
---@return string version
function git.check_version()
  local version = git.run("/", "version"):match("%d[%d.]*%d") or "0.0"
  local major, minor = version:match("(%d+)%.(%d+)")
  if tonumber(major) * 1000 + tonumber(minor) < OLDEST.major * 1000 + OLDEST.minor then
    pix.error({
      message = ("worktrees need git %d.%d or newer, and this is git %s"):format(
        OLDEST.major,
        OLDEST.minor,
        version
      ),
      hint = "Put a newer git on your PATH.",
    })
  end
  return version
end

---@param folder string
---@param branch string?
---@return string? commit
function git.tip(folder, branch)
  return branch and git.try(folder, "show-ref", "--verify", "--hash", "refs/heads/" .. branch)
end

--- Nil if its HEAD is detached.
---@param folder string
---@return string?
function git.current_branch(folder)
  return (git.try(folder, "symbolic-ref", "--quiet", "HEAD") or ""):match("^refs/heads/(.+)")
end

--- The folder with the repository itself, which all its checkouts share.
---@param folder string
---@return string
function git.common_dir(folder)
  return pix.fs.real_path(git.run(folder, "rev-parse", "--path-format=absolute", "--git-common-dir"))
end

---@param folder string
---@param earlier string
---@param later string
---@return boolean
function git.is_ancestor(folder, earlier, later)
  return earlier == later or (git.ask(folder, "merge-base", "--is-ancestor", earlier, later))
end

--- The file or folder that git keeps during each operation, and the operation's name.
local OPERATIONS = {
  { "rebase-merge", "a rebase" },
  { "rebase-apply/applying", "`git am`" },
  { "rebase-apply", "a rebase" },
  { "MERGE_HEAD", "a merge" },
  { "CHERRY_PICK_HEAD", "a cherry-pick" },
  { "REVERT_HEAD", "a revert" },
  { "sequencer", "a cherry-pick or a revert" },
  { "BISECT_START", "a bisect" },
}

--- What a checkout is in the middle of.
---@param git_dir string The checkout's own.
---@return string? operation
function git.operation(git_dir)
  local has_reftable = pix.fs.exists(git_dir .. "/reftable")
  for _, operation in ipairs(OPERATIONS) do
    local name = operation[1]
    local is_ref = has_reftable and (name == "CHERRY_PICK_HEAD" or name == "REVERT_HEAD")
    if
      pix.fs.exists(git_dir .. "/" .. name) or (is_ref and git.try(git_dir, "rev-parse", "--verify", name))
    then
      return operation[2]
    end
  end
end

return git
