-- Runs a check, and remembers which git trees have passed which checks.

local git = require("delegate.git")
local worktree = require("delegate.worktree")

local verdicts = {}

local OUTPUT_BYTES = 8 * 1024
local LONGEST_RUN = "1h"
--- `kill 0` ends what the program has left in the background, such as a server for its tests.
local RUN_AND_CLEAN_UP = '"$@" 2>&1; code=$?; trap "" TERM; kill 0; exit $code'
local PREFIX = "passed/"

---@class pix.Check
---@field command string
---@field folder string Where it runs, below the top of a checkout: empty, or starting with a slash.

--- Runs a check's shell, a teardown or a git hook.
---@param argv string[]
---@param cwd string
---@param env table<string, string>?
---@param timeout pix.Duration?
---@return pix.CheckVerdict
function verdicts.run(argv, cwd, env, timeout)
  local options =
    { cwd = cwd, env = git.env(env), tail = OUTPUT_BYTES, timeout = timeout or LONGEST_RUN, tied = true }
  ---@type boolean, any
  local ok, result = pcall(pix.exec, { "sh", "-c", RUN_AND_CLEAN_UP, "sh", table.unpack(argv) }, options)
  local verdict =
    { passed = ok and result.ok, output = ok and pix.ui.style(result.stdout) or tostring(result) }
  if not (verdict.passed or verdict.output:find("%S")) then
    verdict.output = ("It printed nothing, and its exit code was %d."):format(result.code)
  end
  return verdict
end

---@param details { assignment: pix.Assignment, worktree?: pix.Worktree }
---@param check pix.AssignedCheck As it runs in that delegation's worktree.
---@return pix.Check
function verdicts.check_in(details, check)
  local cwd, top = check.cwd or details.assignment.cwd, details.worktree.path
  return { command = check.command, folder = (cwd:sub(#top + 1):gsub("/+$", "")) }
end

--- Whether it was given a --check. Only a check from the settings has a folder of its own.
---@param record pix.DelegationRecord
---@return boolean
function verdicts.has_own_check(record)
  local check = record.details.assignment.check
  return check ~= nil and not check.cwd
end

--- Its --check, or else its project's check as that is set now.
---@param record pix.DelegationRecord One with a worktree.
---@return pix.Check?
function verdicts.check_of(record)
  local assignment, tree = record.details.assignment, assert(record.details.worktree)
  local is_own = verdicts.has_own_check(record)
  local check = not is_own and require("delegate.project_settings").check(tree) or assignment.check
  return check and verdicts.check_in(record.details, check)
end

--- Tells one check from another.
---@param check pix.Check
---@return string
function verdicts.name(check)
  return check.folder .. "\n" .. check.command
end

---@param tree pix.Worktree Any of the repository's.
---@param files string A git tree.
---@param check pix.Check
---@return boolean
function verdicts.has_passed(tree, files, check)
  local passes = pix.store.get(PREFIX .. files .. worktree.home(tree))
  return passes ~= nil and passes[verdicts.name(check)] ~= nil
end

---@param tree pix.Worktree
---@param files string
---@param check pix.Check
---@param has_passed boolean
function verdicts.note(tree, files, check, has_passed)
  pix.store.update(PREFIX .. files .. worktree.home(tree), function(stored)
    local passes = stored or {}
    passes[verdicts.name(check)] = has_passed and os.time() or nil
    return next(passes) and passes or nil
  end)
end

---@param before number In Unix seconds.
function verdicts.forget(before)
  for key, passes in pairs(pix.store.list(PREFIX)) do
    local latest = 0
    for _, at in pairs(passes) do
      latest = math.max(latest, at)
    end
    if latest < before then
      pix.store.delete(key)
    end
  end
end

return verdicts
