-- Shows a delegate's work as a diff.

local changes = require("delegate.changes")
local git = require("delegate.git")
local landing = require("delegate.landing")

local diff = {}

local BYTES_FOR_MODEL, FILES_FOR_MODEL = 32 * 1024, 200

--- `diff-tree` reads none of the settings with which people change the look of `git diff`.
---@param from string
---@param to string
---@param ... string
---@return string[] args
local function plumbing(from, to, ...)
  local args = { "diff-tree", table.unpack(changes.DIFF_FLAGS) }
  for _, word in ipairs({ ... }) do
    args[#args + 1] = word
  end
  return table.move({ from, to, "--" }, 1, 3, #args + 1, args)
end

---@param ends pix.DiffEnds
---@param is_stat boolean?
---@return string
function diff.text(ends, is_stat)
  return git.run(ends.folder, table.unpack(plumbing(ends.from, ends.to, is_stat and "--stat" or "--patch")))
end

--- Hands this process to git, whose bytes then go straight out. Returns only if there is nothing to show.
---@param ends pix.DiffEnds
---@param is_stat boolean?
---@param is_terminal boolean
function diff.show(ends, is_stat, is_terminal)
  local folder, from, to = ends.folder, ends.from, ends.to
  local paths, lost = {}, {}
  for _, one in ipairs(ends.left_out) do
    table.insert(one.by == "nobody" and lost or paths, one.path)
  end
  if lost[1] then
    pix.ui.notify("Missing, although it has not deleted that: " .. require("lib.some_of")(lost), "warning")
  end
  if paths[1] then
    pix.ui.notify(require("delegate.merge.texts").left_out(paths))
  end
  if git.ask(folder, table.unpack(plumbing(from, to, "--quiet"))) then
    return
  elseif is_terminal then
    local argv = {
      "git",
      "-c",
      "safe.bareRepository=all",
      "diff",
      "--ignore-submodules=none",
      is_stat and "--stat" or "--patch",
      from,
      to,
      "--",
    }
    pix.become(argv, { cwd = folder, env = git.ENV, stdin = false })
  end
  local argv, options = git.command(folder, plumbing(from, to, is_stat and "--stat" or "--binary"))
  pix.become(argv, { cwd = folder, env = options.env, stdin = false })
end

---@param record pix.DelegationRecord
---@return string
function diff.for_model(record)
  local ends = landing.ends_of(record)
  local folder, from, to = ends.folder, ends.from, ends.to
  local argv, options = git.command(folder, plumbing(from, to, "--patch"))
  options.tail = BYTES_FOR_MODEL + 1
  local result = pix.exec(argv, options)
  if result.ok and #result.stdout <= BYTES_FOR_MODEL then
    return result.stdout ~= "" and result.stdout or "It has changed nothing."
  end
  return "The diff is too large to show. Read the files in its worktree.\n"
    .. changes.stat(folder, from, to, FILES_FOR_MODEL)
end

return diff
