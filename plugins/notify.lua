-- Tells a person when a session needs them, has finished unseen, or has failed. Off until config.toml says how.

local settings = pix.settings({
  { name = "via", many = true, choices = { "desktop", "terminal", "tmux", "webhook" } },
  { name = "terminal_code", choices = { "osc777", "osc9" } },
  { name = "command", many = true },
  { name = "webhook" },
  { name = "webhook_format", choices = { "text", "json" }, default = "text" },
  { name = "webhook_details", type = "boolean", default = false },
  {
    name = "on",
    many = true,
    choices = { "needs_you", "failed", "unseen" },
    default = { "needs_you", "unseen" },
  },
})
---@type string[]
local chosen = {}
for _, way in ipairs(settings.via) do
  if way == "webhook" and not settings.webhook then
    pix.error('`via` has webhook, so [plugins.notify] needs `webhook = "https://…"` too')
  end
  chosen[#chosen + 1] = way ~= "webhook" and way or nil
end
chosen[#chosen + 1] = settings.command[1] and "command" or nil
chosen[#chosen + 1] = settings.webhook and "webhook" or nil
if #chosen == 0 then
  return
end

--- Long enough for a session to find that someone is looking, or to start its next run.
local PAUSE_SECONDS = 0.5
local WORDS = { unseen = "finished", needs_you = "needs you", failed = "failed" }
local run = require("lib.program")

---@type table<string, fun(title: string, text: string, session: { id: string }, event: string)>
local ways = {}

function ways.desktop(title, text)
  if pix.fs.exists("/usr/bin/osascript") then
    local script = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
    run({ "osascript", "-e", script, title, text })
  else
    run({ "notify-send", "--app-name=pix", "--", title, text })
  end
end

local function alert(title, text)
  pix.ui.alert(title, text, { code = settings.terminal_code })
end

pix.handle("notify.alert", function(request)
  alert(request.title, request.text)
end)

--- The runner has no terminal. So it asks the delegate's host, or else its parent's.
function ways.terminal(title, text, session)
  if pix.sessions.current() then
    return alert(title, text)
  end
  for _, id in ipairs({
    session.id,
    (session --[[@as pix.Session]]).parent,
  }) do
    if
      pcall(pix.request, { id = id }, { type = "notify.alert", title = title, text = text }, { timeout = 5 })
    then
      return
    end
  end
end

function ways.tmux(title, text)
  local literal = ("%s: %s"):format(title, text):gsub("[#%%]", "%0%0")
  for client, pane in
    pix.tmux.run({ "list-clients", "-F", "#{client_name} #{pane_id}" }):gmatch("(%S+) (%S+)")
  do
    -- tmux 3.1 lacks -d. In 3.2, -c is broken, and the client is found by its pane.
    local _ = pcall(pix.tmux.run, { "display-message", "-d", "4000", "-c", client, literal })
      or pcall(pix.tmux.run, { "display-message", "-c", client, literal })
      or pix.tmux.run({ "display-message", "-d", "4000", "-t", pane, literal })
  end
end

function ways.command(title, text, session, event)
  local env = { PIX_EVENT = event, PIX_TITLE = title, PIX_TEXT = text, PIX_TARGET = session.id }
  run(settings.command, { env = env, stdin = pix.json.encode(session) })
end

--- What leaves the machine, unless `webhook_details` is set. A session's title is its first prompt.
---@param subject { id: string, harness?: pix.Harness, name?: string, short_id?: string, jobs?: integer }
---@return string
local function bare_title(subject)
  local kind = subject.harness and require("lib.status").harness({ harness = subject.harness })
    or (subject.jobs and "Backlog" or "Workflow")
  return kind .. " " .. pix.ui.fit(subject.name or subject.short_id or subject.id, 80)
end

function ways.webhook(title, text, session, event)
  if not settings.webhook_details then
    title, text = bare_title(session), WORDS[event]
  end
  local line = ("%s: %s"):format(title, text)
  local request = { body = line, headers = { ["content-type"] = "text/plain; charset=utf-8" } }
  if settings.webhook_format == "json" then
    -- Slack and Mattermost show `text`, and Discord `content`.
    request = { json = { text = line, content = line, title = title, event = event, session = session.id } }
  end
  local response = pix.http.post(settings.webhook, request)
  if not response.ok then
    pix.error(("the server answered %d: %s"):format(response.status, pix.ui.fit(response.body, 200)))
  end
end

---@type table<string, boolean>
local wanted = {}
for _, event in ipairs(settings.on) do
  wanted[event] = true
end
wanted.failed = wanted.failed or wanted.needs_you

---@param title string
---@param event "unseen"|"needs_you"|"failed"
---@param detail string?
---@param subject { id: string } The session, or else the delegation or the workflow.
local function notify(title, event, detail, subject)
  local text = WORDS[event] .. (event ~= "unseen" and ": " .. pix.ui.fit(detail or "", 200) or "")
  for _, way in ipairs(wanted[event] and chosen or {}) do
    local ok, err = pcall(ways[way], title, text, subject, event)
    if not ok then
      pix.ui.notify(("cannot notify by %s: %s"):format(way, err.message), "warning")
    end
  end
end

---@param session { harness: pix.Harness, name?: string, title?: string, short_id: string }
---@return string
local function title_of(session)
  return require("lib.status").harness(session) .. " " .. require("lib.status").label(session)
end

-- A delegate's run is not the end of its work, which its check may still fail. So its phase decides.
pix.on("delegation", function(changed)
  local delegation = changed --[[@as pix.Delegation]]
  local phase = delegation.phase
  local has_finished = (phase == "ready" or phase == "done")
      and (changed.previous == "working" or changed.previous == "checking")
    or ((phase == "landed" or phase == "in_review") and changed.previous == "landing")
  local has_failed = phase == "failed" or (phase == "stopped" and delegation.past_deadline)
  -- A backlog tells of all its tasks at once, when it can go no further.
  if
    delegation.agent == ""
    or delegation.backlog
    or not (has_finished or has_failed or phase == "needs_you")
  then
    return
  end
  pix.sleep(PAUSE_SECONDS)
  local session = require("lib.running_session")(delegation.session)
  local title, subject = title_of(delegation), session or delegation
  if has_failed then
    notify(title, "failed", require("lib.delegations").failure(delegation), subject)
  elseif (pix.delegations.get(delegation) or {}).phase ~= phase then
    return
  elseif phase == "needs_you" then
    notify(title, "needs_you", delegation.problem, subject)
  elseif not delegation.parent and (not session or session.unseen) then
    -- With a parent, the result goes there.
    notify(title, "unseen", nil, subject)
  end
end)

pix.on("workflow", function(changed)
  local workflow = changed --[[@as pix.Workflow]]
  local title = (workflow.jobs and "Backlog " or "Workflow ") .. workflow.name
  if workflow.jobs and workflow.state == "done" then
    notify(title, "unseen", nil, workflow)
  elseif workflow.jobs and workflow.state == "failed" then
    notify(title, "needs_you", workflow.error, workflow)
  elseif workflow.state == "failed" or workflow.state == "interrupted" then
    notify(title, "failed", workflow.error or "its process was ended", workflow)
  end
end)

--- Whether the delegation's phase tells of this.
---@param session pix.Session
---@return boolean
local function is_delegates_work(session)
  local ok, delegation = pcall(pix.delegations.of_session, session.id)
  return ok
    and delegation ~= nil
    and delegation.agent ~= ""
    and (session.settled or delegation.backlog or not delegation.ended_at)
end

---@type pix.Task?
local pause
---@type string?
local last_news

pix.on("status", function(changed)
  local session = changed --[[@as pix.Session]]
  local event = require("lib.status").word(session)
  local news = event .. (session.detail or "")
  if news == last_news then
    return
  end
  last_news = news
  if pause then
    pause:cancel()
  end
  pause = nil
  if wanted[event] and not is_delegates_work(session) then
    pause = pix.task(function()
      pix.sleep(PAUSE_SECONDS)
      pause = nil
      notify(title_of(session), event --[[@as "unseen"|"needs_you"]], session.detail, session)
    end)
  end
end)
