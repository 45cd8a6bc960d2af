-- An index of pix's own, with which git builds trees and compares files while a checkout's real index stays as it is.

local git = require("delegate.git")

---@class pix.ScratchIndex
---@field folder string The checkout.
---@field file string
local ScratchIndex = {}
ScratchIndex.__index = ScratchIndex

--- Declare it with `<close>`.
---@param folder string
---@param original string? The index that it starts as a copy of.
---@return pix.ScratchIndex
function ScratchIndex.new(folder, original)
  local index =
    setmetatable({ folder = folder, file = pix.scratchpad() .. "/index-" .. pix.uuid() }, ScratchIndex)
  if original then
    -- With the index's time kept, git still notices an edit that was made in the same second.
    require("lib.program")({ "cp", "-p", original, index.file })
  end
  return index
end

function ScratchIndex:__close()
  pix.fs.remove(self.file)
end

---@param stdin string?
---@return pix.GitOptions
function ScratchIndex:place(stdin)
  return {
    cwd = self.folder,
    env = { GIT_INDEX_FILE = self.file },
    -- The second lifts the refusal that `confine_git.lua` sets for a checkout's real index.
    settings = { "core.splitIndex=false", "index.recordEndOfIndexEntries=false" },
    stdin = stdin,
  }
end

--- Runs a command that takes `-z --stdin` on these paths, if there are any.
---@param paths string[]
---@param ... string
function ScratchIndex:run_on(paths, ...)
  local args = { ... }
  table.move({ "-z", "--stdin" }, 1, 2, #args + 1, args)
  if paths[1] then
    git.run(self:place(git.input(paths)), table.unpack(args))
  end
end

--- Gives each path the entry on one side of its difference, or none.
---@param differences pix.Difference[]
---@param side "old"|"new"
function ScratchIndex:set(differences, side)
  local removed, lines = {}, {}
  for _, difference in ipairs(differences) do
    local entry = difference[side]
    table.insert(entry and lines or removed, entry and entry .. "\t" .. difference.path or difference.path)
  end
  self:run_on(removed, "update-index", "--force-remove")
  git.run(self:place(git.input(lines)), "update-index", "-z", "--index-info")
end

--- A git tree in which each path has one side of its difference.
---@param folder string
---@param tree string
---@param differences pix.Difference[]
---@param side "old"|"new"
---@return string tree
function ScratchIndex.edit_tree(folder, tree, differences, side)
  if not differences[1] then
    return tree
  end
  local index <close> = ScratchIndex.new(folder)
  git.run(index:place(), "read-tree", tree)
  index:set(differences, side)
  return git.run(index:place(), "write-tree")
end

--- Stops git from taking a file whose time alone has changed for one that was edited.
function ScratchIndex:refresh()
  git.ask(self:place(), "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
end

--- Makes it a checkout's real index, in one step. Call it with that index locked.
---@param git_dir string
function ScratchIndex:install(git_dir)
  local draft = git_dir .. "/index.pix"
  local _ <close> = require("lib.finally")(function()
    pix.fs.remove(draft)
  end)
  require("lib.program")({ "cp", "-p", self.file, draft })
  pix.fs.rename(draft, git_dir .. "/index")
end

return ScratchIndex
