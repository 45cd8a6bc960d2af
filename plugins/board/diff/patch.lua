-- Splits git's patch into the lines that the board shows, in one pass.

local patch = {}

--- A line starts with one of these, or with the `+`, `-`, space, `@` or `\` that git gave it.
patch.FILE, patch.NOTE = "F", "N"

local PLUS, MINUS, SPACE, AT, BACKSLASH = ("+- @\\"):byte(1, 5)
local NOTES = { "new file", "deleted file", "old mode", "new mode", "rename from", "Binary files" }

---@class pix.PatchFile
---@field path string
---@field line integer Where it starts.
---@field added integer
---@field removed integer

---@class pix.Patch
---@field lines string[]
---@field numbers table<integer, integer> A line's number in its file: in the old one if it was removed.
---@field files pix.PatchFile[]
---@field file_starts integer[]
---@field hunk_starts integer[]

--- git puts a name in quotes if it has a tab, a quote or the like.
---@param name string
---@return string
local function unquoted(name)
  return name:match('^"(.*)"$') or name
end

---@param line string One between a file's start and its first hunk.
---@param file pix.PatchFile
---@return string? note
local function read_header(line, file)
  file.path = unquoted(line:match("^rename to (.*)") or file.path)
  for _, start in ipairs(NOTES) do
    if line:sub(1, #start) == start then
      return start == "Binary files" and "binary" or line:gsub(" mode 100644$", "")
    end
  end
end

---@param text string
---@return pix.Patch
function patch.read(text)
  local found = { lines = {}, numbers = {}, files = {}, file_starts = {}, hunk_starts = {} }
  local lines, numbers, count, old, new = found.lines, found.numbers, 0, 0, 0
  local file, is_in_hunk = { path = "", line = 0, added = 0, removed = 0 }, false
  for line in text:gmatch("[^\n]+") do
    local first = line:byte()
    ---@type string?
    local shown = line
    if is_in_hunk and first == PLUS then
      numbers[count + 1], new, file.added = new, new + 1, file.added + 1
    elseif is_in_hunk and first == MINUS then
      numbers[count + 1], old, file.removed = old, old + 1, file.removed + 1
    elseif is_in_hunk and first == SPACE then
      numbers[count + 1], old, new = new, old + 1, new + 1
    elseif first == AT then
      local old_start, new_start = line:match("^@@ %-(%d+)%S* %+(%d+)")
      old, new, is_in_hunk = math.tointeger(old_start) or 0, math.tointeger(new_start) or 0, true
      table.insert(found.hunk_starts, count + 1)
    elseif line:find("^diff %-%-git ") then
      -- Its two names are equally long unless it was renamed, and then a later line has the new one.
      local names = line:sub(#"diff --git " + 1)
      file = { path = unquoted(names:sub(1, #names // 2)):sub(3), line = count + 1, added = 0, removed = 0 }
      shown, is_in_hunk = patch.FILE, false
      table.insert(found.files, file)
      table.insert(found.file_starts, count + 1)
    elseif first ~= BACKSLASH then
      local note = read_header(line, file)
      shown = note and patch.NOTE .. note
    end
    if shown then
      count = count + 1
      lines[count] = shown
    end
  end
  return found
end

--- How many of the ascending `starts` are at or before a line.
---@param starts integer[]
---@param line integer
---@return integer
function patch.position(starts, line)
  local low, high = 0, #starts
  while low < high do
    local middle = (low + high + 1) // 2
    if starts[middle] <= line then
      low = middle
    else
      high = middle - 1
    end
  end
  return low
end

--- Nil above the first.
---@param read pix.Patch
---@param line integer
---@return pix.PatchFile?
function patch.file_at(read, line)
  return read.files[patch.position(read.file_starts, line)]
end

return patch
