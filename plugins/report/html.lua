-- Words the report as one web page. Its text is always escaped, and the page may neither run nor load anything.

local dollars = require("lib.dollars")
local escaped = require("lib.escaped")
local words = require("report.words")

--- Of one task's diff.
local DIFF_BYTES = 200 * 1024
local LINE_CLASSES = { ["+"] = "added", ["-"] = "removed", ["@"] = "dim" }
local START = [[
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>pix report</title>
<style>
:root { color-scheme: light dark; overflow-wrap: anywhere; --shade: #8882; }
:root { --dim: #6b6b6b; --green: #1a7f37; --red: #cf222e; --yellow: #9a6700; --cyan: #0969da; }
@media (prefers-color-scheme: dark) {
  :root { --dim: #a0a0a0; --green: #3fb950; --red: #ff7b72; --yellow: #e3b341; --cyan: #58a6ff; }
}
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 1.5rem auto; padding: 0 1rem; }
h1 { font-size: 1.4rem; margin: 0; }
h2 { font-size: 1.05rem; margin: 1.8rem 0 .4rem; }
p { margin: .3rem 0; }
small, .dim, .legend, .axis, .scale { color: var(--dim); }
.green { color: var(--green); } .red, a.failed, a.stopped { color: var(--red); }
.yellow, a.needs_you { color: var(--yellow); } .cyan { color: var(--cyan); }
details { border-top: 1px solid var(--shade); padding: .4rem 0; }
summary { cursor: pointer; }
summary small { display: block; margin-left: 1.1rem; }
pre, code { font: .82rem/1.45 ui-monospace, monospace; background: var(--shade); border-radius: 5px; }
code { padding: .1rem .3rem; color: CanvasText; user-select: all; }
pre { padding: .5rem .7rem; margin: .4rem 0; white-space: pre-wrap; unicode-bidi: isolate; }
pre span { display: block; } .added { background: #2da44e33; } .removed { background: #e5534b33; }
.row { display: grid; grid-template-columns: min(13rem, 30%) 1fr; gap: .6rem; font-size: .8rem; line-height: 1.35; }
.row a { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; text-decoration: none; }
:where(.row a) { color: inherit; }
.lane { position: relative; margin: 2px 0; background: #8881; }
.lane i { position: absolute; top: 0; bottom: 0; min-width: 2px; }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; font-size: .8rem; }
.legend i { display: inline-block; width: .7rem; height: .7rem; margin-right: .3rem; }
i.working { background: #2b8fd6; } i.checking { background: #a371f7; }
i.waiting { background: #d9a400; } i.landing { background: #2da44e; }
.axis, .scale { display: flex; justify-content: space-between; }
.scale { flex-direction: column; text-align: right; }
svg { width: 100%; height: 7rem; fill: #2b8fd699; background: #8881; }
</style>
<h1>pix report</h1>]]

---@param entry pix.ReportEntry
---@return string?
local function diff_of(entry)
  if not (entry.worktree or entry.kept) or entry.phase == "starting" then
    return nil
  end
  local ok, result = pcall(pix.call, "diff", { id = entry.id })
  if not ok then
    return ("<p><small>Its diff cannot be shown: %s</small></p>"):format(escaped(tostring(result)))
  end
  local lines = {}
  for line in escaped(result.diff:sub(1, DIFF_BYTES)):gmatch("[^\n]+") do
    local is_heading = line:find("^diff ")
      or line:find("^index ")
      or line:find("^%+%+%+ ")
      or line:find("^%-%-%- ")
    local class = is_heading and "dim" or LINE_CLASSES[line:sub(1, 1)]
    lines[#lines + 1] = ("<span%s>%s</span>"):format(class and (' class="%s"'):format(class) or "", line)
  end
  lines[#lines + 1] = #result.diff > DIFF_BYTES
      and ("<b>`pix diff %s` has the rest.</b>"):format(escaped(entry.name))
    or nil
  return lines[1] and ("<pre>%s</pre>"):format(table.concat(lines))
end

---@param heading string
---@param text string?
---@return string?
local function block(heading, text)
  return text
      and text:find("%S")
      and ("<p><small>%s</small></p><pre>\n%s</pre>"):format(heading, escaped(text))
    or nil
end

---@param entry pix.ReportEntry
---@return string
local function about(entry)
  local facts = { escaped(words.facts(entry) or "") }
  facts[#facts + 1] = (entry.cost or 0) > 0 and dollars(entry.cost) or nil
  facts[#facts + 1] = entry.command and ("<code>%s</code>"):format(escaped(entry.command))
  local opening = '<details id="%s"><summary><b>%s</b> %s<small>%s</small></summary>'
  local parts = {
    opening:format(
      escaped(entry.id),
      escaped(entry.name),
      escaped(words.title(entry) or ""),
      table.concat(facts, " · ")
    ),
  }
  local url = entry.pr and entry.pr.url:find("^https?://") and escaped(entry.pr.url)
  parts[#parts + 1] = url
      and ('<p><a href="%s">Pull request #%d</a> (%s)</p>'):format(url, entry.pr.number, entry.pr.state)
    or nil
  local debrief = entry.debrief and require("lib.delegations").debrief(entry.debrief)
  parts[#parts + 1] = debrief and block(escaped(debrief[1]), table.concat(debrief, "\n", 2))
  parts[#parts + 1] = block("Task", entry.task)
  parts[#parts + 1] = block("Problem", entry.problem)
  parts[#parts + 1] = block(
    "Its own words",
    entry.result and entry.result.status == "done" and entry.result.text or entry.answer
  )
  parts[#parts + 1] = block("The check", entry.check and not entry.check.passed and entry.check.output or nil)
  parts[#parts + 1] = block("Notes", entry.notes and table.concat(entry.notes, "\n"))
  parts[#parts + 1] = diff_of(entry)
  return table.concat(parts, "\n") .. "</details>"
end

---@param report pix.Report
---@return string
return function(report)
  local parts = { START, ('<p class="dim">%s</p>'):format(escaped(words.totals(report))) }
  for i, section in ipairs(words.SECTIONS) do
    local entries = report[section.list]
    parts[#parts + 1] = entries[1]
      and ('<h2 class="%s">%s (%d)</h2>'):format(section.style, section.title, #entries)
    for _, entry in ipairs(entries) do
      parts[#parts + 1] = about(entry)
    end
    -- What needs a person comes even before the charts.
    parts[#parts + 1] = i == 1 and require("report.charts")(report) or nil
  end
  return table.concat(parts, "\n") .. "\n</html>"
end
