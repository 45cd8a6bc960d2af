-- Shows delegations to people and models.

local texts = require("delegate.texts")
local words = require("lib.delegations")

local listing = {}

---@param delegation pix.Delegation
---@return string[]
local function about_rounds(delegation)
  local lines = { "Rounds:" }
  for _, round in ipairs(delegation.rounds) do
    local verdict = words.verdict(round.check)
    local facts =
      table.concat({ round.cause, round.status or "running", verdict and "check " .. verdict }, ", ")
    local answer = (round.answer or "") ~= "" and ": " .. pix.ui.fit(round.answer, 100) or ""
    table.insert(lines, ("  %d. %s%s"):format(round.number, facts, answer))
  end
  return lines
end

--- A round whose program died has no text of its own.
---@param delegation pix.Delegation
---@return string?
local function silent_failure(delegation)
  local is_silent = delegation.phase == "failed" and (delegation.answer or "") == ""
  return is_silent and words.failure(delegation) or nil
end

--- The result may hold several rounds' answers, and so is shown as long as the latest is one of them.
---@param delegation pix.Delegation
---@return string?
local function latest_text(delegation)
  local answer, result = delegation.answer, delegation.result
  if result and (not answer or answer == "" or result.text:sub(-#answer) == answer) then
    return result.text
  end
  return answer ~= "" and answer or nil
end

---@param delegation pix.Delegation
---@return string
function listing.describe(delegation)
  local lines = {
    ("Delegate %s (%s): %s%s. Cost: %s."):format(
      delegation.name,
      delegation.id,
      words.phase(delegation).text,
      delegation.state == "closed" and ", and closed" or "",
      require("lib.estimates").exact(delegation.cost, delegation.unpriced)
    ),
  }
  local failure = silent_failure(delegation)
  lines[#lines + 1] = failure and ("It failed: %s."):format(failure)
  lines[#lines + 1] = delegation.detail and ("It %s."):format(delegation.detail)
  lines[#lines + 1] = delegation.task and "Task: " .. pix.ui.fit(delegation.task, 200)
  for _, field in ipairs({ "problem", "project", "model" }) do
    lines[#lines + 1] = delegation[field]
      and ("%s: %s"):format(field:gsub("^.", string.upper), delegation[field])
  end
  for _, line in ipairs(texts.whereabouts(delegation, delegation)) do
    table.insert(lines, line)
  end
  table.move(delegation.notes or {}, 1, #(delegation.notes or {}), #lines + 1, lines)
  lines[#lines + 1] = delegation.debrief and table.concat(words.debrief(delegation.debrief), "\n")
  if #delegation.rounds > 1 then
    table.insert(lines, table.concat(about_rounds(delegation), "\n"))
  end
  local answer = latest_text(delegation)
  return (answer and answer ~= "" and answer .. "\n\n" or "") .. table.concat(lines, "\n")
end

---@param delegations pix.Delegation[]
---@return string
function listing.draw(delegations)
  local rows = {}
  for i, delegation in ipairs(delegations) do
    local verdict = words.verdict(delegation.check)
    local url = delegation.phase == "in_review" and delegation.pr.url
    local latest = delegation.problem
      or delegation.detail
      or url
      or silent_failure(delegation)
      or delegation.answer
    rows[i] = {
      id = { text = delegation.short_id, style = "dim" },
      name = delegation.name,
      phase = words.phase(delegation),
      project = require("lib.status").project(delegation),
      model = delegation.model and delegation.model:match("[^/]*$"),
      age = pix.ui.age(delegation.started_at),
      cost = require("lib.estimates").cell(delegation),
      check = verdict and { text = verdict, style = verdict == "passed" and "green" or "red" },
      changes = words.changes(delegation),
      answer = latest and pix.ui.fit(latest, 200),
    }
  end
  return pix.ui.table(rows, {
    "id",
    "name",
    "phase",
    { key = "project", shrink = true },
    { key = "model", shrink = true },
    { key = "age", right = true },
    { key = "cost", right = true },
    "check",
    "changes",
    { key = "answer", shrink = true },
  })
end

return listing
