-- The limits in an agent's file, often written for another program. Each is understood, or the file is refused.

local is_one_slip_from = require("lib.is_one_slip_from")

local agent_limits = {}

---@param text string
---@return table<string, true>
local function set_of(text)
  local set = {}
  for word in text:gmatch("%S+") do
    set[word] = true
  end
  return set
end

local ALLOWING_KEYS = set_of("tools allowed_tools")
local DENYING_KEYS =
  set_of("exclude_tools excluded_tools disallowed_tools denied_tools deny_tools disabled_tools")
local MODE_KEYS = set_of("permission_mode sandbox_mode mode read_only readonly")
local READ_ONLY_MODES = set_of("plan readonly true yes on")
local OPEN_MODES = set_of(
  "default manual auto acceptedits bypasspermissions dangerfullaccess subagent primary all false no off"
)
--- Any other key with one of these in it is taken for a limit.
local LIMIT_WORDS =
  set_of([[tool allow deny denied exclud forbid block restrict limit permi sandbox approv hook isolat
  budget max timeout deadline guard only bash shell edit writ disab access capabilit]])

local KNOWN_TOOLS = set_of("read bash edit write grep find ls send_to_session list_sessions search_sessions")
local CLAUDE_TOOLS = { Glob = "find", MultiEdit = "edit", NotebookEdit = "edit" }
--- What people may mean by a tool that they forbid. To allow one, only its very name will do.
local DENIED_AS_WELL = {
  bash = set_of("shell sh zsh terminal exec execute exec_command run_command run_shell_command"),
  edit = set_of("edit_file apply_patch patch replace multiedit"),
  write = set_of("write_file create_file apply_patch patch"),
  read = set_of("read_file"),
  ["*"] = set_of("all everything"),
}
local SEPARATORS = [[[,;|&'"`\s‘’“”„«»，；、]+]]

--- `excludeTools`, `exclude-tools` and `Exclude tools` are one key.
---@param key any
---@return string
function agent_limits.field_of(key)
  return (tostring(key):gsub("(%l)(%u)", "%1_%2"):gsub("[-%s]+", "_"):lower())
end

---@param key string
---@param typed string
---@return string
local function tool_named(key, typed)
  local sign, name = typed:gsub("^mcp__plugin_pix_pix__", ""):match("^([+-]?)([%w_*][%w_*.:-]*)$")
  if not name then
    local text = "`%s` has `%s`, and pix can only allow or forbid a whole tool, by its name"
    pix.error(text:format(key, pix.ui.fit(typed, 60)))
  end
  local plain = CLAUDE_TOOLS[name] or name:lower()
  for known in pairs(KNOWN_TOOLS[plain] and {} or KNOWN_TOOLS) do
    if #known > 2 and not name:find("*", 1, true) and is_one_slip_from(plain, known) then
      pix.error(("`%s` has `%s`, which looks like a misspelt `%s`"):format(key, name, known))
    end
  end
  return sign .. (KNOWN_TOOLS[plain] and plain or name)
end

---@param key string
---@param value any
---@return string[]
local function tools_in(key, value)
  local names = pix.array()
  for index, item in pairs(type(value) == "table" and value or { value }) do
    if type(index) ~= "number" or type(item) ~= "string" then
      pix.error(("`%s` must be a list of names, or names with commas"):format(key))
    end
    for typed in pix.regex.replace(item, SEPARATORS, " "):gmatch("%S+") do
      names[#names + 1] = tool_named(key, typed)
    end
  end
  return names
end

---@param agent pix.Agent
---@param names string[]
local function deny(agent, names)
  local denied = agent.exclude_tools or pix.array()
  local function add(name)
    denied[#denied + 1] = not set_of(table.concat(denied, " "))[name] and name or nil
  end
  for _, typed in ipairs(names) do
    local name = typed:gsub("^[+-]", "")
    add(name)
    for tool, other_names in pairs(DENIED_AS_WELL) do
      if other_names[name:lower()] then
        add(tool)
      end
    end
  end
  agent.exclude_tools = denied
end

---@param key string
---@param value any
local function refuse_if_limit(key, value)
  local field = agent_limits.field_of(key)
  local is_limit = is_one_slip_from(field, "tools") or is_one_slip_from(field, "model")
  for word in pairs(LIMIT_WORDS) do
    is_limit = is_limit or field:find(word, 1, true) ~= nil
  end
  if is_limit then
    local text =
      "`%s` may be a limit, and pix cannot apply it. Use `tools`, `exclude-tools` or `model`, or remove it"
    pix.error(text:format(pix.ui.fit(key, 60)))
  end
  for inner, below in pairs(type(value) == "table" and value or {}) do
    refuse_if_limit(tostring(inner), below)
  end
end

--- Applies a key of the front matter that is none of an agent's other fields.
---@param agent pix.Agent
---@param key string
---@param value any
function agent_limits.add(agent, key, value)
  local field, mode = agent_limits.field_of(key), tostring(value):lower():gsub("%W", "")
  if ALLOWING_KEYS[field] and agent.tools then
    pix.error("it has two lists of allowed tools")
  elseif ALLOWING_KEYS[field] then
    agent.tools = tools_in(key, value)
  elseif DENYING_KEYS[field] then
    deny(agent, tools_in(key, value))
  elseif MODE_KEYS[field] and READ_ONLY_MODES[mode] then
    deny(agent, { "bash", "edit", "write" })
  elseif not (MODE_KEYS[field] and OPEN_MODES[mode]) then
    refuse_if_limit(key, value)
  end
end

--- For a file in which pix has found no front matter. Its author may have meant some.
---@param text string
function agent_limits.refuse_stray(text)
  local has_fence = pix.regex.match(text, [[(?m)^\s*([-+=]{2,}|[-–—]*[–—][-–—]*)\w*\s*$]]) ~= nil
  local head = has_fence and text or text:match("^%s*(.-)\n%s*\n") or text
  for key in ("\n" .. head):gmatch("\n[ \t]*([%w_-]+)[ \t]*[:=]") do
    local field = agent_limits.field_of(key)
    if ALLOWING_KEYS[field] or DENYING_KEYS[field] or (MODE_KEYS[field] and field ~= "mode") then
      pix.error(
        ("`%s` is outside the front matter, which must come first, between two lines of ---"):format(key)
      )
    end
  end
end

return agent_limits
