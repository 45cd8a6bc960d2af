-- Puts a checkout back as its HEAD has it, after git was cut off while it wrote a merge's files there.
-- It touches only those files, and of them none that a person has edited since.

local ScratchIndex = require("delegate.scratch_index")
local git = require("delegate.git")
local objects = require("delegate.objects")

local CHUNK_BYTES = 1024 * 1024

--- Whether a file is all of another, or its start.
---@param part string
---@param whole string
---@return boolean
local function is_start_of(part, whole)
  local one <close> = io.open(part, "rb")
  local other <close> = io.open(whole, "rb")
  repeat
    local chunk = one and one:read(CHUNK_BYTES)
    if not (one and other) or (chunk and other:read(#chunk) ~= chunk) then
      return false
    end
  until not chunk
  return true
end

---@param root string
---@param path string
local function delete_with_empty_folders(root, path)
  pix.fs.remove(root .. "/" .. path)
  local above = path:match("(.*)/")
  while above and pcall(pix.fs.remove, root .. "/" .. above) do
    above = above:match("(.*)/")
  end
end

---@param root string
---@param path string
---@return string? type Nil also if the path leads through a link.
local function type_of(root, path)
  local above = path:match("(.*)/")
  if above and type_of(root, above) ~= "folder" then
    return nil
  end
  return require("delegate.files").type_of(root, path)
end

--- Deletes those of the files that hold one side of their difference, whole or in part.
---@param root string
---@param suspects pix.Difference[]
---@param side "old"|"new"
local function delete_written(root, suspects, side)
  local present, paths = {}, {}
  for _, difference in ipairs(suspects) do
    local entry, kind = difference[side], type_of(root, difference.path)
    if entry and kind == "link" and entry:find("^120000") then
      delete_with_empty_folders(root, difference.path)
    elseif entry and kind == "file" and entry:find("^100") then
      present[#present + 1], paths[#paths + 1] = difference, difference.path
    end
  end
  local index <close> = ScratchIndex.new(root)
  local samples = index.file .. ".files/"
  local _ <close> = require("lib.finally")(function()
    pix.fs.remove(samples, { recursive = true })
  end)
  index:set(present, side)
  -- With the user's filters and line endings, as git wrote them.
  index:run_on(paths, "checkout-index", "--prefix=" .. samples)
  for _, path in ipairs(paths) do
    if is_start_of(root .. "/" .. path, samples .. path) then
      delete_with_empty_folders(root, path)
    end
  end
end

--- Takes the merge out of the index, if it had got there.
---@param index pix.ScratchIndex
---@param by_path table<string, pix.Difference>
---@return boolean has_changed
local function unstage(index, by_path)
  local flags = { "--cached", "--raw", "-z", "--no-renames", "--ignore-submodules=none", "HEAD", "--" }
  local staged = {}
  for _, one in ipairs(objects.read_differences(git.run(index:place(), "diff-index", table.unpack(flags)))) do
    staged[#staged + 1] = by_path[one.path] and by_path[one.path].new == one.new and one or nil
  end
  index:set(staged, "old")
  return staged[1] ~= nil
end

---@param index pix.ScratchIndex
---@param filter string
---@return table<string, boolean> paths Those whose file is not as the index has it.
local function differing(index, filter)
  local found = {}
  for _, path in
    ipairs(git.entries(git.run(index:place(), "diff-files", "--name-only", "-z", "--diff-filter=" .. filter)))
  do
    found[path] = true
  end
  return found
end

--- Call it with the checkout's index locked.
---@param checkout pix.Checkout
---@param old string
---@param new string
---@param is_second_try boolean? An earlier rollback was cut off, and may have left old files half written.
return function(checkout, old, new, is_second_try)
  local root, differences, by_path = checkout.path, objects.differences(checkout.path, old, new), {}
  for _, difference in ipairs(differences) do
    by_path[difference.path] = difference
  end
  local index <close> = ScratchIndex.new(root, checkout.git_dir .. "/index")
  local was_staged = unstage(index, by_path)
  index:refresh()
  local is_edited, is_tracked, suspects = differing(index, "MT"), {}, {}
  for _, path in ipairs(git.entries(git.run(index:place(), "ls-files", "-z"))) do
    is_tracked[path] = by_path[path] ~= nil or nil
  end
  for _, difference in ipairs(differences) do
    local is_stray = not (difference.old or is_tracked[difference.path])
    suspects[#suspects + 1] = (is_stray or is_edited[difference.path]) and difference or nil
  end
  delete_written(root, suspects, "new")
  delete_written(root, is_second_try and suspects or {}, "old")
  local missing = {}
  for path in pairs(differing(index, "D")) do
    if by_path[path] and type_of(root, path) == "folder" then
      pcall(pix.fs.remove, root .. "/" .. path)
    end
    missing[#missing + 1] = by_path[path] and not type_of(root, path) and path or nil
  end
  index:run_on(missing, "checkout-index", "--index")
  if was_staged then
    index:install(checkout.git_dir)
  end
end
