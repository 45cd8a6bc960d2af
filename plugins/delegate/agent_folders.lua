-- Where the agents' files are: the user's folder, and the nearest `.pi/agents` of a project.

---@class pix.AgentFolder
---@field path string
---@field source "user"|"project"
---@field refusal? string Why its agents are not used.

--- A later folder's agent replaces an earlier one's.
---@param cwd string? The current folder unless given.
---@return pix.AgentFolder[]
return function(cwd)
  local own = { path = pix.paths().pi_agent .. "/agents", source = "user" }
  local is_there, folder = pcall(pix.fs.real_path, cwd or os.getenv("PIX_PROJECT") or ".")
  ---@type string?
  local root = is_there and folder:gsub("/$", "") or nil
  while root and (pix.fs.stat(root .. "/.pi/agents") or {}).type ~= "folder" do
    root = root:match("^(.*)/")
  end
  if not root or pix.fs.real_path(root .. "/.pi/agents") == pix.fs.real_path(own.path) then
    return { own }
  end
  local project = { path = root .. "/.pi/agents", source = "project" }
  if not pix.harnesses.trusts(root .. "/") then
    project.refusal = ("Pi does not trust %s. Read its agents, then run /trust in a Pi there"):format(root)
  end
  return { own, project }
end
