-- A parent's host follows its running delegates, and reports whatever their own hosts could not.

local records = require("delegate.records")

local RETRY_SECONDS = 5

---@type table<string, boolean>
local followed = {}

local function show_count()
  local count = 0
  for _, is_running in pairs(followed) do
    count = count + (is_running and 1 or 0)
  end
  pix.ui.status(count > 0 and ("%d delegate%s running"):format(count, count == 1 and "" or "s") or nil)
end

---@param id string
local function follow(id)
  local progress = require("delegate.progress")
  local record = progress.await(id)
  followed[id] = false
  show_count()
  progress.tell_parent(record)
end

---@param _ table
---@param ctx pix.Context
local function follow_new(_, ctx)
  for _, record in ipairs(records.of(ctx.session.id)) do
    if followed[record.id] == nil and record.told ~= "result" then
      followed[record.id] = records.is_running(record)
      pix.task(function()
        local ok, err = pcall(follow, record.id)
        while not ok do
          pix.log.warn("cannot follow", record.name, err)
          pix.sleep(RETRY_SECONDS)
          ok, err = pcall(follow, record.id)
        end
      end)
    end
  end
  show_count()
end

pix.on("session_start", follow_new)
pix.handle("follow_delegates", follow_new)
