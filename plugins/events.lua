-- Streams what happens to sessions.

local params = require("lib.params")

---@param event pix.Change
---@return string
local function line(event)
  local status, session = require("lib.status"), event.session
  return pix.ui.style(
    ("%s %-6s %s %-9s %s%s"):format(
      os.date("%H:%M:%S"),
      event.type,
      session.short_id,
      status.word(session),
      status.label(session),
      session.detail and ": " .. pix.ui.fit(session.detail, 100) or ""
    )
  )
end

pix.command({
  name = "events",
  group = "See",
  description = "Print the starts, changes and ends of all sessions as they happen. With --json, one event per line.",
  params = {
    params.target({ closed = true, help = "Only this session", required = false }),
  },
  run = function(args, ctx)
    if ctx.via ~= "cli" then
      pix.error({ kind = "usage", message = "events never ends, so it runs only in a shell" })
    end
    ---@type table<string, string>
    local shown = {}
    for event in pix.sessions.events(args.target) do
      local text, id = ctx.json and pix.json.encode(event) or line(event), event.session.id
      -- A change in cost alone would read as the same line again.
      local gist = ctx.json and text or text:gsub("^%S+ %a+ +", "")
      if shown[id] ~= gist then
        print(text)
      end
      shown[id] = event.type ~= "end" and gist or nil
    end
  end,
})
