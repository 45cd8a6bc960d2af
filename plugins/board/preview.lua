-- The panel about the selected session.

local dialogs = require("lib.dialogs")
local dollars = require("lib.dollars")
local machines = require("lib.machines")
local rows = require("board.rows")
local state = require("board.state")
local status = require("lib.status")

local MESSAGES = 12
--- So that scrolling past a session does not read its file.
local PAUSE_SECONDS = 0.04

---@type { key?: string, version?: string, texts: pix.Span[], task?: pix.Task }
local exchange = { texts = {} }

--- A message from another session ends in a tag that is meant for the model.
---@param text string
---@return string
local function with_sender_first(text)
  local body, tag = text:match("^(.*)\n\n<sender_info>(%b{})</sender_info>$")
  local is_json, sender = pcall(pix.json.decode, tag)
  return is_json and ("%s: %s"):format(sender.sessionName or tostring(sender.sessionId):sub(-8), body) or text
end

---@param session pix.Session
---@return pix.Span[]
local function last_exchange(session)
  local messages = session.host and machines.run(session, "show", { last = MESSAGES })
    or pix.sessions.messages(session, { last = MESSAGES })
  local asked, answered
  for _, said in ipairs(messages) do
    if said.role == "user" or said.role == "custom" then
      asked, answered = { text = "> " .. pix.ui.fit(with_sender_first(said.text), 150), style = "dim" }, nil
    elseif said.role == "assistant" and said.text ~= "" then
      answered = { text = pix.ui.fit(said.text, 4000) }
    end
  end
  return asked and { asked, answered } or { answered }
end

---@param session pix.Session
local function refresh(session)
  local key, version = state.key(session), ("%s/%s"):format(session.messages, session.status)
  if exchange.key == key and exchange.version == version then
    return
  elseif exchange.task then
    exchange.task:cancel()
  end
  exchange = { key = key, version = version, texts = exchange.key == key and exchange.texts or {} }
  exchange.task = pix.task(function()
    pix.sleep(PAUSE_SECONDS)
    local ok, texts = pcall(last_exchange, session)
    exchange.texts = ok and texts or {}
    state.redraw()
  end)
end

---@param workflow pix.Workflow
---@return pix.Span[]
local function about_workflow(workflow)
  local texts =
    { { text = table.concat({ workflow.script, table.unpack(workflow.args) }, " "), style = "dim" } }
  texts[#texts + 1] = workflow.step and { text = "Step: " .. workflow.step }
  texts[#texts + 1] = workflow.error and { text = workflow.error, style = "red" }
  return texts
end

---@param delegation pix.Delegation
---@return pix.Span[]
local function about_outcome(delegation)
  local words, texts = require("lib.delegations"), {}
  if delegation.detail or delegation.problem then
    local text = delegation.problem or ("It %s."):format(delegation.detail)
    texts[1] = { text = pix.ui.fit(text, 600), style = delegation.problem and "yellow" or "cyan" }
    texts[2] = { text = "> " .. pix.ui.fit(delegation.task or "", 600), style = "dim" }
  elseif delegation.debrief and not delegation.debrief.is_outdated then
    texts[1] = { text = table.concat(words.debrief(delegation.debrief), "\n") }
  elseif (delegation.answer or "") ~= "" then
    texts[1] = { text = pix.ui.fit(delegation.answer, 600) }
  elseif delegation.phase == "failed" then
    texts[1] = { text = "It failed: " .. words.failure(delegation) .. ".", style = "red" }
  else
    texts[1] = { text = "> " .. pix.ui.fit(delegation.task or "A session of your own", 600), style = "dim" }
  end
  local verdict = words.verdict(delegation.check)
  -- First, as a small panel cuts the end off.
  if verdict == "passed" then
    table.insert(texts, 1, { text = "The check passed.", style = "green" })
  elseif verdict == "failed" then
    table.insert(texts, 1, { text = "The check failed.", style = "red" })
    table.insert(texts, { text = delegation.check.output:sub(-600):match("^(.*%S)"), style = "red" })
  end
  texts[#texts + 1] = delegation.pr and { text = delegation.pr.url, style = "cyan" }
  texts[#texts + 1] = delegation.changes and { text = delegation.changes, style = "cyan" }
  return texts
end

---@param session pix.BoardItem
---@return pix.Span[]
local function about_session(session)
  refresh(session)
  local texts, work = {}, session.work or {}
  if session.status == "needs_you" then
    texts[1] = { text = pix.ui.fit(session.detail or "", 300), style = "yellow" }
  end
  texts[#texts + 1] = rows.recap(session) and { text = rows.recap(session), style = "cyan" }
  if work[1] then
    local more = #work > 1 and (" and %d more"):format(#work - 1) or ""
    local text = ("Waits for %s %s%s"):format(work[1].kind, pix.ui.fit(tostring(work[1].text), 50), more)
    texts[#texts + 1] = { text = text, style = "dim" }
  end
  return table.move(exchange.texts, 1, #exchange.texts, #texts + 1, texts)
end

---@param item pix.BoardItem
---@return pix.Span[]
local function about(item)
  local delegation = rows.outcome(item)
  if item.dialog then
    return dialogs.spans(item.dialog)
  elseif item.workflow then
    return about_workflow(item.workflow)
  end
  return delegation and about_outcome(delegation) or about_session(item)
end

---@param item pix.BoardItem
---@return pix.Panel
return function(item)
  local workflow, texts = item.workflow, about(item)
  local facts = { status.label(item), workflow and "workflow" or item.short_id }
  local budget, unpriced = item.budget, require("lib.estimates").unpriced(item)
  if workflow and workflow.budget then
    budget = { of = workflow.name, spent = item.cost, limit = workflow.budget }
  end
  facts[#facts + 1] = budget and ("%s of %s"):format(dollars(budget.spent), dollars(budget.limit))
    or (unpriced and "cost " .. require("lib.estimates").exact(item.cost, unpriced))
    or dollars(item.cost)
  facts[#facts + 1] = item.model
  local percent = item.context and item.context.percent
  facts[#facts + 1] = percent and ("%.0f%% of context"):format(percent)
  return { title = table.concat(facts, " · "), texts = texts, fit = item.dialog ~= nil }
end
