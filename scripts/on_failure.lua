#!/usr/bin/env -S pix run
-- Runs a command, and hands its failure to a session: pix run on_failure.lua api --fix 2 -- cargo test

local args = pix.args({
  { name = "session", type = "session", positional = true, required = true, help = "Who hears of a failure" },
  { name = "command", positional = true, required = true, many = true, help = "The command, after --" },
  {
    name = "fix",
    type = "integer",
    default = 0,
    help = "Wait for a fix and run it again, up to this many times",
  },
}, "Run a command, and hand its failure to a session.")

-- Errors are at the end, and the session can run the command itself for the rest.
local TAIL_BYTES = 8000

local session = pix.sessions.get(args.session)
local line = table.concat(args.command, " ")

---@param label string
---@param text string
---@return string
local function tail(label, text)
  local cut = #text > TAIL_BYTES and "[…]\n" .. text:sub(-TAIL_BYTES):gsub("^[\128-\191]+", "") or text
  return text == "" and "" or ("\n\n<%s>\n%s\n</%s>"):format(label, cut:gsub("\n$", ""), label)
end

local fixes = 0
while true do
  pix.ui.progress("Running " .. line)
  local run = pix.exec(args.command)
  if run.ok then
    return { ok = true, fixes = fixes }, run.stdout .. run.stderr
  end
  local folder = pix.exec({ "pwd" }).stdout:gsub("\n$", "")
  local report = ("`%s` failed in %s with exit code %d. Find the cause and fix it."):format(
    line,
    folder,
    run.code
  ) .. tail("stdout", run.stdout) .. tail("stderr", run.stderr)
  local name = session.name or session.short_id
  if fixes >= args.fix then
    local message = pix.send(session, report, { mode = "follow_up" })
    pix.error({
      message = ("%s failed with exit code %d, and %s has been told"):format(line, run.code, name),
      data = { ok = false, fixes = fixes, code = run.code, message = message.id },
    })
  end
  pix.ui.progress(("Waiting for %s to fix it"):format(name))
  pix.log.info(pix.ui.style(pix.send(session, report, { wait = true }).answer or ""))
  fixes = fixes + 1
end
