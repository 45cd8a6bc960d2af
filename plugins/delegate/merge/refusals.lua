-- What a person is told when work cannot be merged, and what `--resolve` then asks of the delegate.

local quote = require("lib.shell").quote
local some_of = require("lib.some_of")

local refusals = {}

local MOST_CONFLICTS = 50

local CONFLICT = [[
Your work conflicts with the branch %s, in: %s

In your worktree, commit any uncommitted work, and run `%s`.
Resolve the conflicts so that the intent of both sides is kept, and commit.]]
local FAILED_CHECK = [[
Your work fails the check `%s` once it is merged with the branch %s.

In your worktree, commit any uncommitted work, and run `%s`.
Fix the cause so that the intent of both sides is kept, and commit. The check said:

%s]]
local HOOK = [[
The repository's %s hook refuses your work, so it cannot be merged.
Fix the cause, and commit all your work yourself. It said:

%s]]

--- The git command that brings the branch into its worktree.
---@param item pix.MergeItem
---@return string
local function catching_up(item)
  if item.foreign_origin then
    return ("git rebase --onto %s %s"):format(quote(item.branch), item.foreign_origin)
  end
  return ("git %s %s"):format(item.options.style == "rebase" and "rebase" or "merge", quote(item.branch))
end

---@param item pix.MergeItem
---@return "merged"|"pushed"
function refusals.verb(item)
  return item.options.style == "pr" and "pushed" or "merged"
end

---@param item pix.MergeItem
---@param task string What `--resolve` would have the delegate do.
---@param may_force boolean?
---@return string
function refusals.ways_on(item, task, may_force)
  local command, does =
    table.unpack(item.options.style == "pr" and { "pr", "pushes" } or { "merge", "merges" })
  local text = ("`pix %s %s --resolve` has the delegate %s."):format(command, quote(item.record.name), task)
  return text .. (may_force and (" --force %s it all the same."):format(does) or "")
end

--- A check or a hook that needs installed tools fails without a `setup`, whatever the work is.
---@param item pix.MergeItem
---@return string
local function about_setup(item)
  local tree = item.record.details.worktree --[[@as pix.Worktree]]
  local has_setup = require("delegate.project_settings").setup(tree)
  return has_setup and ""
    or "\nIt ran in a new checkout. If it needs installed packages, set plugins.delegate.setup."
end

---@param item pix.MergeItem
---@param conflicts string[]
---@return pix.Refusal
function refusals.conflict(item, conflicts)
  local names = pix.array()
  for i, name in ipairs(conflicts) do
    names[i] = pix.ui.style(name)
  end
  local shown = table.move(names, 1, MOST_CONFLICTS, 1, {})
  shown[#shown + 1] = #names > MOST_CONFLICTS and ("and %d more"):format(#names - MOST_CONFLICTS) or nil
  local text = "%s conflicts with %s, so it was not %s:\n  %s"
  return {
    kind = "conflict",
    message = text:format(item.record.name, item.branch, refusals.verb(item), table.concat(shown, "\n  ")),
    hint = refusals.ways_on(item, "resolve it"),
    request = CONFLICT:format(item.branch, table.concat(shown, ", "), catching_up(item)),
    conflicts = names,
  }
end

---@param item pix.MergeItem
---@param files string[]
---@return pix.Refusal
function refusals.markers(item, files)
  return {
    kind = "markers",
    message = ("%s has left conflict markers in %s"):format(item.record.name, some_of(files)),
    hint = refusals.ways_on(item, "remove them", true),
    request = ("You have left conflict markers in %s. Resolve those conflicts, and commit."):format(
      some_of(files)
    ),
  }
end

---@param item pix.MergeItem
---@param last_copy string
---@return pix.Refusal
function refusals.copied_base(item, last_copy)
  local text = "%s has copies of the commits that it started from, and %s lacks those"
  local request =
    "Your branch has copies of commits that are not yours. Commit any uncommitted work, and run `%s`."
  return {
    kind = "base",
    message = text:format(item.record.name, item.branch),
    hint = refusals.ways_on(item, "drop them", true),
    request = request:format(("git rebase --onto %s %s"):format(quote(item.branch), last_copy)),
  }
end

---@param item pix.MergeItem
---@param check pix.Check
---@param output string
---@return pix.Refusal
function refusals.check(item, check, output)
  local own = item.check and item.check.command == check.command and "its" or "the"
  local text = "%s failed %s check on top of %s, so it was not %s:\n$ %s\n%s"
  return {
    kind = "check",
    message = text:format(
      item.record.name,
      own,
      item.branch,
      refusals.verb(item),
      check.command,
      output:match("^(.*%S)") or ""
    ),
    hint = refusals.ways_on(item, "fix it", true) .. about_setup(item),
    request = FAILED_CHECK:format(check.command, item.branch, catching_up(item), output),
  }
end

---@param item pix.MergeItem
---@param hook string
---@param output string
---@return pix.Refusal
function refusals.hook(item, hook, output)
  local text = "the %s hook refused the work of %s, so it was not %s:\n%s"
  local first_way = hook:find("msg$") and "--message sets the commit's message. " or ""
  return {
    kind = "hook",
    message = text:format(hook, item.record.name, refusals.verb(item), output:match("^(.*%S)") or ""),
    hint = first_way .. refusals.ways_on(item, "fix it", hook ~= "pre-push") .. about_setup(item),
    request = HOOK:format(hook, output),
  }
end

--- For what has gone wrong in git or on the disk.
---@param name string The delegate's.
---@param err any
---@return pix.Refusal
function refusals.error(name, err)
  local message = type(err) == "table" and err.message or tostring(err)
  local is_named = message:sub(1, #name + 1) == name .. " "
  return {
    kind = "error",
    message = is_named and message or ("%s was not merged: %s"):format(name, message),
    hint = type(err) == "table" and err.hint or nil,
  }
end

return refusals
