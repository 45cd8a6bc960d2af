-- The part of a delegate's confinement that follows from its repository.

local checkouts = require("delegate.merge.checkouts")
local git = require("delegate.git")
local notes = require("delegate.work.notes")
local worktree = require("delegate.worktree")

local confine_git = {}

--- git reads the first before it moves a ref and the second before it writes an index, and stops at a bad value.
--- Without the third, `git diff` would write the index.
local GIT_RULES =
  "[core]\nfilesRefLockTimeout = %s\n[index]\nrecordEndOfIndexEntries = %s\n[diff]\nautoRefreshIndex = %s\n"
local GIT_REFUSAL = '"Permission denied: this checkout is read-only for a delegate"'

--- Landlock cannot protect part of `.git`, so git itself is made to refuse changes to the other checkouts.
---@param tree pix.Worktree
---@param git_dir string
---@param own string The worktree's folder in that.
---@return string[][]
local function git_settings(tree, git_dir, own)
  local refusing, allowing = notes.path(tree, "git-elsewhere"), notes.path(tree, "git-here")
  pix.fs.write(refusing, GIT_RULES:format(GIT_REFUSAL, GIT_REFUSAL, false))
  pix.fs.write(allowing, GIT_RULES:format(100, false, true))
  local settings = {}
  local function include(file, folder, pattern)
    local key = ("includeIf.gitdir:%s%s.path"):format(folder:gsub("[][*?\\]", "\\%0"), pattern or "")
    settings[#settings + 1] = { key, file }
  end
  include(refusing, git_dir)
  include(refusing, git_dir, "/modules/")
  -- git names the folders of later delegates as it did this one, with another number.
  local stem = own:gsub("%d+$", "")
  include(refusing, stem, "*")
  for _, other in ipairs(checkouts.git_dirs(git_dir)) do
    if other ~= git_dir and other:sub(1, #stem) ~= stem then
      include(refusing, other)
    end
  end
  include(allowing, own)
  return settings
end

--- Protects every checkout of the folder's repository, that repository, and the one that it is a submodule of.
---@param rules pix.Confinement
---@param folder string
function confine_git.add_surroundings(rules, folder)
  if not git.try(folder, "rev-parse", "--git-dir") then
    return
  end
  local git_dir = git.common_dir(folder)
  for _, checkout in ipairs(checkouts.list(folder)) do
    local path = pix.fs.real_path(checkout.path)
    if path ~= git_dir and not worktree.is_made_by_pix(path) and pix.fs.exists(path) then
      table.insert(rules.protected, path)
    end
  end
  rules.protected[#rules.protected + 1] = git_dir ~= rules.git_dir and git_dir or nil
  local above = git.try(folder, "rev-parse", "--show-superproject-working-tree")
  if above and above ~= "" then
    confine_git.add_surroundings(rules, above)
  end
end

---@param rules pix.Confinement
---@param tree pix.Worktree
---@param is_copy boolean
function confine_git.add_worktree(rules, tree, is_copy)
  local git_dir, own = worktree.common_dir(tree), pix.fs.real_path(tree.path)
  local own_git_dir = pix.fs.real_path(git.run(own, "rev-parse", "--absolute-git-dir"))
  rules.worktree, rules.git_dir, rules.git_settings = own, git_dir, git_settings(tree, git_dir, own_git_dir)
  confine_git.add_surroundings(rules, pix.fs.exists(tree.repository) and tree.repository or git_dir)
  -- A copy is thrown away, and with it whatever `git stash pop` had taken from the user. So it changes no shared ref.
  table.insert(is_copy and rules.protected or rules.writable, git_dir)
  -- Codex's sandbox needs the worktree's own folder named too.
  for _, path in ipairs({ own, own_git_dir, git_dir .. "/objects", git_dir .. "/lfs" }) do
    table.insert(rules.writable, path)
  end
  -- Or `git status` in the checkout would try to write its index.
  table.insert(rules.variables, { "GIT_OPTIONAL_LOCKS", "0" })
end

return confine_git
