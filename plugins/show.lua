-- Reads a session, or opens it again.

local params = require("lib.params")

---@type table<string, [string, pix.Style]>
local HEADINGS = {
  user = { "User", "green" },
  assistant = { "Assistant", "cyan" },
  custom = { "Injected", "yellow" },
  summary = { "Summary", "yellow" },
}

--- A fence that nothing in the text can close.
---@param text string
---@return string
local function fenced(text)
  local fence = "```"
  while text:find(fence, 1, true) do
    fence = fence .. "`"
  end
  return ("%s\n%s\n%s"):format(fence, pix.ui.style(text):gsub("\n+$", ""), fence)
end

---@class pix.show.Format
---@field heading fun(title: string, style: pix.Style, about: string): string
---@field text fun(text: string): string
---@field call fun(name: string, subject: string): string
---@field output fun(text: string): string

---@type pix.show.Format
local MARKDOWN = {
  heading = function(title, _, about)
    return "## " .. title .. (about ~= "" and " · " .. about or "")
  end,
  text = function(text)
    -- A reply that was cut off inside a code block would swallow all that follows.
    local open = nil
    for fence, rest in ("\n" .. text):gmatch("\n ? ? ?(```+)([^\n]*)") do
      if not open and not rest:find("`") then
        open = fence
      elseif open and #fence >= #open and not rest:find("%S") then
        open = nil
      end
    end
    return pix.ui.style(text) .. (open and "\n" .. open or "")
  end,
  call = function(name, subject)
    if subject:find("\n") then
      return ("- **%s**\n%s"):format(name, fenced(subject))
    end
    return ("- **%s** %s"):format(
      name,
      subject:find("`") and "`` " .. subject .. " ``" or "`" .. subject .. "`"
    )
  end,
  output = fenced,
}

---@type pix.show.Format
local TERMINAL = {
  heading = function(title, style, about)
    return pix.ui.style("▌" .. title, style) .. " " .. pix.ui.style(about, "dim")
  end,
  text = pix.ui.style,
  call = function(name, subject)
    return "  "
      .. pix.ui.style("→ " .. name, "bold")
      .. " "
      .. pix.ui.style((subject:gsub("\n", "\n    ")), "dim")
  end,
  output = function(text)
    return pix.ui.style("    " .. text:gsub("\n+$", ""):gsub("\n", "\n    "), "dim")
  end,
}

--- Returns a function that words one message after another. A run's replies share one heading.
---@param ctx pix.Context
---@return fun(said: pix.Said): string
local function writer(ctx)
  local format, previous = ctx.terminal and TERMINAL or MARKDOWN, nil
  return function(said)
    if said.role == "tool_output" then
      return format.output((said.error and "failed: " or "") .. said.text)
    end
    local blocks, calls = {}, {}
    if said.role ~= "assistant" or previous ~= "assistant" then
      local title, style = HEADINGS[said.role][1], HEADINGS[said.role][2]
      local about = { pix.ui.time(said.at) }
      about[#about + 1] = said.model
      blocks[1] = format.heading(title, style, table.concat(about, " · "))
    end
    previous = said.role
    blocks[#blocks + 1] = said.text:find("%S") and format.text((said.text:gsub("\n+$", ""))) or nil
    blocks[#blocks + 1] = said.images > 0
        and ("[%d image%s]"):format(said.images, said.images > 1 and "s" or "")
      or nil
    for i, call in ipairs(said.calls) do
      local subject = call.arguments and pix.ui.style(call.subject)
        or pix.ui.fit((call.subject:gsub("\n", " ⏎ ")), 80)
      calls[i] = format.call(pix.ui.fit(call.name, 64), subject)
    end
    blocks[#blocks + 1] = #calls > 0 and table.concat(calls, "\n") or nil
    blocks[#blocks + 1] = said.error and pix.ui.style("Error: " .. said.error, "red") or nil
    return table.concat(blocks, "\n\n")
  end
end

pix.command({
  name = "show",
  group = "See",
  description = "Print a session's conversation: its active branch, as Markdown when piped.",
  params = {
    params.target({ closed = true }),
    { name = "last", type = "integer", help = "Only the last so many messages" },
    { name = "tools", type = "boolean", help = "With the tools' output" },
    { name = "follow", type = "boolean", help = "Go on printing new messages, until Ctrl+C" },
  },
  run = function(args, ctx)
    local opts = { last = params.checked(args).last, tools = args.tools }
    if not args.follow then
      return pix.sessions.messages(args.target, opts)
    elseif ctx.via ~= "cli" then
      pix.error({ kind = "usage", message = "--follow needs a shell" })
    end
    local write = writer(ctx)
    for said in pix.sessions.follow(args.target, opts) do
      print(ctx.json and pix.json.encode(said) or write(said) .. "\n")
    end
  end,
  render = function(messages, ctx)
    local write, blocks = writer(ctx), {}
    for i, said in ipairs(messages) do
      blocks[i] = write(said)
    end
    return table.concat(blocks, "\n\n")
  end,
})

pix.command({
  name = "resume",
  group = "Control",
  description = "Open a closed session in Pi, in its folder.",
  params = {
    params.target({ closed = true }),
    { name = "pi_args", positional = true, many = true, help = "More arguments for Pi, after --" },
  },
  run = function(args, ctx)
    local session = pix.sessions.get(args.target)
    local name = require("lib.status").name(session)
    if session.live then
      local pane = session.terminal and session.terminal.tmux_pane
      local where = (session.pid and " as pid " .. session.pid or "")
        .. (pane and ", in tmux pane " .. pane or "")
        .. (session.cwd and ", in " .. pix.ui.style(session.cwd) or "")
      local hint = pane and ("`pix attach %s` goes there."):format(session.short_id)
      pix.error({ message = name .. " is already running" .. where, hint = hint, data = session })
    end
    if not session.cwd or session.cwd == "" or not pix.fs.exists(session.cwd) then
      pix.error({
        message = ("the folder of %s is gone: %s"):format(name, pix.ui.style(session.cwd or "unknown")),
        hint = "To go on in another one, run there: pi --fork "
          .. require("lib.shell").quote(pix.ui.style(session.file)),
      })
    end
    local argv = { "pi", "--session", session.file, table.unpack(args.pi_args) }
    if ctx.via == "cli" and not ctx.json then
      pix.become(argv, { cwd = session.cwd })
    end
    return { argv = argv, cwd = session.cwd }
  end,
})
