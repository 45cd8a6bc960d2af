-- Gives a copy of a checkout what git has not put there.

local ScratchIndex = require("delegate.scratch_index")
local copy_files = require("delegate.copy_files")
local git = require("delegate.git")

local fill = {}

--- A larger untracked file is data, and gets a link.
local LARGEST_COPIED = 20 << 20

---@param from string
---@param paths string[]
---@param to string
local function copy_or_raise(from, paths, to)
  local problem = copy_files(from, paths, to)
  if problem then
    pix.error("cannot copy the checkout's files: " .. problem)
  end
end

---@param from string
---@param to string
local function add_submodules(from, to)
  local listed = pix.fs.exists(from .. "/.gitmodules") and git.run(from, "ls-files", "-z", "--stage") or ""
  for path in ("\0" .. listed):gmatch("%z160000 %x+ 0\t(%Z+)") do
    local own, copy = from .. "/" .. path, to .. "/" .. path
    if pix.fs.exists(own .. "/.git") and not pix.fs.exists(copy .. "/.git") then
      git.run(to, "clone", "--quiet", "--shared", "--no-checkout", own, copy)
      git.run(copy, "checkout", "--quiet", "--detach", git.run(own, "rev-parse", "HEAD"))
      fill.uncommitted(own, copy)
    end
  end
end

--- The staged, unstaged and new files, also those of submodules.
---@param from string
---@param to string A checkout of the same commit.
function fill.uncommitted(from, to)
  local function changed(...)
    local flags = { "--name-only", "-z", "--no-renames", "--ignore-submodules=all", ... }
    return git.entries(git.run(from, "diff-index", table.unpack(flags)))
  end
  local index <close> = ScratchIndex.new(from, git.run(from, "rev-parse", "--absolute-git-dir") .. "/index")
  -- There is none in the middle of a conflict.
  local staged = git.try(index:place(), "write-tree")
  if staged then
    git.run(to, "read-tree", "--reset", staged)
  end
  for _, path in ipairs(changed("HEAD", "--")) do
    pix.fs.remove(to .. "/" .. path, { recursive = true })
  end
  local paths = changed("--diff-filter=d", "HEAD", "--")
  for _, path in ipairs(git.entries(git.run(from, "ls-files", "-z", "--others", "--exclude-standard"))) do
    -- With a slash it is a repository of its own.
    local about = path:sub(-1) ~= "/" and pix.fs.stat(from .. "/" .. path, { no_follow = true })
    if about and about.size > LARGEST_COPIED then
      pix.fs.mkdir((to .. "/" .. path):match("(.*)/"))
      require("lib.program")({ "ln", "-sf", from .. "/" .. path, to .. "/" .. path })
    elseif about then
      paths[#paths + 1] = path
    end
  end
  copy_or_raise(from, paths, to)
  add_submodules(from, to)
end

--- A real folder with links in it: git ignores that as in the checkout, and programs can add their caches.
---@param from string With a slash at its end, like `to`.
---@param to string
local function link_entries(from, to)
  local targets, links = {}, {}
  pix.fs.mkdir(to)
  for _, name in ipairs(pix.fs.list(from)) do
    local kind = require("delegate.files").type_of(from, name)
    if kind == "folder" and name:find("^@") then
      link_entries(from .. name .. "/", to .. name .. "/")
    elseif kind == "link" then
      -- A workspace's package must lead into the copy.
      links[#links + 1] = name
    elseif not (name:find("^%.") and (name:find("cache") or name:find("vite") or name:find("tmp"))) then
      targets[#targets + 1] = from .. name
    end
  end
  copy_or_raise(from, links, to)
  local link = { "xargs", "-0", "sh", "-c", '[ $# = 0 ] || ln -s "$@" .', "sh" }
  require("lib.program")(link, { cwd = to, stdin = git.input(targets) })
end

--- Installed packages, so that tests run without an install.
---@param from string
---@param to string
function fill.packages(from, to)
  local listed = git.run(from, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
  for _, path in ipairs(git.entries(listed)) do
    local own, copy = from .. "/" .. path, to .. "/" .. path
    if (own:find("/node_modules/$") or pix.fs.exists(own .. "pyvenv.cfg")) and not pix.fs.exists(copy) then
      link_entries(own, copy)
    end
  end
end

return fill
