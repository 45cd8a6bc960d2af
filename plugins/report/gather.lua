-- Sorts the delegations into the report's lists, and finds the command that deals with each.

local quote = require("lib.shell").quote
local records = require("delegate.records")
local words = require("lib.delegations")

---@class pix.ReportEntry: pix.Delegation
---@field kind "delegation"|"backlog"|"session"
---@field reason? string Why it needs a person, has failed or waits.
---@field command? string
---@field commit? string
---@field needs_you_since? string

---@class pix.Report
---@field needs_you pix.ReportEntry[]
---@field landed pix.ReportEntry[]
---@field in_review pix.ReportEntry[]
---@field ready pix.ReportEntry[]
---@field failed pix.ReportEntry[]
---@field blocked pix.ReportEntry[]
---@field running pix.ReportEntry[]
---@field done pix.ReportEntry[] They ended with nothing to land, or were discarded or closed.
---@field waited number The seconds during which some delegate waited for its provider.
---@field cost number
---@field unpriced? string[] The models that `cost` leaves out.
---@field since string
---@field html? string
---@field is_whole? boolean

local LIST_OF_PHASE = {
  needs_you = "needs_you",
  landed = "landed",
  in_review = "in_review",
  ready = "ready",
  failed = "failed",
  stopped = "failed",
  blocked = "blocked",
  done = "done",
  discarded = "done",
}

---@param delegation pix.Delegation
---@return string
local function landing_command(delegation)
  return ((delegation.pr or delegation.opens_pr) and "pix pr " or "pix merge ") .. quote(delegation.name)
end

---@param delegation pix.Delegation
---@param backlog pix.Workflow?
---@return string
local function go_on_command(delegation, backlog)
  return backlog and ("pix workflows resume %s --detach"):format(backlog.name)
    or ('pix send %s "Go on" --wake'):format(quote(delegation.name))
end

---@param record pix.DelegationRecord
---@param session pix.Session?
---@param backlog pix.Workflow?
---@return string
local function command_for_person(record, session, backlog)
  local name, budget = quote(record.name), session and session.budget
  if record.details.needs_restore then
    return "pix restore"
  elseif record.details.pending then
    return go_on_command(record, backlog)
  elseif record.details.merge_failure or (record.pr and record.ended_at) then
    return landing_command(record)
  elseif budget and budget.stopped and budget.of ~= "today" then
    return ("pix budget %s %g"):format(quote(budget.of), math.ceil(budget.spent * 2))
  end
  return (
    session and require("lib.dialogs").can_be_answered(session.dialog) and "pix answer " or "pix attach "
  ) .. name
end

---@param entry pix.ReportEntry
---@param record pix.DelegationRecord
---@param backlog pix.Workflow?
local function explain_failure(entry, record, backlog)
  local name = quote(entry.name)
  local is_check = not entry.problem and words.verdict(entry.check) == "failed"
  local last_line = is_check and entry.check.output:match("([^\n]*%S)%s*$")
  entry.reason = entry.problem or (words.failure(entry) .. (last_line and ": " .. last_line or ""))
  if record.details.merge_failure then
    entry.command = landing_command(record) .. " --resolve"
  elseif is_check then
    entry.command = ('pix send %s "Make the check pass" --wake'):format(name)
  elseif record.details.is_started or backlog then
    entry.command = go_on_command(entry, entry.phase == "failed" and backlog or nil)
  end
end

--- A stopped or interrupted backlog, and one that a budget holds, is one entry and not one for each task.
---@param backlog pix.Workflow
---@param task pix.Delegation One of its tasks that waits for a turn.
---@return pix.ReportEntry?
local function about_backlog(backlog, task)
  local entry = { kind = "backlog", id = backlog.id, name = backlog.name, cwd = backlog.cwd }
  if backlog.state == "interrupted" then
    entry.reason, entry.command = "the backlog was cut off, as by a reboot", "pix restore"
  elseif backlog.state == "stopped" then
    entry.reason, entry.command = "the backlog is stopped", go_on_command(task, backlog)
  elseif task.waits_for == "budget" then
    entry.reason = "the backlog " .. task.detail:gsub("%. `pix budget.*", "")
    entry.command = backlog.budget
        and backlog.cost >= backlog.budget
        and ("pix budget %s %g"):format(backlog.name, math.ceil(math.max(backlog.cost * 2, 1)))
      or go_on_command(task, backlog)
  end
  return entry.reason and entry or nil
