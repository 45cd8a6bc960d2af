-- The words that the report's text and its web page share.

local count = require("lib.count")
local dollars = require("lib.dollars")
local phrases = require("lib.delegations")
local some_of = require("lib.some_of")

local words = {}

words.SECTIONS = {
  { list = "needs_you", title = "Needs you", style = "yellow" },
  { list = "landed", title = "Landed", style = "green" },
  { list = "in_review", title = "In review", style = "cyan" },
  { list = "ready", title = "Ready", style = "green" },
  { list = "failed", title = "Failed", style = "red" },
  { list = "blocked", title = "Blocked", style = "yellow" },
  { list = "running", title = "Still going", style = "cyan" },
  { list = "done", title = "Nothing to land", style = "dim" },
}

words.title = phrases.title

--- Its files and its check, or why it is where it is.
---@param entry pix.ReportEntry
---@return string?
function words.facts(entry)
  if entry.reason then
    return pix.ui.fit(entry.reason, 300)
  elseif entry.phase == "in_review" then
    return entry.pr.url
  elseif entry.phase ~= "landed" and entry.phase ~= "ready" then
    return entry.phase
  end
  local facts, verdict = {}, phrases.verdict(entry.check)
  facts[#facts + 1] = entry.commit and entry.commit:sub(1, 8)
  facts[#facts + 1] = entry.files and count(#entry.files, "file")
  facts[#facts + 1] = verdict and "check " .. verdict or "no check"
  return table.concat(facts, ", ")
end

---@param seconds number
---@return string
function words.duration(seconds)
  local whole = math.floor(seconds + 0.5)
  if whole < 120 then
    return whole .. "s"
  end
  return whole < 3600 and ("%dm"):format(whole // 60) or ("%dh %dm"):format(whole // 3600, whole % 3600 // 60)
end

---@param report pix.Report
---@return string
function words.totals(report)
  local tasks = 0
  for _, section in ipairs(words.SECTIONS) do
    for _, entry in ipairs(report[section.list]) do
      tasks = tasks + (entry.kind == "delegation" and 1 or 0)
    end
  end
  local waited = report.waited > 0 and ("%s waiting for providers"):format(words.duration(report.waited))
  local cost = { (report.cost > 0 or not report.unpriced) and dollars(report.cost) or nil }
  cost[#cost + 1] = report.unpriced and "no price is known for " .. some_of(report.unpriced)
  local since = pix.ui.time(report.since)
  return ("%s since %s · %s · %s"):format(
    count(tasks, "task"),
    since,
    waited or "no wait for a provider",
    table.concat(cost, ", and ")
  )
end

return words
