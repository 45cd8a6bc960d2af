-- Reads the line that is typed after `D`: a task, with flags before it as in a shell.

local FLAGS = { label = true, agent = true, harness = true }

---@param typed string
---@return { task: string, agent: string, label?: string, harness?: string }
return function(typed)
  local args = { agent = "general", task = typed }
  while true do
    local name, value, rest = args.task:match("^%s*%-%-(%a+)[= ]+(%S+)%s*(.*)")
    if not FLAGS[name] then
      return args
    end
    args[name], args.task = value, rest
  end
end
