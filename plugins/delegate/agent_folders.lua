-- Where the agents' files are: the user's folder, and the nearest `.pi/agents` of a project.

---@class pix.AgentFolder
---@field path string
---@field source "user"|"project"
---@field refusal? string Why its agents are not used.

--- A worktree of pix's has its project's agents, and that project's trust.
---@param folder string
---@return string
local function in_project(folder)
  local worktrees = pix.fs.real_path(pix.paths().state .. "/worktrees") .. "/"
  local top, inner = folder:sub(#worktrees + 1):match("^([^/]+/[^/]+)(.*)")
  local link = top and folder:sub(1, #worktrees) == worktrees and worktrees .. top .. "/.git"
  local is_linked = link and (pix.fs.stat(link) or {}).type == "file"
  local project = link and is_linked and pix.fs.read(link):match("^gitdir: (.*)/%.git/worktrees/")
  return project and project .. inner or folder
end

--- A later folder's agent replaces an earlier one's.
---@param cwd string? The current folder unless given.
---@return pix.AgentFolder[]
return function(cwd)
  local own = { path = pix.paths().pi_agent .. "/agents", source = "user" }
  local is_there, folder = pcall(pix.fs.real_path, cwd or ".")
  ---@type string?
  local root = is_there and in_project(folder):gsub("/$", "") or nil
  while root and (pix.fs.stat(root .. "/.pi/agents") or {}).type ~= "folder" do
    root = root:match("^(.*)/")
  end
  -- The home is no project, and trusting it would trust all that is in it.
  local is_home = root == pix.fs.real_path(pix.paths().home)
  if not root or is_home or pix.fs.real_path(root .. "/.pi/agents") == pix.fs.real_path(own.path) then
    return { own }
  end
  local project = { path = root .. "/.pi/agents", source = "project" }
  if not pix.harnesses.trusts(root .. "/") then
    project.refusal = ("Pi does not trust %s. Read its agents, then run /trust in a Pi there"):format(root)
  end
  return { own, project }
end
