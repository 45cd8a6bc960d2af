-- Brings back the sessions that a reboot or a dead tmux server closed.

require("restore.remember")

---@class pix.Restored: pix.OpenSession
---@field outcome "restored"|"would_restore"|"forgotten"|"would_forget"|"failed"
---@field reason? string

--- In the order in which they were opened.
---@param names string[] Only these, unless it is empty.
---@return pix.Restored[]
local function lost_sessions(names)
  local running, lost = {}, pix.array()
  for _, session in ipairs(pix.sessions.list({ live = true })) do
    running[session.id] = true
  end
  local matched = {}
  for id, open in pairs(pix.store.list()) do
    local is_wanted = #names == 0
    for _, name in ipairs(names) do
      if name == id or name == open.short_id or name == open.name then
        is_wanted, matched[name] = true, true
      end
    end
    open.pid = nil
    lost[#lost + 1] = is_wanted and not running[id] and open or nil
  end
  for _, name in ipairs(names) do
    if not matched[name] then
      local message = ("`%s` is not among the sessions to restore"):format(pix.ui.fit(name, 80))
      pix.error({ kind = "target", message = message, hint = "`pix restore --dry-run` lists them." })
    end
  end
  table.sort(lost, function(a, b)
    return a.opened_at < b.opened_at
  end)
  return lost
end

---@param lost pix.Restored
local function restore(lost)
  ---@type boolean, any
  local ok, err = pcall(pix.sessions.wake, { id = lost.id }, {
    name = lost.name,
    cwd = lost.cwd,
    args = lost.flags,
    window = lost.window,
    tmux_session = lost.tmux_session,
  })
  lost.outcome, lost.reason = ok and "restored" or "failed", not ok and err.message or nil
end

---@param sessions pix.Restored[]
---@return string
local function render(sessions)
  local rows = {}
  for i, lost in ipairs(sessions) do
    rows[i] = {
      id = lost.short_id,
      outcome = lost.outcome:gsub("_", " "),
      name = lost.name,
      window = lost.tmux_session and ("%s:%s"):format(lost.tmux_session, lost.window or lost.name or ""),
      folder = lost.cwd,
      flags = table.concat(lost.flags or {}, " "),
    }
  end
  local columns =
    { "id", "outcome", "name", "window", { key = "folder", shrink = true }, { key = "flags", shrink = true } }
  return rows[1] and pix.ui.table(rows, columns) or "No session is waiting to be restored."
end

pix.command({
  name = "restore",
  description = "Reopen in tmux the sessions that a reboot or a crash closed.",
  params = {
    { name = "sessions", positional = true, many = true, help = "Only these, by name or id" },
    { name = "dry_run", type = "boolean", help = "Only list them" },
    { name = "forget", type = "boolean", help = "Leave them closed from now on" },
  },
  run = function(args)
    local sessions, failures = lost_sessions(args.sessions), {}
    -- One at a time, so that the windows keep their order.
    for i, lost in ipairs(sessions) do
      if args.dry_run then
        lost.outcome = args.forget and "would_forget" or "would_restore"
      elseif args.forget then
        pix.store.delete(lost.id)
        lost.outcome = "forgotten"
      else
        pix.ui.progress("Restoring " .. (lost.name or lost.short_id), i - 1, #sessions)
        restore(lost)
        failures[#failures + 1] = lost.reason and ("%s: %s"):format(lost.short_id, lost.reason)
      end
    end
    pix.ui.progress(nil)
    if failures[1] then
      pix.error({
        message = ("%d of %d came back\n%s"):format(
          #sessions - #failures,
          #sessions,
          table.concat(failures, "\n")
        ),
        hint = "Run it again once that is mended. `pix restore --forget ID` gives one up.",
        data = sessions,
      })
    end
    return sessions
  end,
  render = render,
})
