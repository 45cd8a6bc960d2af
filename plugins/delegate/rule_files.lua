-- Gives a worktree the project's rules as the checkout has them now. git would leave out those that it does not track.

local git = require("delegate.git")
local ignored = require("delegate.work.ignored")
local notes = require("delegate.work.notes")

local rule_files = {}

local INSTRUCTIONS = { "AGENTS.md", "AGENTS.override.md", "CLAUDE.md" }

--- Adds to `due` the files at or below `path` that the worktree needs.
---@param tree pix.Worktree
---@param path string
---@param may_replace boolean
---@param due string[]
local function gather(tree, path, may_replace, due)
  local from, to = tree.repository .. "/" .. path, tree.path .. "/" .. path
  local kind = (pix.fs.stat(from) or {}).type
  if not pix.fs.exists(to) then
    due[#due + 1] = (kind == "file" or kind == "folder") and path or nil
  elseif kind == "folder" and pix.fs.real_path(from) ~= pix.fs.real_path(to) then
    for _, name in ipairs(pix.fs.list(from)) do
      gather(tree, path .. "/" .. name, may_replace, due)
    end
  elseif kind == "file" and may_replace and pix.fs.read(from) ~= pix.fs.read(to) then
    due[#due + 1] = path
  end
end

--- The paths to copy, from the top of the checkout down to the folder of the task.
---@param tree pix.Worktree
---@param harness pix.Harness
---@return string[]
function rule_files.lacking(tree, harness)
  local due, inner = {}, (tree.folder or tree.repository):sub(#tree.repository + 2) .. "/"
  local own = pix.harnesses.get(harness)
  for after in ("/" .. inner):gsub("//$", "/"):gmatch("()/") do
    for _, names in ipairs({ own.permission_files, own.rule_files, INSTRUCTIONS }) do
      for _, name in ipairs(names) do
        -- Permissions replace the worktree's own if they differ. Of the others, only the missing files are added.
        gather(tree, inner:sub(1, after - 1) .. name, names == own.permission_files, due)
      end
    end
  end
  return due
end

--- What a link leads to is copied, since the link may lead nowhere from the worktree.
---@param tree pix.Worktree
---@param paths string[]
function rule_files.copy(tree, paths)
  for _, path in ipairs(paths) do
    local to = tree.path .. "/" .. path
    pix.fs.mkdir(to:match("(.*)/"))
    if pix.fs.exists(to) then
      -- As a change that git can see, it would keep the delegate from rebasing.
      git.try(tree.path, "update-index", "--skip-worktree", "--", path)
    end
    pix.fs.remove(to)
    require("lib.program")({ "cp", "-RLp", tree.repository .. "/" .. path, to })
  end
  notes.write(tree, "rules", ignored.list(tree.path, paths))
end

--- Whether a worktree has files that git does not take, other than unchanged copies of rules.
---@param tree pix.Worktree
---@param found pix.Work
---@return boolean
function rule_files.has_others(tree, found)
  local left_out = {}
  for i, one in ipairs(found.left_out) do
    left_out[i] = one.path
  end
  return not (
    ignored.are_as_copied(tree, found.snapshot.ignored, "rules")
    and ignored.are_as_copied(tree, left_out, "rules")
  )
end

return rule_files
