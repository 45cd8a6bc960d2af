-- Tells a person when a session needs them, or has finished unseen. Off until config.toml says how.

local settings = pix.settings({
  { name = "via", many = true, choices = { "desktop", "tmux" } },
  { name = "command", many = true },
  { name = "on", many = true, choices = { "needs_you", "unseen" }, default = { "needs_you", "unseen" } },
})
if #settings.via == 0 and #settings.command == 0 then
  return
end

--- Long enough for a session to find that someone is looking, or to start its next run.
local PAUSE_SECONDS = 0.5
local PROGRAM_SECONDS = 30

---@param argv string[]
---@param opts? table
local function run(argv, opts)
  opts = opts or {}
  opts.timeout = PROGRAM_SECONDS
  local result = pix.exec(argv, opts)
  if not result.ok then
    pix.error(("%s ended with %d: %s"):format(argv[1], result.code, pix.ui.fit(result.stderr, 200)))
  end
end

---@type table<string, fun(title: string, text: string, session: pix.Session, event: string)>
local ways = {}

function ways.desktop(title, text)
  if pix.fs.exists("/usr/bin/osascript") then
    local script =
      "on run words\ndisplay notification (item 2 of words) with title (item 1 of words)\nend run"
    return run({ "osascript", "-e", script, title, text })
  end
  run({ "notify-send", "--app-name=pix", "--", title, text })
end

function ways.tmux(title, text)
  local literal = ("%s: %s"):format(title, text):gsub("[#%%]", "%0%0")
  for client in pix.tmux.run({ "list-clients", "-F", "#{client_name}" }):gmatch("[^\n]+") do
    pix.tmux.run({ "display-message", "-d", "4000", "-c", client, literal })
  end
end

function ways.command(title, text, session, event)
  local env = { PIX_EVENT = event, PIX_TITLE = title, PIX_TEXT = text, PIX_TARGET = session.id }
  run(settings.command, { env = env, stdin = pix.json.encode(session) })
end

---@param session pix.Session
---@param event string
local function notify(session, event)
  local title = "Pi " .. require("lib.status").label(session)
  local text = event == "unseen" and "finished" or "needs you: " .. pix.ui.fit(session.detail or "", 200)
  local chosen = table.move(settings.via, 1, #settings.via, 1, {})
  chosen[#chosen + 1] = settings.command[1] and "command" or nil
  for _, way in ipairs(chosen) do
    local ok, err = pcall(ways[way], title, text, session, event)
    if not ok then
      pix.ui.notify(("cannot notify by %s: %s"):format(way, err.message), "warning")
    end
  end
end

---@type table<string, boolean>
local wanted = {}
for _, event in ipairs(settings.on) do
  wanted[event] = true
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
  -- A delegate's result goes to its parent.
  local is_reported = event == "unseen" and session.parent and (session.terminal or {}).tmux_marker
  pause = wanted[event]
      and not is_reported
      and pix.task(function()
        pix.sleep(PAUSE_SECONDS)
        pause = nil
        notify(session, event)
      end)
    or nil
end)
