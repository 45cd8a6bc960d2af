-- Words one row of the list, and the keys that suit it.

local dialogs = require("lib.dialogs")
local status = require("lib.status")
local words = require("lib.delegations")

local rows = {}

local STYLES = { running = "cyan", done = "green", failed = "red", interrupted = "yellow" }
local DIALOG_KEYS = { confirm = "y yes  n no", select = "1-9 choose  a type", input = "a answer" }

--- The delegation whose phase the row shows. Nil while its session has more to say, as in a run or at a dialog.
---@param item pix.BoardItem
---@return pix.Delegation?
function rows.outcome(item)
  local delegation = item.delegation
  if not (delegation and item.live) then
    return delegation
  end
  local is_in_round = delegation.phase == "working"
    or (delegation.phase == "needs_you" and not item.settled)
    or (item.budget or {}).stopped
  local is_persons_own = delegation.agent == ""
  return not (is_in_round or is_persons_own or item.dialog) and delegation or nil
end

---@param item pix.BoardItem
---@return pix.Span
local function state_cell(item)
  local delegation = rows.outcome(item)
  if item.workflow then
    return { text = item.workflow.state, style = STYLES[item.workflow.state] or "dim" }
  end
  return delegation and words.phase(delegation) or status.cell(item)
end

---@param item pix.BoardItem
---@return string
function rows.word(item)
  return state_cell(item).text --[[@as string]]
end

--- A recap is outdated by the next message.
---@param item pix.BoardItem
---@return string?
function rows.recap(item)
  local fields = item.fields or {}
  local is_current = type(fields.recap_at) ~= "string" or fields.recap_at >= (item.updated_at or "")
  return type(fields.recap) == "string" and is_current and fields.recap or nil
end

---@param delegation pix.Delegation
---@return string?
local function about_outcome(delegation)
  if delegation.detail then
    -- Without a label, its name says nothing of its task.
    return pix.ui.fit(
      table.concat({ delegation.detail, not delegation.label and words.title(delegation) or nil }, " · "),
      200
    )
  elseif delegation.problem and delegation.phase == "needs_you" then
    return pix.ui.fit(delegation.problem, 200)
  end
  local changes, verdict, facts = words.changes(delegation), words.verdict(delegation.check), {}
  local unsent = require("board.state").unsent[delegation.id]
  -- First, as a narrow terminal cuts the end off.
  facts[#facts + 1] = verdict and "check " .. verdict
  facts[#facts + 1] = unsent and unsent .. " to send"
  facts[#facts + 1] = delegation.pr and "#" .. delegation.pr.number
  facts[#facts + 1] = changes == "none" and "no changes" or changes
  if delegation.phase == "failed" and verdict ~= "failed" then
    table.insert(facts, words.failure(delegation))
  end
  return facts[1] and table.concat(facts, " · ") or pix.ui.fit(delegation.answer or "", 200)
end

---@param item pix.BoardItem
---@return string?
local function news(item)
  local delegation = rows.outcome(item)
  if item.workflow then
    local more = item.workflow.jobs and item.workflow.error or item.workflow.step
    return (item.workflow.jobs and "backlog" or "workflow") .. (more and ": " .. more or "")
  elseif delegation then
    return about_outcome(delegation)
  end
  local latest = item.status == "idle" and (rows.recap(item) or item.last_answer)
  return (item.delegation or {}).detail or item.detail or latest or item.name and item.title or nil
end

---@param entry pix.BoardEntry
---@return pix.Span[]
function rows.draw(entry)
  local item, cell = entry.session, state_cell(entry.session)
  local indent = entry.depth > 0 and ("  "):rep(entry.depth - 1) .. "└ " or ""
  return {
    { text = item.priority and "P" .. item.priority, width = 2, style = "bold" },
    { text = indent .. status.label(item), grow = 2 },
    { text = cell.text, width = 11, style = cell.style },
    { text = pix.ui.age(item.status_at), width = 4, right = true, style = "dim" },
    { text = news(item), grow = 3 },
    { text = require("lib.estimates").cell(item), width = 7, right = true, optional = true },
    { text = item.model and item.model:match("[^/]*$"), width = 14, style = "dim", optional = true },
  }
end

--- The most useful first, as a narrow terminal drops the last.
---@param item pix.BoardItem?
---@return string[]
function rows.keys(item)
  if not item then
    return { "o open", "D delegate", "s search" }
  elseif dialogs.can_be_answered(item.dialog) then
    return { DIALOG_KEYS[item.dialog.kind], "c cancel", "tab next", "space read all", "enter go" }
  elseif item.status == "needs_you" and item.live and not item.settled then
    return { "enter go there to answer", "tab next", "x abort" }
  elseif item.workflow then
    local own = { running = "X stop", done = "K forget" }
    return { "t log", own[item.workflow.state] or "r resume", "$ budget", "tab next" }
  elseif (item.budget or {}).stopped then
    return { "$ budget", "tab next", "enter go", "t read" }
  elseif rows.outcome(item) and item.delegation.worktree then
    local keys = { "d diff", "M merge", "P pull request", "K discard", "t read", "m message", "tab next" }
    if words.failed_output(item.delegation) then
      table.insert(keys, 2, "e output")
    end
    return keys
  elseif rows.outcome(item) then
    return { "t read", "K close", "m message", "tab next" }
  end
  return {
    "enter go",
    "m message",
    "tab next",
    "t read",
    "/ filter",
    "s search",
    "o open",
    "D delegate",
    "b ask",
    "x abort",
  }
end

return rows
