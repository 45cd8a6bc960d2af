-- Adapts Lua's own library to a world in which calls wait by yielding.

---@type lightuserdata, fun(text: string)
local PENDING, write = ...

local create, resume, yield = coroutine.create, coroutine.resume, coroutine.yield

--- A pix call inside a plugin's own coroutine yields to that coroutine's resumer, who must pass it on.
---@param co thread
---@param ok boolean
---@return boolean ok, any ...
local function relay(co, ok, ...)
  if ok and ... == PENDING then
    return relay(co, resume(co, yield(PENDING)))
  end
  return ok, ...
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

-- C's stdout neither keeps its place among pix's output nor notices a closed pipe.
io.stdout:setvbuf("no")
rawset(_G, "print", function(...)
  local texts = table.pack(...)
  for i = 1, texts.n do
    texts[i] = tostring(texts[i])
  end
  write(table.concat(texts, "\t") .. "\n")
end)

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
