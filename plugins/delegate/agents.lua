-- Reads the agents' files.

local agent_limits = require("delegate.agent_limits")

local agents = {}

agents.LEVELS = { "off", "minimal", "low", "medium", "high", "xhigh", "max" }

---@class pix.Agent
---@field name string
---@field description? string
---@field harness? pix.Harness
---@field model? string
---@field fallback? string[] The models to go on with when its own is refused.
---@field thinking? string
---@field auto_exit boolean
---@field copy? boolean It works on a copy of the checkout, which is thrown away.
---@field tools? string[]
---@field exclude_tools? string[]
---@field prompt string
---@field file? string None for a built-in one.
---@field source? "user"|"project" None for a built-in one.

agents.UNTRUSTED = "untrusted "

local SWITCHES = { ["true"] = true, yes = true, on = true, ["false"] = false, no = false, off = false }

---@param text string
---@return string
local function trimmed(text)
  local first = text:find("%S")
  return first and text:match(".*%S", first) or ""
end

--- Each takes a value of the front matter, and returns it as an agent has it, or nil and what it should be.
---@type table<string, fun(value: any): any, string?>
local readers = {}

function readers.description(value)
  return type(value) ~= "table" and trimmed((tostring(value):gsub("%s+", " "))) or nil, "text"
end

function readers.model(value)
  return type(value) == "string" and trimmed(value):match("^%S+$") or nil, "a model's id"
end

