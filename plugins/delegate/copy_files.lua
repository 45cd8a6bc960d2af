-- Copies files from one folder to the same places in another. Links stay links, and modes and times are kept.

local git = require("delegate.git")

local COPY = 'tar -cf - --null -T - | tar -xpf - -C "$1"'

---@param from string
---@param paths string[]
---@param to string
---@return string? problem
return function(from, paths, to)
  if not paths[1] then
    return nil
  end
  -- With ./ before it, tar takes no name for a flag.
  local names = git.input(paths):gsub("[^\0]+", "./%0")
  local copied = pix.exec({ "sh", "-c", COPY, "sh", to }, { cwd = from, stdin = names })
  return (not copied.ok or copied.stderr ~= "") and pix.ui.fit(copied.stderr, 500) or nil
end
