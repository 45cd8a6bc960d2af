-- Makes a commit that is meant for the user's branch: through the repository's hooks, and signed if git is set to.

local git = require("delegate.git")
local objects = require("delegate.objects")
local records = require("delegate.records")
local verdicts = require("delegate.verdicts")

---@class pix.NewCommit
---@field tree string
---@field parents string[]
---@field message string

--- A formatter's edits to the commit's files count. Other files that a hook has staged were never shown, and stay out.
---@param path string
---@param new pix.NewCommit
---@return string tree
local function with_hooks_edits(path, new)
  local edits, is_own, wanted, paths =
    objects.differences(path, new.tree, git.run(path, "write-tree")), {}, {}, {}
  for _, difference in ipairs(edits[1] and objects.differences(path, new.parents[1], new.tree) or {}) do
    is_own[difference.path] = true
  end
  for _, edit in ipairs(edits) do
    if is_own[edit.path] then
      wanted[#wanted + 1], paths[#paths + 1] = edit, edit.path
    end
  end
  if wanted[1] then
    pix.ui.notify("A commit hook has edited " .. require("lib.some_of")(paths), "warning")
  end
  return require("delegate.scratch_index").edit_tree(path, new.tree, wanted, "new")
end

--- Runs the hooks as `git commit` or `git merge` would. They may change `new`'s tree and message.
---@param item pix.MergeItem
---@param new pix.NewCommit
---@param hooks { name: string, folder: string }[]
---@return pix.Refusal?
local function run_hooks(item, new, hooks)
  local record, staging = item.record, item.staging
  local path = staging:stage(assert(records.tree(record)), new.parents[1], new.tree)
  local git_dir = git.run(path, "rev-parse", "--absolute-git-dir")
  local message_file, merge_file = git_dir .. "/COMMIT_EDITMSG", git_dir .. "/MERGE_HEAD"
  local _ <close> = require("lib.finally")(function()
    pix.fs.remove(merge_file)
  end)
  pix.fs.write(message_file, new.message .. "\n")
  if new.parents[2] then
    pix.fs.write(merge_file, table.concat(new.parents, "\n", 2) .. "\n")
  end
  local arguments = {
    ["prepare-commit-msg"] = { message_file, new.parents[2] and "merge" or "message" },
    ["commit-msg"] = { message_file },
  }
  for _, hook in ipairs(hooks) do
    local argv =
      { "git", "-c", "core.hooksPath=" .. hook.folder, "hook", "run", "--ignore-missing", hook.name, "--" }
    table.move(arguments[hook.name] or {}, 1, 2, #argv + 1, argv)
    local verdict = verdicts.run(argv, path, { GIT_EDITOR = ":" })
    local refusal = not verdict.passed
      and require("delegate.merge.refusals").hook(item, hook.name, verdict.output)
    if refusal and not item.options.force then
      return refusal
    elseif refusal then
      pix.ui.notify("--force goes on although " .. refusal.message, "warning")
    end
  end
  new.tree, new.message = with_hooks_edits(path, new), pix.fs.read(message_file)
end

---@param item pix.MergeItem
---@param new pix.NewCommit
---@param first_hook "pre-commit"|"pre-merge-commit"
---@return string? commit
---@return pix.Refusal?
return function(item, new, first_hook)
  local tree, settings, hooks = assert(records.tree(item.record)), item.settings, {}
  for _, name in ipairs({ first_hook, "prepare-commit-msg", "commit-msg" }) do
    local folder = require("delegate.merge.hook_folder")(tree, settings, name)
    hooks[#hooks + 1] = folder and { name = name, folder = folder }
  end
  local refusal = hooks[1] and run_hooks(item, new, hooks)
  if refusal then
    return nil, refusal
  end
  local is_signed = settings["commit.gpgsign"] == true
  return objects.commit(
    tree.path,
    { tree = new.tree, parents = new.parents, message = new.message, is_signed = is_signed }
  )
end