function readers.fallback(value)
  local models = pix.array()
  for index, item in pairs(type(value) == "table" and value or { value }) do
    if type(index) ~= "number" or type(item) ~= "string" then
      return nil, "a list of models, or models with commas"
    end
  end
  for model in table.concat(type(value) == "table" and value or { value }, ","):gmatch("[^,%s]+") do
    models[#models + 1] = model
  end
  return models
end

function readers.thinking(value)
  local typed = trimmed(tostring(value)):lower()
  for _, level in ipairs(agents.LEVELS) do
    if level == typed then
      return level
    end
  end
  return nil, "one of " .. table.concat(agents.LEVELS, ", ")
end

function readers.harness(value)
  local typed = trimmed(tostring(value)):lower():gsub("[ _-]", "")
  for _, harness in ipairs(pix.harnesses.list()) do
    if typed == harness.id or typed == harness.title:lower():gsub(" ", "") then
      return harness.id
    end
  end
  return nil, "one of " .. table.concat(require("lib.params").harnesses(), ", ")
end

agents.read_harness = readers.harness

function readers.auto_exit(value)
  return SWITCHES[tostring(value):lower()], "true or false"
end

readers.copy = readers.auto_exit

--- In YAML a `: ` cannot stand in bare text, and people write one in a description all the same.
---@param key string
---@param value string
---@return string?
local function quoted_if_prose(key, value)
  local is_prose = value:find("^[^\"'>|%[{]") and (value .. " "):find(":%s")
  return is_prose and key .. pix.json.encode(value) or nil
end

---@param text string
---@return table<any, any> front_matter
---@return string body
local function split(text)
  local _, opened = text:find("^%s*%-%-%-[ \t]*\n")
  if not opened then
    agent_limits.refuse_stray(text)
    return {}, text
  end
  local closing, closed = (text .. "\n"):find("\n%-%-%-[ \t]*\n", opened)
  if not closing then
    pix.error("its front matter has no closing ---")
  end
  -- With as many lines as came before, so that an error names the file's line.
  local lines = text:sub(1, opened):gsub("[^\n]", "") .. text:sub(opened + 1, closing)
  local front_matter = pix.yaml.decode((lines:gsub("(\n[Dd]escription:[ \t]+)([^\n]*)", quoted_if_prose)))
  if front_matter ~= pix.null and (type(front_matter) ~= "table" or front_matter[1] ~= nil) then
    pix.error("its front matter is not a list of `key: value` lines")
  end
  return front_matter ~= pix.null and front_matter or {}, text:sub(closed + 1)
end

---@param agent pix.Agent
---@param tool string
---@return boolean
local function may_use(agent, tool)
  local allowed = agent.tools and " " .. table.concat(agent.tools, " ") .. " "
  local is_allowed = not allowed or allowed:find(" " .. tool .. " ") or allowed:find("[*+-]")
  return is_allowed
      and not (" " .. table.concat(agent.exclude_tools or {}, " ") .. " "):find(" " .. tool .. " ")
    or false
end

---@param name string
---@param file string
---@return pix.Agent
local function read(name, file)
  if not name:find("^%w[%w_.-]*$") then
    pix.error("an agent's name has only letters, digits, `_`, `.` and `-`")
  end
  local front_matter, body = split(pix.fs.read_text(file))
  local agent = { name = name, file = file, auto_exit = true, prompt = trimmed(body) }
  for key, value in pairs(front_matter) do
    local field = agent_limits.field_of(key)
    if readers[field] and value ~= pix.null then
      local parsed, expected = readers[field](value)
      if parsed == nil then
        pix.error(("`%s` must be %s, not %s"):format(key, expected, pix.ui.fit(pix.json.encode(value), 60)))
      end
      agent[field] = parsed
    elseif value ~= pix.null then
      agent_limits.add(agent, tostring(key), value)
    end
  end
  if agent.copy == nil and name == "reviewer" then
    agent.copy = not (may_use(agent, "edit") or may_use(agent, "write"))
  end
  agent.model = tostring(agent.model):lower() ~= "inherit" and agent.model or nil
  return agent
end

---@param folder string
---@param entry string
---@return string? name
---@return string? file
local function agent_at(folder, entry)
  local path = folder .. "/" .. entry
  local kind = (pix.fs.stat(path) or {}).type
  if entry:find("^[.#]") or entry:lower() == "readme.md" then
    return nil
  elseif kind == "file" then
    return entry:match("^(.*)%.[Mm][Dd]$"), path
  end
  local is_listed, names = pcall(pix.fs.list, path)
  for _, inner in ipairs(is_listed and names or {}) do
    if inner:lower() == "agent.md" then
      return entry, path .. "/" .. inner
    end
  end
end

--- Adds a folder's agents, in place of earlier ones of the same names.
---@param folder pix.AgentFolder
---@param by_name table<string, pix.Agent>
---@param problems table<string, string>
local function read_folder(folder, by_name, problems)
  local is_listed, entries = pcall(pix.fs.list, folder.path)
  local read_from = {}
  -- Sorted, so `name/AGENT.md` comes before `name.md`.
  for _, entry in ipairs(is_listed and entries or {}) do
    local name, file = agent_at(folder.path, entry)
    if name and file and folder.refusal then
      -- Under another key, since it must not take away the agent that it would replace.
      problems[agents.UNTRUSTED .. name] = ("%s is skipped: %s"):format(file, folder.refusal)
    elseif name and file and read_from[name] then
      problems[name] = ("%s is skipped: %s has the same name"):format(file, read_from[name])
    elseif name and file then
      ---@type boolean, any
      local ok, result = pcall(read, name, file)
      if ok then
        result.source, read_from[name] = folder.source, file
      end
      by_name[name] = ok and result or nil
      problems[name] = not ok and ("%s is skipped: %s"):format(file, result.message or result)
        or problems[name]
    end
  end
end

---@param cwd string? Where the task is given, if not in the current folder.
---@return pix.Agent[] agents By name.
---@return table<string, string> problems Why files were skipped, by their agent's name.
function agents.read_all(cwd)
  local by_name, problems = {}, {}
  for _, folder in ipairs(require("delegate.agent_folders")(cwd)) do
    read_folder(folder, by_name, problems)
  end
  for _, agent in ipairs(require("delegate.built_in_agents")) do
    -- A user's file that is broken may have had stricter limits.
    if not problems[agent.name] then
      by_name[agent.name] = by_name[agent.name] or agent
    end
  end
  local found = {}
  for _, agent in pairs(by_name) do
    found[#found + 1] = agent
  end
  table.sort(found, function(a, b)
    return a.name < b.name
  end)
  return found, problems
end

---@param cwd string?
---@return string[]
function agents.names(cwd)
  local names = {}
  for i, agent in ipairs((agents.read_all(cwd))) do
    names[i] = agent.name
  end
  return names
end

---@param name string
---@param cwd string?
---@return pix.Agent
function agents.get(name, cwd)
  local found, problems = agents.read_all(cwd)
  local names, untrusted = {}, problems[agents.UNTRUSTED .. name]
  for i, agent in ipairs(found) do
    if agent.name == name then
      for key, problem in pairs(problems) do
        if not key:find("^" .. agents.UNTRUSTED) then
          pix.log.warn(problem)
        end
      end
      if untrusted then
        pix.ui.notify(untrusted, "warning")
      end
      return agent
    end
    names[i] = agent.name
  end
  return pix.error({
    kind = "usage",
    message = problems[name] or untrusted or ("there is no agent `%s`"):format(pix.ui.fit(name, 60)),
    hint = pix.ui.suggest(name, names) or ("The agents are: %s."):format(table.concat(names, ", ")),
  })
end

return agents
