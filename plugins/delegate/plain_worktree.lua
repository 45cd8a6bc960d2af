-- `pix spawn --worktree`: a session without a task, whose worktree is diffed, merged and discarded like a delegate's.

local worktree = require("delegate.worktree")

--- Takes the id out of the program's arguments, if they give one.
---@param args string[]
---@return string
local function session_id(args)
  for at, word in ipairs(args) do
    if word == "--session-id" and args[at + 1] then
      table.remove(args, at)
      return table.remove(args, at)
    end
  end
  return pix.uuid()
end

---@param args table<string, any> Those of `pix spawn`.
---@return pix.Session
return function(args)
  local id = session_id(args.pi_args)
  local label = (args.name or ""):gsub("[^%w_-]+", "-"):match("^%-*(.*)"):sub(1, 32)
  local unique = (label ~= "" and label or "session") .. "-" .. pix.uuid():sub(-8)
  local tree, cwd = worktree.at(worktree.site(pix.fs.real_path(args.cwd or "."), args.base), unique)
  local name, launch = args.name or unique, { budget = args.budget, layer = args.window, split = args.split }
  id = pix.sessions.new_id({
    harness = args.harness,
    id = id,
    name = name,
    cwd = cwd,
    layer = args.window,
    split = args.split,
  })
  pix.delegations.start({
    id = id,
    name = name,
    assignment = { is_plain = true, label = args.name, harness = args.harness, cwd = cwd, launch = launch },
    worktree = tree,
  }, { args = args.pi_args })
  return pix.sessions.get(id)
end
