-- Adapts Lua's own library to a world in which calls wait by yielding, and plugins share a process.

---@class pix.Native
---@field PENDING lightuserdata What a waiting pix call yields.
---@field is_host boolean
---@field is_tripped fun(): boolean
---@field write fun(text: string)
---@field exit fun(code: integer)
---@field note_variable fun(name: string)
---@field modules fun(): table<string, any>
---@field find_module fun(name: string): function|false|nil, string
---@field before_opening? fun(path: string) Only in a command from another machine.
local native = ...

local PENDING, is_tripped, write = native.PENDING, native.is_tripped, native.write
local create, resume, yield, close = coroutine.create, coroutine.resume, coroutine.yield, coroutine.close
local pcall, xpcall, stock_require, error = pcall, xpcall, require, error

--- Once the time limit has struck, no catch may swallow its error, or a loop around one would go on.
---@param ok boolean
---@return boolean ok, any ...
local function caught(ok, ...)
  if not ok and is_tripped() then
    error((...), 0)
  end
  return ok, ...
end

rawset(_G, "pcall", function(...)
  return caught(pcall(...))
end)

rawset(_G, "xpcall", function(fn, handler, ...)
  -- The time limit cannot reach a handler that it has set off.
  local function guarded(err)
    return is_tripped() and err or handler(err)
  end
  return caught(xpcall(fn, guarded, ...))
end)

rawset(coroutine, "close", function(co)
  return caught(close(co))
end)

--- A pix call inside a plugin's own coroutine yields to that coroutine's resumer, who must pass it on.
---@param co thread
---@param ok boolean
---@return boolean ok, any ...
local function relay(co, ok, ...)
  if ok and ... == PENDING then
    return relay(co, resume(co, yield(PENDING)))
  end
  return caught(ok, ...)
end

---@param ok boolean
---@return any ...
local function unwrap(ok, ...)
  if not ok then
    error((...), 0)
  end
  return ...
end

rawset(coroutine, "resume", function(co, ...)
  return relay(co, resume(co, ...))
end)

rawset(coroutine, "wrap", function(fn)
  local co = create(fn)
  return function(...)
    return unwrap(relay(co, resume(co, ...)))
  end
end)

-- By default they include the current folder, which may be anyone's.
for _, name in ipairs({ "path", "cpath" }) do
  rawset(package, name, ((";" .. package[name]):gsub(";[^/;][^;]*", ""):sub(2)))
end

-- Each plugin has modules of its own, which are watched and reloaded with it.
rawset(_G, "require", function(name)
  local modules = native.modules()
  if modules[name] == nil then
    local chunk, problem = native.find_module(name)
    if chunk == false then
      error(problem, 0)
    elseif chunk then
      local module = chunk(name)
      modules[name] = module == nil or module
    elseif package.loaded[name] or package.preload[name] or package.searchpath(name, package.path) then
      modules[name] = stock_require(name)
    else
      error(("module '%s' not found; tried %s"):format(name, problem), 2)
    end
  end
  return modules[name]
end)

-- C's stdout neither keeps its place among pix's output nor notices a closed pipe.
local stdout, stock_write = io.stdout, io.write
stdout:setvbuf("no")

rawset(_G, "print", function(...)
  local texts = table.pack(...)
  for i = 1, texts.n do
    texts[i] = tostring(texts[i])
  end
  write(table.concat(texts, "\t") .. "\n")
end)

rawset(io, "write", function(...)
  if io.output() ~= stdout then
    return stock_write(...)
  end
  local texts = table.pack(...)
  for i = 1, texts.n do
    if type(texts[i]) ~= "string" and type(texts[i]) ~= "number" then
      error(("bad argument #%d to 'write' (string expected, got %s)"):format(i, type(texts[i])), 2)
    end
  end
  write(table.concat(texts))
  return stdout
end)

local getenv = os.getenv

rawset(os, "getenv", function(name)
  if type(name) ~= "string" and type(name) ~= "number" then
    error(("bad argument #1 to 'getenv' (string expected, got %s)"):format(type(name)), 2)
  end
  native.note_variable(tostring(name))
  return getenv(tostring(name))
end)

rawset(os, "exit", function(code)
  native.exit(code == false and 1 or math.tointeger(code) or 0)
  error("os.exit cannot end pix from here; return, or raise an error", 2)
end)

if native.is_host then
  -- The stock one would hold up every other plugin.
  rawset(os, "execute", function(command)
    local code = pix.exec({ "sh", "-c", command or "true" }).code
    return code == 0 or nil, "exit", code
  end)
end

-- The other machine sends its standard input only once something here is about to read it.
if native.before_opening then
  local stdin, input, files = io.stdin, io.input, getmetatable(io.stdin).__index

  ---@param library table
  ---@param name string
  ---@param reads fun(...): string|boolean|nil The path that a call reads, or whether it reads stdin.
  local function announce(library, name, reads)
    local stock = library[name]
    library[name] = function(...)
      local source = reads(...)
      if source == true or type(source) == "string" then
        native.before_opening(source == true and "/dev/stdin" or source --[[@as string]])
      end
      return stock(...)
    end
  end

  for _, name in ipairs({ "read", "lines" }) do
    announce(files, name, function(file)
      return file == stdin
    end)
    announce(io, name, function(path)
      return name == "lines" and path or input() == stdin
    end)
  end
  for _, name in ipairs({ "open", "input" }) do
    announce(io, name, function(path)
      return path
    end)
  end
  for _, name in ipairs({ "dofile", "loadfile" }) do
    announce(_G, name, function(path)
      return path or true
    end)
  end
  -- These programs inherit it.
  announce(io, "popen", function(_, mode)
    return mode ~= "w"
  end)
  announce(os, "execute", function()
    return true
  end)
end

-- The metatable of the errors that pix raises.
return {
  __name = "pix.Error",
  __tostring = function(err)
    return (err.location and err.location .. ": " or "") .. tostring(err.message)
  end,
  __concat = function(left, right)
    return tostring(left) .. tostring(right)
  end,
}
