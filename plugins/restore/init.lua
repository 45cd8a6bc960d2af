-- Brings back the sessions that a reboot or a crash closed.

local params = require("lib.params")
require("restore.remember")

---@class pix.Restored: pix.OpenSession, pix.Outcome
---@field outcome "restored"|"would_restore"|"forgotten"|"would_forget"|"failed"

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
    local is_named = open.short_id == target or open.name == target
    if (is_known and id == session.id) or (is_named and not is_known) then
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
    open.pid, open.ok = nil, true
    lost[#lost + 1] = (#targets == 0 or wanted[id]) and open or nil
  end
  table.sort(lost, function(a, b)
    return a.opened_at < b.opened_at
  end)
  return lost
end

--- The layer that it was in, if that can be reached from here.
---@param lost pix.Restored
---@return string?
local function former_layer(lost)
  local layer = lost.layer or lost.tmux_session and "tmux"
  if layer == "tmux" then
    return pcall(pix.tmux.run, { "-V" }) and layer or nil
  elseif layer == "none" or layer == (pix.window.here() or {}).layer then
    return layer
  end
  return nil
end

---@param lost pix.Restored
---@param wanted_layer string?
local function restore(lost, wanted_layer)
  local layer = wanted_layer or former_layer(lost)
  local session = require("lib.outcomes").attempt(lost, pix.sessions.wake, { id = lost.session }, {
    harness = lost.harness,
    name = lost.name,
    cwd = lost.cwd,
    args = lost.pi_args,
    window = lost.window,
    layer = layer,
    tmux_session = layer == "tmux" and lost.tmux_session or nil,
    position = lost.position,
  })
  local now_in = lost.ok and session.terminal and session.terminal.layer
  if now_in then
    lost.layer, lost.tmux_session = now_in, now_in == "tmux" and lost.tmux_session or nil
  end
  lost.outcome = lost.ok and "restored" or "failed"
end

---@param sessions pix.Restored[]
---@return string
local function render(sessions)
  local rows = {}
  for i, lost in ipairs(sessions) do
    local was = lost.unseen and "unseen" or nil
    rows[i] = {
      id = lost.short_id,
      outcome = lost.outcome:gsub("_", " "),
      name = lost.name,
      window = lost.tmux_session and ("%s:%s"):format(lost.tmux_session, lost.window or lost.name or "")
        or lost.layer,
      was = lost.cut_off and "in a run" or was,
      folder = lost.cwd,
      flags = table.concat(lost.pi_args or {}, " "),
    }
  end
  local columns = {
    "id",
    "outcome",
    "name",
    "window",
    "was",
    { key = "folder", shrink = true },
    { key = "flags", shrink = true },
  }
  return rows[1] and pix.ui.table(rows, columns)
    or "No session is waiting to be restored: each runs, or was closed on purpose."
end

pix.command({
  name = "restore",
  group = "Control",
  description = "Reopen the sessions that a reboot or a crash closed, and go on with queued work.\n"
    .. "It opens each in its old window. `attach` and `resume` open one closed session in this terminal.",
  params = {
    params.target({ closed = true, many = true, help = "Only these sessions", required = false }),
    { name = "dry_run", type = "boolean", help = "Only list them" },
    { name = "forget", type = "boolean", help = "Leave them closed from now on" },
    { name = "here", type = "boolean", help = "Open the one session in this terminal" },
    params.window(),
  },
  run = function(args)
    local sessions, failures = lost_sessions(args.target), {}
    if args.here and #sessions > 1 then
      pix.error({
        kind = "usage",
        message = "--here takes one session",
        hint = "`pix restore --dry-run` lists them.",
      })
    end
    -- One at a time, so that the windows keep their order.
    for i, lost in ipairs(sessions) do
      if args.dry_run then
        lost.outcome = args.forget and "would_forget" or "would_restore"
      elseif args.forget then
        pix.store.delete(lost.session)
        lost.outcome = "forgotten"
      elseif args.here then
        pix.sessions.become(
          { id = lost.session },
          { harness = lost.harness, name = lost.name, cwd = lost.cwd, args = lost.pi_args }
        )
      else
        pix.ui.progress("Restoring " .. (lost.name or lost.short_id), i - 1, #sessions)
        restore(lost, args.window)
        failures[#failures + 1] = lost.error and ("%s: %s"):format(lost.name or lost.short_id, lost.error)
      end
    end
    pix.ui.progress(nil)
    for _, lost in ipairs(sessions) do
      lost.position = nil
    end
    for _, work in
      ipairs(not (args.target[1] or args.forget or args.here) and require("restore.work")(args.dry_run) or {})
    do
      sessions[#sessions + 1] = work
      failures[#failures + 1] = work.error and ("%s: %s"):format(work.name, work.error)
    end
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
