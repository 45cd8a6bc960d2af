-- Full-text search over all sessions, and the index under it.

local params = require("lib.params")
local status = require("lib.status")

local ROLES = { "user", "assistant", "custom", "summary", "name", "tool", "tool_output" }
local HITS = 20
local HITS_OF_A_SESSION = 3
--- So much of an entry's id is enough for `pix show --at`.
local ENTRY_CHARACTERS = 8
local MOST_HITS_FOR_A_MODEL = 25

local settings = pix.settings({ { name = "scope", choices = { "project", "all" }, default = "project" } })
local is_whole_history = settings.scope == "all"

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

---@param hit pix.Hit
---@param facts string[]
---@return string
local function heading(hit, facts)
  facts[#facts + 1] = not status.has_usual_harness(hit) and status.harness(hit) or nil
  return ("%s  %s  %s"):format(
    pix.ui.style(pix.ui.fit(hit.short_id, 80), "cyan"),
    pix.ui.style(pix.ui.fit(hit.name or hit.title or "", 36), "bold"),
    pix.ui.style(table.concat(facts, " · "), "dim")
  )
end

--- Each session once, in the order of its best hit.
---@param hits pix.Hit[]
---@return string
local function grouped(hits)
  local groups, of_session, blocks, most = {}, {}, {}, 0
  for _, hit in ipairs(hits) do
    local lines = of_session[hit.short_id]
    if not lines then
      lines = { heading(hit, { pix.ui.fit(status.project(hit) or "", 20) }) }
      groups[#groups + 1], of_session[hit.short_id] = lines, lines
    end
    local facts = { hit.role }
    facts[#facts + 1] = pix.ui.time(hit.at)
    facts[#facts + 1] = hit.entry and "--at " .. pix.ui.fit(hit.entry, 80):sub(1, ENTRY_CHARACTERS)
    lines[#lines + 1] = ("  %s\n    %s"):format(
      pix.ui.style(table.concat(facts, " · "), "dim"),
      highlighted(hit)
    )
    most = math.max(most, #lines - 1)
  end
  for i, lines in ipairs(groups) do
    blocks[i] = table.concat(lines, "\n")
  end
  local advice = "`pix show ID --at ENTRY` opens a hit."
    .. (most == HITS_OF_A_SESSION and " `--session ID` finds all of a session's." or "")
  return table.concat(blocks, "\n\n") .. "\n\n" .. pix.ui.style(advice, "dim")
end

---@param hits pix.Hit[]
---@param ctx pix.Context
---@return string
local function render(hits, ctx)
  if #hits == 0 or ctx.terminal then
    return hits[1] and grouped(hits) or "Nothing found."
  end
  local blocks = {}
  for i, hit in ipairs(hits) do
    local facts = { hit.role, pix.ui.fit(status.project(hit) or "", 20), pix.ui.time(hit.at) }
    blocks[i] = heading(hit, facts) .. "\n  " .. highlighted(hit)
  end
  return table.concat(blocks, "\n")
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
    local filter = params.checked(args)
    if
      ctx.via ~= "slash"
      and ctx.session
      and not (is_whole_history or require("lib.is_typed_in_pi")(ctx))
    then
      filter["local"], filter.same_project_as = true, ctx.session.cwd or ctx.cwd
    end
    local lists = require("lib.machines").gather("search", filter, function(options)
      options.query, options.role, options.roles = nil, nil, options.role
      -- So that one session cannot fill the screen.
      options.per_session = ctx.terminal and not ctx.json and not options.session and HITS_OF_A_SESSION or nil
      return pix.sessions.search(query, options)
    end)
    local hits = interleaved(lists, args.limit or HITS)
    if #hits == 0 and ctx.via == "cli" then
      local hint = nil
      if not query:find("[%w\128-\255]") then
        hint = "Only words are searched, and the query has none."
      elseif not args.tools then
        hint = "--tools also searches tool output."
      end
      pix.error({ message = "nothing found", hint = hint, data = hits })
    end
    return hits
  end,
  render = render,
})

pix.command({
  name = "search_sessions",
  group = "Tools",
  description = {
    default = ("Search %s sessions, past and running. "):format(
      is_whole_history and "all" or "this project's"
    ) .. 'Every word must match in one message; "quote" phrases, and end a prefix with *.',
    small = "Find old conversations. Put one or two words in query.",
  },
  params = {
    { name = "query", positional = true, required = true },
    { name = "project", help = "A folder's name" },
    { name = "session", type = "session", closed = true },
    { name = "since", type = "time" },
    { name = "tools", type = "boolean", help = "Also search tool output" },
    { name = "limit", type = "integer", default = 10, help = "At most " .. MOST_HITS_FOR_A_MODEL },
  },
  tool = true,
  read_only = true,
  run = function(args, ctx)
    local query = args.query
    -- What a model finds goes to its provider, which may never have seen another project.
    args.same_project_as = not is_whole_history and ((ctx.session or {}).cwd or ctx.cwd or ".") or nil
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
    if index.kept.transcripts > 0 then
      lines[#lines + 1] = ("Kept: %s, %.1f MB, in %s"):format(
        require("lib.count")(index.kept.transcripts, "transcript"),
        index.kept.bytes / 1e6,
        index.kept.folder
      )
    end
    table.move(index.problems, 1, #index.problems, #lines + 1, lines)
    return pix.ui.style(table.concat(lines, "\n"))
  end,
})