end

--- Waits that overlap count once.
---@param delegations pix.Delegation[]
---@return number seconds
local function time_waited(delegations)
  local waits, total, reached = {}, 0, 0
  for _, delegation in ipairs(delegations) do
    for _, span in ipairs(delegation.rounds[1] and require("report.spans")(delegation) or {}) do
      waits[#waits + 1] = span.kind == "waiting" and span or nil
    end
  end
  table.sort(waits, function(one, other)
    return one.from < other.from
  end)
  for _, wait in ipairs(waits) do
    total, reached = total + math.max(wait.to - math.max(wait.from, reached), 0), math.max(reached, wait.to)
  end
  return total
end

---@param report pix.Report
---@param entry pix.ReportEntry
---@param sessions table<string, pix.Session>
---@param backlog pix.Workflow?
local function add(report, entry, sessions, backlog)
  local list = LIST_OF_PHASE[entry.phase] or "running"
  entry.kind, entry.reason = "delegation", entry.problem or entry.detail
  if list == "in_review" and entry.detail then
    -- pix cannot follow it, so nothing that happens there would show.
    list, entry.command = "needs_you", landing_command(entry)
  elseif list == "failed" and entry.state == "closed" and not entry.worktree then
    list = "done"
  elseif list == "failed" then
    local record = assert(records.get(entry.id))
    explain_failure(entry, record, backlog)
    list = record.details.holds_queue and "needs_you" or list
  elseif list == "needs_you" then
    local session = sessions[entry.session]
    entry.command = command_for_person(assert(records.get(entry.id)), session, backlog)
    entry.needs_you_since = session and session.updated_at
  elseif list == "ready" then
    entry.command = landing_command(entry)
  elseif list == "landed" then
    entry.commit = entry.merged and (entry.merged.own_commit or entry.merged.commit)
    entry.files = (assert(records.get(entry.id)).details.changes or {}).files
  end
  table.insert(report[list], entry)
end

---@param args { since: string, project?: string }
---@return pix.Report
return function(args)
  pix.delegations.catch_up()
  local listed = require("delegate.present").with_costs(
    (pix.delegations.list({ since = args.since, project = args.project }))
  )
  ---@type table<string, any>
  local report = { since = args.since, cost = 0, waited = time_waited(listed) }
  local unpriced = require("lib.estimates").unpriced_in(listed)
  report.unpriced = unpriced[1] and unpriced
  local sessions, backlogs, is_named = {}, {}, {}
  for _, section in ipairs(require("report.words").SECTIONS) do
    report[section.list] = pix.array()
  end
  for _, session in ipairs(pix.sessions.list({ live = true, project = args.project })) do
    sessions[session.id] = session
  end
  for _, workflow in ipairs(pix.workflows.list()) do
    backlogs[workflow.id] = workflow.jobs and workflow or nil
  end
  for _, delegation in ipairs(listed) do
    local backlog = backlogs[delegation.workflow]
    local entry = backlog
      and not is_named[backlog]
      and delegation.waits_for
      and about_backlog(backlog, delegation)
    if backlog and entry then
      is_named[backlog] = true
      table.insert(report.needs_you, 1, entry)
    end
    if delegation.agent ~= "" then
      add(report, delegation --[[@as pix.ReportEntry]], sessions, backlog)
      report.cost, sessions[delegation.session] = report.cost + delegation.cost, nil
    end
  end
  for _, session in pairs(sessions) do
    if session.status == "needs_you" and not session.settled then
      local name = require("lib.status").name(session)
      local entry = { kind = "session", id = session.id, name = name, reason = session.detail }
      entry.command = "pix attach " .. session.short_id
      table.insert(report.needs_you, entry)
    end
  end
  return report
end
