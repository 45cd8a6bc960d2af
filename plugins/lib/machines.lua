-- Runs commands on the other machines in config.toml.

local machines = {}

local SLOW_COMMAND_SECONDS = 600

---@param name string
---@param args table<string, any>
---@return string[]
local function command_line(name, args)
  local flags, positionals = { name }, { "--" }
  for _, param in ipairs(pix.commands()[name].params or {}) do
    local given, flag = args[param.name], "--" .. param.name:gsub("_", "-")
    for _, value in ipairs(param.many and type(given) == "table" and given or { given or nil }) do
      if param.positional then
        positionals[#positionals + 1] = tostring(value)
      else
        flags[#flags + 1] = value == true and flag or ("%s=%s"):format(flag, value)
      end
    end
  end
  return table.move(positionals, 1, #positionals, #flags + 1, flags)
end

--- Its short id becomes a target that leads there.
---@param found table A session or a hit.
---@param machine string
function machines.mark(found, machine)
  found.host, found.short_id = machine, ("%s:%s"):format(machine, found.short_id)
end

--- What to call a session on its own machine.
---@param session { id: string, short_id: string }
---@return string
function machines.target(session)
  return session.short_id:match("[^:]*@%d+$") or session.id
end

---@param machine string? This one unless given.
---@param name string
---@param args table<string, any>
---@return any
function machines.call(machine, name, args)
  if not machine then
    return pix.call(name, args)
  end
  return pix.remote.call(machine, command_line(name, args), { timeout = SLOW_COMMAND_SECONDS })
end

--- Runs a command about a session, wherever that is.
---@param session { id: string, short_id: string, host?: string }
---@param name string
---@param args? table<string, any>
---@return any
function machines.run(session, name, args)
  args = args or {}
  args.target = machines.target(session)
  return machines.call(session.host, name, args)
end

--- One list from each machine that answers, this one's first.
---@param name string
---@param args table<string, any>
---@param here fun(args: table<string, any>): table[]
---@return table[][]
function machines.gather(name, args, here)
  -- A folder, a file and a session are this machine's.
  local others = (args["local"] or args.cwd or args.file or args.session) and {} or pix.remote.hosts()
  args["local"] = nil
  local words, asks = others[1] and command_line(name, args), {}
  for i, machine in ipairs(others) do
    asks[i] = function()
      local ok, list = pcall(pix.remote.call, machine, words)
      if not ok and type(list.data) ~= "table" then
        pix.ui.notify(list.message, "warning")
      end
      list = ok and list or {}
      for _, found in ipairs(list) do
        machines.mark(found, machine)
      end
      return list
    end
  end
  -- Last, so that the others are under way.
  asks[#asks + 1] = function()
    return here(args)
  end
  local lists = pix.all(asks)
  table.insert(lists, 1, table.remove(lists))
  return lists
end

return machines
