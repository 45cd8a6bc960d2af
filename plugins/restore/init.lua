-- Brings back the sessions that a reboot or a dead tmux server closed.

require("restore.remember")

---@class pix.Restored: pix.OpenSession
---@field outcome "restored"|"would_restore"|"forgotten"|"would_forget"|"failed"
---@field reason? string

--- A session that had no message has no file, so only the store knows it.
---@param target string
---@param stored table<string, pix.OpenSession>
---@return string id
local function resolve(target, stored)
  if stored[target] then
    return target
  end
  local is_known, session = pcall(pix.sessions.get, target)
  for id, open in pairs(stored) do
    if is_known and id == session.id or not is_known and (open.short_id == target or open.name == target) then
      return id
    end
  end
  local message = ("`%s` is not among the sessions to restore"):format(pix.ui.fit(target, 80))
  return pix.error({ kind = "target", message = message, hint = "`pix restore --dry-run` lists them." })
end

--- In the order in which they were opened.
---@param targets string[] Only these, unless it is empty.
---@return pix.Restored[]
local function lost_sessions(targets)
  local stored, wanted, lost = pix.store.list(), {}, pix.array()
  for _, target in ipairs(targets) do
    wanted[resolve(target, stored)] = true
  end
  for _, session in ipairs(pix.sessions.list({ live = true })) do
    stored[session.id] = nil
  end
  for id, open in pairs(stored) do
    open.pid = nil
    lost[#lost + 1] = (#targets == 0 or wanted[id]) and open or nil
  end
  table.sort(lost, function(a, b)
    return a.opened_at < b.opened_at
  end)
  return lost
end

---@param lost pix.Restored
local function restore(lost)
  ---@type boolean, any
  local ok, err = pcall(pix.sessions.wake, { id = lost.session }, {
    name = lost.name,
    cwd = lost.cwd,
    args = lost.pi_args,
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
      flags = table.concat(lost.pi_args or {}, " "),
    }
  end
  local columns =
    { "id", "outcome", "name", "window", { key = "folder", shrink = true }, { key = "flags", shrink = true } }
  return rows[1] and pix.ui.table(rows, columns)
    or "No session is waiting to be restored: each runs, or was closed on purpose."
end

pix.command({
  name = "restore",
  description = "Reopen in tmux the sessions that a reboot or a crash closed.",
  params = {
    {
      name = "target",
      type = "session",
      closed = true,
      positional = true,
      many = true,
      help = "Only these sessions",
    },
    { name = "dry_run", type = "boolean", help = "Only list them" },
    { name = "forget", type = "boolean", help = "Leave them closed from now on" },
  },
  run = function(args)
    local sessions, failures = lost_sessions(args.target), {}
    -- One at a time, so that the windows keep their order.
    for i, lost in ipairs(sessions) do
      if args.dry_run then
        lost.outcome = args.forget and "would_forget" or "would_restore"
      elseif args.forget then
        pix.store.delete(lost.session)
        lost.outcome = "forgotten"
      else
        pix.ui.progress("Restoring " .. (lost.name or lost.short_id), i - 1, #sessions)
        restore(lost)
        failures[#failures + 1] = lost.reason and ("%s: %s"):format(lost.name or lost.short_id, lost.reason)
      end
    end
    pix.ui.progress(nil)
    if failures[1] then
      pix.ui.notify(render(sessions))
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
