-- Compares, merges and makes git's trees and commits. Nothing here changes a file, an index or a branch.

local git = require("delegate.git")

local objects = {}

--- For commits that go on no branch. They must work where git has no name and address set.
local SCRATCH_AUTHOR = {
  GIT_AUTHOR_NAME = "pix",
  GIT_AUTHOR_EMAIL = "pix@localhost",
  GIT_COMMITTER_NAME = "pix",
  GIT_COMMITTER_EMAIL = "pix@localhost",
}

local MOST_REMEMBERED = 1000
--- By commit. A merge asks for the same few again and again.
local trees, tree_count = {}, 0

---@alias pix.GitEntry string A file's mode and object id, with a space between them.

---@class pix.Difference
---@field path string
---@field old? pix.GitEntry
---@field new? pix.GitEntry

---@param entry pix.GitEntry?
---@return boolean
function objects.is_submodule(entry)
  return entry ~= nil and entry:find("^160000") ~= nil
end

--- For whoever has learnt it in passing, so that `objects.tree_of` need not ask git.
---@param commit string
---@param tree string Its id.
function objects.remember_tree(commit, tree)
  if tree_count == MOST_REMEMBERED then
    trees, tree_count = {}, 0
  end
  trees[commit], tree_count = tree, tree_count + 1
end

---@param folder string
---@param commit string Its id.
---@return string tree
function objects.tree_of(folder, commit)
  if not trees[commit] then
    objects.remember_tree(commit, git.run(folder, "rev-parse", "--verify", commit .. "^{tree}"))
  end
  return trees[commit]
end

---@param folder string
---@param new { tree: string, parents: string[], message: string, env?: table<string, string>, is_signed?: boolean }
---@return string commit
function objects.commit(folder, new)
  local args = { new.tree, new.is_signed and "--gpg-sign" or "--no-gpg-sign" }
  for _, parent in ipairs(new.parents) do
    table.move({ "-p", parent }, 1, 2, #args + 1, args)
  end
  local message = new.message:match("^(.*%S)") or ""
  local place = { cwd = folder, env = new.env, stdin = message .. "\n" }
  local commit = git.run(place, "commit-tree", table.unpack(args))
  if new.tree:find("^%x+$") then
    objects.remember_tree(commit, new.tree)
  end
  return commit
end

---@param folder string
---@param tree string
---@param parents string[]
---@return string commit
function objects.scratch_commit(folder, tree, parents)
  return objects.commit(
    folder,
    { tree = tree, parents = parents, message = "Work that pix saved", env = SCRATCH_AUTHOR }
  )
end

--- Merges two commits from the ancestors that they share.
---@param place pix.GitPlace A checkout, in which merge drivers run.
---@param ours string
---@param theirs string
---@return string tree With markers in the files that conflict.
---@return string[]? conflicts
function objects.merge_commits(place, ours, theirs)
  local flags = { "--write-tree", "--allow-unrelated-histories", "--name-only", "-z", ours, theirs }
  local is_clean, output = git.ask(place, "merge-tree", table.unpack(flags))
  local tree, names, messages = output:match("^(%x+)(.-)%f[%z]%z%z(.*)")
  if is_clean then
    return output:match("^%x+"), nil
  elseif not tree then
    pix.error("git merge-tree failed, and named no conflict")
  end
  -- A conflict about a renamed folder has no file of its own, and its message names the paths.
  return tree,
    git.entries(names:find("%Z") and names or messages:match("%d+%z(%Z+)%zCONFLICT") or "(a folder)")
end

--- Applies the changes from `base` to `theirs` to `ours`. All three are ids of trees.
---@param place pix.GitOptions As for `objects.merge_commits`.
---@param base string
---@param ours string
---@param theirs string
---@return string tree
---@return string[]? conflicts
function objects.merge(place, base, ours, theirs)
  if base == ours or base == theirs or ours == theirs then
    return base == ours and theirs or ours, nil
  end
  -- Before git 2.40, only a shared parent can name the base.
  local parents = { objects.scratch_commit(place.cwd, base, {}) }
  local sides =
    { objects.scratch_commit(place.cwd, ours, parents), objects.scratch_commit(place.cwd, theirs, parents) }
  return objects.merge_commits(place, sides[1], sides[2])
end

--- Reads the output of a diff with `--raw -z`.
---@param output string
---@return pix.Difference[]
function objects.read_differences(output)
  local found = {}
  for old_mode, new_mode, old, new, path in output:gmatch(":(%d+) (%d+) (%x+) (%x+) %u%z(%Z+)%z") do
    found[#found + 1] = {
      path = path,
      old = old_mode ~= "000000" and old_mode .. " " .. old or nil,
      new = new_mode ~= "000000" and new_mode .. " " .. new or nil,
    }
  end
  return found
end

--- For a command that needs no index, and would take its time to read a large one.
---@param folder string
---@return pix.GitOptions
function objects.without_index(folder)
  return { cwd = folder, env = { GIT_INDEX_FILE = pix.scratchpad() .. "/no-index" } }
end

---@param folder string
---@param from string
---@param to string
---@return pix.Difference[]
function objects.differences(folder, from, to)
  local flags = { "-r", "--raw", "-z", "--no-renames", "--ignore-submodules=none", from, to, "--" }
  return from == to and {}
    or objects.read_differences(git.run(objects.without_index(folder), "diff-tree", table.unpack(flags)))
end

return objects
