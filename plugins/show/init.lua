-- Prints a session's conversation.

local params = require("lib.params")

---@param args table<string, any>
---@param ctx pix.Context
---@return pix.Extent
local function extent_of(args, ctx)
  local problem = nil
  if args.at and args.last then
    problem = "--at and --last do not go together"
  elseif args.html and (args.follow or ctx.json) then
    problem = "--html goes with neither --follow nor --json"
  elseif ctx.via ~= "cli" and (args.follow or args.html) then
    problem = (args.follow and "--follow" or "--html") .. " needs a shell"
  end
  if problem then
    pix.error({ kind = "usage", message = problem })
  end
  return { last = params.checked(args).last, at = args.at, tools = args.tools }
end

--- The list that `run` returns, without ever holding it.
---@param next_message fun(): pix.Said?
---@param pretty boolean
local function print_as_json(next_message, pretty)
  local before = "["
  for said in next_message do
    local json = pix.json.encode(said, { pretty = pretty })
    io.write(before, pretty and ("\n" .. json):gsub("\n", "\n  ") or json)
    before = ","
  end
  local closing = pretty and "\n]" or "]"
  print(before == "[" and "[]" or closing)
end

--- A session can be far larger than the memory at hand, so each message is printed as it is read.
---@param args table<string, any>
---@param ctx pix.Context
local function stream(args, ctx)
  local extent, session = extent_of(args, ctx), pix.sessions.get(args.target)
  local next_message = (args.follow and pix.sessions.follow or pix.sessions.read)(session, extent)
  if args.html then
    local html = require("show.html")
    local write = html.writer()
    print(html.opening(session))
    for said in next_message do
      print(write(said))
    end
    return print(html.ENDING)
  elseif ctx.json and not args.follow then
    return print_as_json(next_message, ctx.terminal)
  elseif args.at and not args.follow then
    -- Otherwise the hit would scroll out of sight.
    pix.ui.page()
  end
  local write, before = require("show.text")(ctx), ""
  for said in next_message do
    if args.follow then
      print(ctx.json and pix.json.encode(said) or write(said) .. "\n")
    else
      io.write(before, write(said), "\n")
      before = "\n"
    end
  end
end

pix.command({
  name = "show",
  group = "See",
  description = "Print a session's conversation: its active branch, as Markdown when piped.",
  params = {
    params.target({ closed = true }),
    { name = "last", type = "integer", help = "Only the last so many messages" },
    { name = "at", help = "From this entry on, as `pix search` gives it" },
    { name = "tools", type = "boolean", help = "With the tools' output, and edits as diffs" },
    { name = "html", type = "boolean", help = "As one web page that needs no other file" },
    { name = "follow", type = "boolean", help = "Go on printing new messages, until Ctrl+C" },
  },
  stream = stream,
  run = function(args, ctx)
    if args.follow and ctx.via == "cli" then
      return stream(args, ctx)
    end
    return pix.sessions.messages(args.target, extent_of(args, ctx))
  end,
  render = function(messages, ctx)
    local write, blocks = require("show.text")(ctx), {}
    for i, said in ipairs(messages) do
      blocks[i] = write(said)
    end
    return table.concat(blocks, "\n\n")
  end,
})

require("show.resume")
