-- Full-text search over all sessions, and the index under it.

local params = require("lib.params")

local ROLES = { "user", "assistant", "custom", "summary", "name", "tool", "tool_output" }
local HITS = 20
local MOST_HITS_FOR_A_MODEL = 25

---@param hit pix.Hit
---@return string
local function highlighted(hit)
  local pieces, at = {}, 1
  for _, range in ipairs(hit.highlights) do
    pieces[#pieces + 1] = hit.snippet:sub(at, range[1])
      .. pix.ui.style(hit.snippet:sub(range[1] + 1, range[2]), "yellow")
    at = range[2] + 1
  end
  return table.concat(pieces) .. hit.snippet:sub(at)
end

---@param hits pix.Hit[]
---@return string
local function render(hits)
  local blocks = {}
  for i, hit in ipairs(hits) do
    local facts = { hit.role, pix.ui.fit(hit.cwd and hit.cwd:match("[^/]*$") or "", 20), pix.ui.time(hit.at) }
    blocks[i] = ("%s  %s  %s\n  %s"):format(
      pix.ui.style(pix.ui.fit(hit.short_id, 80), "cyan"),
      pix.ui.style(pix.ui.fit(hit.name or hit.title or "", 36), "bold"),
      pix.ui.style(table.concat(facts, " · "), "dim"),
      highlighted(hit)
    )
  end
  return #hits > 0 and table.concat(blocks, "\n") or "Nothing found."
end

--- Scores from different indexes do not compare, so the machines take turns.
---@param lists pix.Hit[][]
---@param most integer
---@return pix.Hit[]
local function interleaved(lists, most)
  local hits, rank, count_before = pix.array(), 0, -1
  while #hits > count_before do
    rank, count_before = rank + 1, #hits
    for _, list in ipairs(lists) do
      hits[#hits + 1] = #hits < most and list[rank] or nil
    end
  end
  return hits
end

pix.command({
  name = "search",
  group = "History",
  description = 'Search all sessions. Every word must match; "a phrase" matches in order, and a final * any ending.',
  params = params.and_filters({
    { name = "query", positional = true, required = true, many = true, help = "The words" },
    { name = "tools", type = "boolean", help = "Also search tool output, which reads the files" },
    { name = "role", choices = ROLES, many = true, help = "Only this kind of text" },
    params.ONE_SESSION,
    params.LOCAL,
  }),
  run = function(args, ctx)
    local query = table.concat(args.query, " ")
    local lists = require("lib.machines").gather("search", params.checked(args), function(options)
      options.query, options.role, options.roles = nil, nil, options.role
      return pix.sessions.search(query, options)
    end)
    local hits = interleaved(lists, args.limit or HITS)
    if #hits == 0 and ctx.via == "cli" then
      local hint = not query:find("[%w\128-\255]") and "Only words are searched, and the query has none."
        or not args.tools and "--tools also searches tool output."
        or nil
      pix.error({ message = "nothing found", hint = hint, data = hits })
    end
    return hits
  end,
  render = render,
})

pix.command({
  name = "search_sessions",
  group = "Tools",
  description = "Search the text of all Pi sessions, past and running. "
    .. 'Every word must match in one message; "quote" phrases, and end a prefix with *.',
  params = {
    { name = "query", positional = true, required = true },
    { name = "project", help = "A folder's name" },
    { name = "session", type = "session", closed = true },
    { name = "since", type = "time" },
    { name = "tools", type = "boolean", help = "Also search tool output" },
    { name = "limit", type = "integer", default = 10, help = "At most " .. MOST_HITS_FOR_A_MODEL },
  },
  tool = true,
  run = function(args)
    local query = args.query
    args.query, args.limit = nil, math.max(1, math.min(args.limit, MOST_HITS_FOR_A_MODEL))
    return pix.sessions.search(query, args)
  end,
  render = render,
})

pix.command({
  name = "index",
  group = "History",
  description = "Bring the session index up to date, and report on it. Other commands catch up by themselves.",
  params = { { name = "rebuild", type = "boolean", help = "Build it anew from the session files" } },
  run = function(args)
    return pix.sessions.index({ rebuild = args.rebuild })
  end,
  render = function(index)
    local lines = {
      ("%d sessions in %s. Read %.1f MB from %d files."):format(
        index.sessions,
        index.file,
        index.bytes_read / 1e6,
        index.files_read
      ),
      "Folders: " .. table.concat(index.folders, ", "),
    }
    table.move(index.problems, 1, #index.problems, #lines + 1, lines)
    return pix.ui.style(table.concat(lines, "\n"))
  end,
})
