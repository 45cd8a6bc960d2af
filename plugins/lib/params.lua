-- The parameters that commands share.

local params = {}

--- The session that a command is about.
---@param changes? table
---@return pix.Param
function params.target(changes)
  local param =
    { name = "target", type = "session", positional = true, required = true, help = "The session" }
  for key, value in pairs(changes or {}) do
    param[key] = value
  end
  return param
end

---@type pix.Param
params.ONE_SESSION = { name = "session", type = "session", closed = true, help = "Only this session" }

---@type pix.Param
params.LOCAL = { name = "local", type = "boolean", help = "Leave out the other machines in config.toml" }

---@return string[]
function params.harnesses()
  local ids = {}
  for i, harness in ipairs(pix.harnesses.list()) do
    ids[i] = harness.id
  end
  return ids
end

---@param own pix.Param[]
---@return pix.Param[]
function params.and_filters(own)
  for _, param in ipairs({
    { name = "cwd", help = "Only sessions in this folder or below it, in any worktree" },
    { name = "project", help = "Only sessions whose repository or folder has this name" },
    {
      name = "harness",
      choices = params.harnesses(),
      help = "Only its sessions, even if it is not installed",
    },
    { name = "since", type = "time", help = "From this time: 2h, 7d, 2026-01-31" },
    { name = "before", type = "time", help = "Up to this time" },
    { name = "limit", type = "integer", help = "At most this many" },
  }) do
    own[#own + 1] = param
  end
  return own
end

---@param args table<string, any>
---@return table<string, any>
function params.checked(args)
  for _, name in ipairs({ "limit", "last" }) do
    if (args[name] or 0) < 0 then
      pix.error({ kind = "usage", message = ("--%s cannot be negative"):format(name) })
    end
  end
  return args
end

--- For a command that starts a session. Where it opens is the user's choice, and not a model's.
---@return pix.Param
function params.window()
  return {
    name = "window",
    tool = false,
    help = "Where it opens: tmux, kitty, zellij, none, or auto for the caller's",
    complete = function()
      return { "auto", table.unpack(pix.window.layers()) }
    end,
  }
end

---@return pix.Param
function params.split()
  return { name = "split", tool = false, choices = { "right", "below" }, help = "Open it beside the caller" }
end

return params
