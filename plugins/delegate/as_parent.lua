-- A parent's host follows its running delegates, and reports whatever their own hosts could not.

local records = require("delegate.records")

local RETRY_SECONDS = 5

--- What each that still runs is called.
---@type table<string, string|false>
local followed = {}

local function show_count()
  local work = pix.array()
  for id, name in pairs(followed) do
    work[#work + 1] = name and { kind = "delegation", id = id, text = name } or nil
  end
  pix.publish("work", work)
  pix.ui.status(#work > 0 and ("%d delegate%s running"):format(#work, #work == 1 and "" or "s") or nil)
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
      followed[record.id] = records.is_running(record) and record.name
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
pix.handle("delegate.follow", follow_new)
