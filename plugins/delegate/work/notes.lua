-- What pix has seen in a worktree, kept in files beside it and deleted with it.
-- A note is a table of texts. It is not JSON, because a file's name can hold any bytes.

local notes = {}

---@param tree pix.Worktree
---@param name string?
---@return string
function notes.path(tree, name)
  return table.concat({ tree.path .. ".notes", name }, "/")
end

--- Empty if there is none.
---@param tree pix.Worktree
---@param name string
---@return table<string, string>
function notes.read(tree, name)
  local exists, content = pcall(pix.fs.read, notes.path(tree, name))
  local note = {}
  for key, value in (exists and content or ""):gmatch("(%Z+)%z(%Z*)%z") do
    note[key] = value
  end
  return note
end

---@param tree pix.Worktree
---@param name string
---@param note table<string, string>
function notes.write(tree, name, note)
  local parts, draft = {}, notes.path(tree, name .. "." .. pix.uuid())
  for key, value in pairs(note) do
    parts[#parts + 1] = key .. "\0" .. value .. "\0"
  end
  pix.fs.write(draft, table.concat(parts))
  pix.fs.rename(draft, notes.path(tree, name))
end

---@param tree pix.Worktree
---@param name string
function notes.remove(tree, name)
  pix.fs.remove(notes.path(tree, name))
end

return notes
