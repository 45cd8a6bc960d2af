-- Stands in for Pi and for the world outside during a plugin's test, and records what the plugin did to them.

---@type pix.TestNative
local native = ...

local BUILT_IN_TOOLS = { "read", "bash", "edit", "write", "grep", "find", "ls" }

---@class pix.FakePi
---@field seen table What the test reads through `t`.
---@field answers { value: any }[] For the next dialogs.
---@field replies string[] For the next waits and side calls.
---@field responses table[] For the next HTTP requests.
local pi = {
  seen = {
    notices = pix.array(),
    dialogs = pix.array(),
    sent = pix.array(),
    asked = pix.array(),
    requests = pix.array(),
    moves = pix.array(),
    widgets = {},
    state = {},
    editor = "",
    tools = pix.array({ "read", "bash", "edit", "write" }),
  },
  answers = {},
  replies = {},
  responses = {},
}
local seen = pi.seen

---@param line { text: string }[]
---@return string
local function plain(line)
  local texts = {}
  for i, span in ipairs(line) do
    texts[i] = span.text
  end
  return table.concat(texts)
end

---@type table<string, fun(request: table): any>
local actions = {
  tools = function()
    return { seen.tools, BUILT_IN_TOOLS }
  end,
  set_tools = function(request)
    seen.tools = request.names
  end,
  set_name = function(request)
    native.change_session({ name = request.name })
  end,
  set_model = function(request)
    native.change_session({ model = request.model })
  end,
  set_thinking = function(request)
    native.change_session({ thinking = request.level })
    return request.level
  end,
  alert = function()
    return true
  end,
  editor_text = function()
    return seen.editor
  end,
  set_editor_text = function(request)
    seen.editor = request.text
  end,
  get_state = function(request)
    return seen.state[request.key]
  end,
  set_state = function(request)
    seen.state[request.key] = request.value
  end,
  -- In a session the move follows the end of the call, which for a test is the end of the test.
  check_move = function(request)
    local move = { kind = request.kind, entry = request.entry }
    for name, value in pairs(request.options) do
      move[name] = value
    end
    table.insert(seen.moves, move)
  end,
}

---@type table<string, fun(params: table): any>
local methods = {}

function methods.session(request)
  return actions[request.action] and actions[request.action](request)
end

function methods.notify(notice)
  table.insert(seen.notices, notice.text)
end

function methods.screen(screen)
  seen.status, seen.widgets = screen.footer[1] and plain(screen.footer[1]), {}
  for name, widget in pairs(screen.widgets) do
    local lines = {}
    for i, line in ipairs(widget.lines) do
      lines[i] = plain(line)
    end
    seen.widgets[name:match("/(.*)")] = lines
  end
end

function methods.dialog(dialog)
  table.insert(seen.dialogs, dialog)
  local answer = table.remove(pi.answers, 1)
    or pix.error(('the plugin asks "%s", and t.answer has given no answer for it'):format(dialog.title))
  if dialog.kind == "confirm" then
    return answer.value == true
  elseif dialog.kind == "input" or answer.value == nil then
    return answer.value
  end
  for position, item in ipairs(dialog.items) do
    if answer.value == item or answer.value == position then
      return position - 1
    end
  end
  pix.error(('"%s" does not offer %s'):format(dialog.title, answer.value))
end

---@param method string
---@param params table
---@return any
function pi.serve(method, params)
  return methods[method] and methods[method](params)
end

---@return string
local function next_reply()
  return table.remove(pi.replies, 1)
    or pix.error("the plugin waits for an answer, and t.reply has given none")
end

rawset(pix, "send", function(target, text, opts)
  if type(text) ~= "string" then
    error("pix.send: bad argument `text`: expected a string, got " .. type(text), 2)
  end
  opts = opts or {}
  table.insert(
    seen.sent,
    { target = type(target) == "table" and target.id or target, text = text, opts = opts }
  )
  local answer = opts.wait and next_reply() or nil
  return {
    id = pix.uuid(),
    mode = opts.mode or "steer",
    state = answer and "answered" or "queued",
    answer = answer,
  }
end)

rawset(pix.replay, "ask", function(_, prompt)
  table.insert(seen.asked, prompt)
  local tokens = { input = 0, output = 0, cache_read = 0, cache_write = 0 }
  return {
    text = next_reply(),
    replayed = true,
    tokens = tokens,
    cost = 0,
    model = "test/model",
    stop_reason = "stop",
  }
end)

for name, usual_method in pairs({ get = "GET", post = "POST", request = false }) do
  rawset(pix.http, name, function(url, opts)
    local request = { url = url }
    for key, value in pairs(opts or {}) do
      request[key] = value
    end
    request.method = request.method or usual_method or (request.body or request.json) and "POST" or "GET"
    table.insert(seen.requests, request)
    local response = table.remove(pi.responses, 1) or {}
    local status = response.status or 200
    return {
      ok = status // 100 == 2,
      status = status,
      headers = response.headers or {},
      body = response.body or "",
    }
  end)
end

for area, names in pairs({
  sessions = { "spawn", "wake", "become" },
  window = { "open" },
  remote = { "call", "stream" },
  rpc = { "prompt" },
  workflows = { "resume" },
  models = { "list", "check" },
}) do
  for _, name in ipairs(names) do
    rawset(pix[area], name, function()
      pix.error(
        ("pix.%s.%s would start a real program. Assign your own function to it in the test."):format(
          area,
          name
        )
      )
    end)
  end
end

return pi
