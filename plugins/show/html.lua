-- Words a conversation as one web page. Its text is always escaped, and the page may neither run nor load anything.

local escaped = require("lib.escaped")
local parts = require("show.parts")
local status = require("lib.status")

local html = {}

local START = [[
<!doctype html>
<html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s</title>
<style>
:root { color-scheme: light dark; --shade: #8882; --dim: #777; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.4rem; margin-bottom: 0; }
h2 { font-size: 1rem; margin: 2rem 0 .5rem; padding-left: .6rem; border-left: 4px solid #d9a400; }
h2.user { border-color: #2da44e; }
h2.assistant { border-color: #2b8fd6; }
h1, p, pre, .call { white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: isolate; }
small, summary { color: var(--dim); font-weight: normal; font-size: .85rem; }
p { margin: .5rem 0; }
pre, code, .call { font: .85rem/1.45 ui-monospace, monospace; }
pre { background: var(--shade); padding: .6rem .8rem; margin: .4rem 0; border-radius: 6px; }
code { background: var(--shade); padding: .1rem .25rem; border-radius: 4px; }
pre span { display: block; }
.call { margin: .4rem 0; }
.green { background: #2da44e33; }
.red, .error { background: #e5534b33; }
.cyan, .bold { color: var(--dim); }
</style>
<h1>%s</h1>
<small>%s</small>]]

html.ENDING = "</html>"

--- Of Markdown only code is set apart. Links and images stay text, since a transcript may quote anyone.
---@param text string
---@return string
local function prose(text)
  local blocks, lines, fence = {}, {}, nil
  local function close()
    local block = escaped(table.concat(lines, "\n"))
    if fence then
      blocks[#blocks + 1] = ("<pre>\n%s</pre>"):format(block)
    elseif block:find("%S") then
      blocks[#blocks + 1] = ("<p>%s</p>"):format(
        (block:gsub("^\n+", ""):gsub("`([^`\n]+)`", "<code>%1</code>"))
      )
    end
    lines = {}
  end
  for line in (text .. "\n"):gmatch("([^\n]*)\n") do
    local ticks, rest = line:match("^ ? ? ?(```+)(.*)")
    if ticks and (fence and #ticks >= #fence and not rest:find("%S") or not fence and not rest:find("`")) then
      close()
      fence = not fence and ticks or nil
    else
      lines[#lines + 1] = line
    end
  end
  close()
  return table.concat(blocks, "\n")
end

---@param diff string
---@return string
local function coloured(diff)
  local lines = {}
  for line in diff:gmatch("[^\n]+") do
    lines[#lines + 1] = ('<span class="%s">%s</span>'):format(
      parts.DIFF_STYLES[line:sub(1, 1)] or "",
      escaped(line)
    )
  end
  return "<pre>" .. table.concat(lines) .. "</pre>"
end

---@param session pix.Session
---@return string
function html.opening(session)
  local title, facts = escaped(session.name or session.title or session.id), { status.harness(session) }
  facts[#facts + 1] = status.project(session)
  facts[#facts + 1] = pix.ui.time(session.started_at)
  facts[#facts + 1] = session.id
  return START:format(title, title, escaped(table.concat(facts, " · ")))
end

--- Returns a function that words one message after another.
---@return fun(said: pix.Said): string
function html.writer()
  local previous = nil
  return function(said)
    if said.role == "tool_output" then
      local summary = (said.error and "Failed: " or "Output: ") .. pix.ui.fit(said.text:sub(1, 400), 80)
      return ("<details><summary>%s</summary><pre>\n%s</pre></details>"):format(
        escaped(summary),
        escaped(said.text)
      )
    end
    local blocks, title, _, about = {}, parts.heading(said, previous)
    blocks[1] = title
      and ('<h2 class="%s" id="%s">%s <small>%s</small></h2>'):format(
        said.role,
        escaped(said.id or ""),
        title,
        escaped(about)
      )
    previous = said.role
    blocks[#blocks + 1] = prose(said.text)
    blocks[#blocks + 1] = parts.images(said) and ("<p>%s</p>"):format(parts.images(said))
    for _, call in ipairs(said.calls) do
      blocks[#blocks + 1] = ('<div class="call">→ <b>%s</b> %s</div>'):format(
        escaped(call.name),
        escaped(parts.subject(call))
      )
      blocks[#blocks + 1] = call.diff and coloured(call.diff)
    end
    blocks[#blocks + 1] = said.error and ('<p class="error">Error: %s</p>'):format(escaped(said.error))
    return table.concat(blocks, "\n")
  end
end

return html
