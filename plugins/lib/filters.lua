-- The parameters that the commands about history share.

local filters = {}

---@type pix.Param
filters.ANY_SESSION = {
  name = "target",
  type = "session",
  closed = true,
  positional = true,
  required = true,
  help = "The session",
}

---@type pix.Param
filters.ONE_SESSION = { name = "session", type = "session", closed = true, help = "Only this session" }

---@type pix.Param
filters.LOCAL = { name = "local", type = "boolean", help = "Leave out the other machines in config.toml" }

---@param params pix.Param[]
---@return pix.Param[]
function filters.and_those(params)
  for _, param in ipairs({
    { name = "cwd", help = "Only sessions in this folder or below it" },
    { name = "project", help = "Only sessions whose folder has this name" },
    { name = "since", type = "time", help = "From this time: 2h, 7d, 2026-01-31" },
    { name = "before", type = "time", help = "Up to this time" },
    { name = "limit", type = "integer", help = "At most this many" },
  }) do
    params[#params + 1] = param
  end
  return params
end

---@param args table<string, any>
---@return table<string, any>
function filters.checked(args)
  for _, name in ipairs({ "limit", "last" }) do
    if (args[name] or 0) < 0 then
      pix.error({ kind = "usage", message = ("--%s cannot be negative"):format(name) })
    end
  end
  return args
end

return filters
