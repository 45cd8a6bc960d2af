-- A parent's host counts its running delegates, and makes sure that a result which a tool returned has arrived.
-- After /new, /fork or /clone it also shows the person what becomes of the delegates of the session that they left.

local records = require("delegate.records")

local RETRY_SECONDS = 5

--- By a delegation's id: its name while it runs, and false once it has ended.
---@type table<string, string|false>
local followed = {}

local function show_count()
  local work = pix.array()
  for id, name in pairs(followed) do
    if name then
      table.insert(work, { kind = "delegation", id = id, text = name })
    end
  end
  pix.publish("work", work)
  pix.ui.status(#work > 0 and require("lib.count")(#work, "delegate") .. " running" or nil)
end

---@param id string
---@param session pix.Session
local function follow(id, session)
  local news = require("delegate.news")
  pix.delegations.wait({ id = id }, { goal = "result", outwait_budget = true })
  followed[id] = false
  show_count()
  -- A tool that waits for it holds the lock until it has marked the news as returned.
  local record = news.with_lock(id, function()
    return records.get(id)
  end)
  if record and record.details.returned then
    news.confirm_returned(record, pix.sessions.wait(session))
  end
end

---@param session pix.Session
local function follow_new(session)
  for _, record in ipairs(records.list({ session = session.id })) do
    if record.parent == session.id and followed[record.id] == nil and record.details.told ~= "result" then
      followed[record.id] = record.state == "running" and record.name
      pix.task(function()
        local ok, err = pcall(follow, record.id, session)
        while not ok do
          pix.log.warn("cannot follow", record.name, err)
          pix.sleep(RETRY_SECONDS)
          ok, err = pcall(follow, record.id, session)
        end
      end)
    end
  end
  show_count()
end

pix.on("session_start", function(event, ctx)
  local session = ctx.session --[[@as pix.Session]]
  follow_new(session)
  if event.previous_session or event.reason == "reload" then
    require("delegate.left_behind")(session, event.previous_session)
  end
end)

pix.handle("delegate.follow", function(_, ctx)
  follow_new(ctx.session --[[@as pix.Session]])
end)
