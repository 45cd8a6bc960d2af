-- Hands tasks to agents in sessions of their own, and brings their results back.
--
-- pix's core decides what happens to a delegation, and when. This plugin has the commands, the texts and the git steps.

local records = require("delegate.records")

--- Making a worktree again may include a long setup.
local REVIVAL_SECONDS = 3600

--- The module and the function that carry out each effect. The plugin `pr` has `poll`.
local EFFECTS = {
  start = { "launch", "start" },
  undo_start = { "launch", "undo" },
  resume = { "launch", "resume" },
  probe = { "stalls", "probe" },
  interrupt = { "stalls", "interrupt" },
  read = { "reading", "read" },
  check = { "check", "run" },
  retry = { "prompts", "send" },
  land = { "merge.unattended", "land" },
  debrief = { "debrief", "ask" },
  publish = { "publish", "unattended" },
  close = { "merge.unattended", "close" },
  remove = { "merge.unattended", "remove" },
  tell = { "news", "tell_parent" },
  exit = { "closing", "exit" },
  stop = { "closing", "stop" },
  clean_up = { "closing", "clean_up" },
  sweep = { "removal", "sweep" },
}

local settings = pix.settings({
  { name = "max_running", type = "integer", default = 8 },
  { name = "max_queued", type = "integer", default = 32 },
  { name = "wait_for_provider", type = "duration", default = 12 * 3600 },
  { name = "stall_after", type = "duration", default = 600 },
  { name = "fallback", many = true },
  { name = "setup" },
  { name = "teardown" },
  { name = "check" },
  { name = "debrief", type = "boolean", default = true },
  { name = "confine", choices = { "off", "files", "on", "strict" }, default = "on" },
  { name = "writable", many = true },
})

-- A state.db that cannot be read is reported by whatever needs it.
local own_session = pix.sessions.current()
local was_read, own_record = pcall(function()
  return own_session and records.of_delegate(own_session.id)
end)
local is_delegate = was_read and own_record ~= nil
if own_record and is_delegate then
  require("delegate.as_delegate")(own_record)
elseif own_session and was_read then
  require("delegate.as_parent")
end

pix.on("delegation_effect", function(effect, ctx)
  local module, step = table.unpack(EFFECTS[effect.type] or {})
  local record = module and records.get(effect.delegation)
  if record then
    require("delegate." .. module)[step](record, effect, ctx)
  end
end)

-- Here, so that its limits also hold when a delegate is woken.
pix.on("launch", function(launch, ctx)
  local record = launch.id and records.of_session(launch.id)
  if not record then
    return nil
  elseif not record.details.is_started and (record.phase == "queued" or record.phase == "blocked") then
    pix.error(("%s has not begun yet: it %s"):format(record.name, record.detail))
  end
  local assignment = record.details.assignment
  local tree = records.tree_or_copy(record)
  if assignment.copy then
    require("delegate.copy").provide(record, ctx)
  elseif tree and launch.resumes then
    require("delegate.revive")(record, launch.cwd, ctx)
  end
  local project = tree and require("delegate.project_settings").project_folder(tree)
  ---@type table<string, string?>
  local env = require("delegate.resources").of(record)
  env.PIX_PROJECT, env.PIX_CONFINEMENT = project, require("delegate.confine")(record)
  return { args = assignment.tool_limits, env = env }
end, { timeout = REVIVAL_SECONDS })

pix.check("git", function()
  local ok, version = pcall(require("delegate.git").check_version)
  local problem = version --[[@as pix.Error]]
  return ok and version or { status = "warning", message = problem.message, hint = problem.hint }
end)

require("delegate.commands.delegate")(not is_delegate, settings)
require("delegate.commands.backlog")(settings)
require("delegate.commands.delegations")(not is_delegate)
require("delegate.commands.diff")
require("delegate.commands.merge")
require("delegate.commands.pr")
require("delegate.commands.discard")
require("delegate.commands.delegation_work")(not is_delegate)
require("delegate.commands.agents")
