-- Notes where the links lead that `setup` makes into the checkout, as for a shared `node_modules`.
-- The user has asked for those, so the delegate may write through them.

local git = require("delegate.git")
local notes = require("delegate.work.notes")

--- With more targets than this, their folders are noted instead. The list has to fit into one variable.
local MOST_TARGETS = 200

---@param root string
---@return string[]
local function links_in(root)
  return git.entries(pix.exec({ "find", root, "-type", "l", "-print0" }).stdout)
end

--- Each target, with the outermost entry above it in which git tracks nothing. Tracked files are never shared.
---@param tree pix.Worktree
---@param links string[]
---@return table<string, string>
local function untracked_targets(tree, links)
  local is_untracked, found, top = nil, {}, tree.repository .. "/"
  for _, link in ipairs(links) do
    local target = pix.fs.real_path(link)
    if target:sub(1, #top) == top then
      if not is_untracked then
        is_untracked = {}
        for _, path in ipairs(git.entries(git.run(top, "ls-files", "-z", "--others", "--directory"))) do
          is_untracked[top .. path:gsub("/$", "")] = true
        end
      end
      for slash in (target .. "/"):gmatch("()/") do
        local above = target:sub(1, slash - 1)
        found[target] = found[target] or is_untracked[above] and above or nil
      end
    end
  end
  return found
end

---@param tree pix.Worktree
---@param setup fun()
return function(tree, setup)
  local was_there, made = {}, {}
  for _, link in ipairs(links_in(tree.path)) do
    was_there[link] = true
  end
  setup()
  for _, link in ipairs(links_in(tree.path)) do
    made[#made + 1] = not was_there[link] and link or nil
  end
  local targets, folders, count = {}, {}, 0
  for target, folder in pairs(untracked_targets(tree, made)) do
    targets[target], folders[folder], count = "", "", count + 1
  end
  notes.write(tree, "links", count > MOST_TARGETS and folders or targets)
end
