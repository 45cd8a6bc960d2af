-- What the sessions have cost.

local bar = require("lib.bar")
local estimates = require("lib.estimates")
local params = require("lib.params")

local BAR_WIDTH = 10
-- With these, a day and its models fit in 60 columns.
local SPLIT_BAR_WIDTH = 12
local LABEL_WIDTH = 24
local IS_TIME = { day = true, week = true, month = true }
local HAS_COLOURS = { model = true, harness = true }
---@type pix.Style[]
local COLOURS = { "cyan", "magenta", "yellow", "green", "blue", "red" }

---@param count integer
---@return string
local function brief(count)
  for _, unit in ipairs({ { 1e9, "G" }, { 1e6, "M" }, { 1e3, "k" } }) do
    if count >= unit[1] then
      return ("%.1f%s"):format(count / unit[1], unit[2])
    end
  end
  return tostring(count)
end

--- Models and folders differ at their ends.
---@param label string
---@param by string?
---@return string
local function shortened(label, by)
  local rest = label
  while by ~= "session" and #rest >= LABEL_WIDTH and rest:find("/.", 2) do
    rest = rest:match("/.+", 2)
  end
  return pix.ui.fit((rest == label and "" or "…") .. rest, LABEL_WIDTH)
end

---@param sum pix.Sum
---@param style pix.Style?
---@return table<string, pix.Cell>
local function row(sum, style)
  return {
    label = { text = sum.label or "total", style = style },
    cost = { text = estimates.cell(sum), style = style },
    input = brief(sum.tokens.input),
    output = brief(sum.tokens.output),
    read = brief(sum.tokens.cache_read),
    written = brief(sum.tokens.cache_write),
    hits = sum.cache_hit_rate and ("%.0f%%"):format(sum.cache_hit_rate * 100),
  }
end

--- The rows that have one key are next to each other.
---@param stats pix.Stats
---@return pix.Sum[][]
local function groups_of(stats)
  local groups = {}
  for i, sum in ipairs(stats.rows) do
    if i == 1 or sum.key ~= stats.rows[i - 1].key then
      groups[#groups + 1] = {}
    end
    table.insert(groups[#groups], sum)
  end
  return groups
end

--- The latest times, or else the costliest groups. A group's rows stay together.
---@param stats pix.Stats
---@param limit integer
---@return pix.Sum[]
local function limited(stats, limit)
  local groups, kept = groups_of(stats), pix.array()
  for i, group in ipairs(groups) do
    if (IS_TIME[stats.by] and #groups + 1 - i or i) <= limit then
      table.move(group, 1, #group, #kept + 1, kept)
    end
  end
  return kept
end

--- A model or a harness has one colour in all rows. The costliest get the first colours, and the rest share the last.
---@param stats pix.Stats
---@return fun(sum: pix.Sum): pix.Style
local function colouring(stats)
  local field = HAS_COLOURS[stats.then_by] and "then_key" or stats.then_by and HAS_COLOURS[stats.by] and "key"
  local costs, keys, styles = {}, {}, {}
  for _, sum in ipairs(stats.rows) do
    local key = sum[field] or ""
    keys[#keys + 1] = not costs[key] and key or nil
    costs[key] = (costs[key] or 0) + sum.cost
  end
  table.sort(keys, function(a, b)
    return costs[a] > costs[b] or costs[a] == costs[b] and a < b
  end)
  for i, key in ipairs(keys) do
    styles[key] = COLOURS[i] or "dim"
  end
  return function(sum)
    return styles[sum[field] or ""]
  end
end

---@param group pix.Sum[]
---@return pix.Sum
local function total_of(group)
  local total = { cost = 0, tokens = { input = 0, output = 0, cache_read = 0, cache_write = 0 } }
  for _, sum in ipairs(group) do
    total.cost = total.cost + sum.cost
    total.estimated, total.unpriced = total.estimated or sum.estimated, total.unpriced or sum.unpriced
    for kind, count in pairs(total.tokens) do
      total.tokens[kind] = count + sum.tokens[kind]
    end
  end
  local all_input = total.tokens.input + total.tokens.cache_read + total.tokens.cache_write
  total.cache_hit_rate = all_input > 0 and total.tokens.cache_read / all_input or nil
  return total
end

--- Each row has a bar. A group of several models or harnesses also gets a row, with a bar in all their colours.
---@param stats pix.Stats
---@return table<string, pix.Cell>[]
local function rows_with_bars(stats)
  local is_split, colour_of, lines, highest = HAS_COLOURS[stats.then_by], colouring(stats), {}, 0
  for _, group in ipairs(groups_of(stats)) do
    local first = #lines + 1
    lines[first] = is_split and group[2] and { sum = total_of(group), parts = group } or nil
    for _, sum in ipairs(group) do
      lines[#lines + 1] = { sum = sum, parts = { sum } }
    end
    lines[first].label = shortened(group[1].label or "", stats.by)
    for at = first, #lines do
      highest = math.max(highest, lines[at].sum.cost)
    end
  end
  local rows = {}
  for i, line in ipairs(lines) do
    local sum, parts = line.sum, {}
    for at, part in ipairs(line.parts) do
      parts[at] = { share = highest > 0 and part.cost / highest or 0, style = colour_of(part) }
    end
    rows[i] = row(sum)
    rows[i].label, rows[i].bar = line.label or "", bar(parts, is_split and SPLIT_BAR_WIDTH or BAR_WIDTH)
    rows[i].then_label = sum.then_label
      and { text = shortened(sum.then_label, stats.then_by), style = is_split and colour_of(sum) or nil }
  end
  return rows
end

---@param stats pix.Stats
---@param ctx pix.Context
---@return string
local function render(stats, ctx)
  local rows = ctx.terminal and rows_with_bars(stats) or {}
  for i, sum in ipairs(ctx.terminal and {} or stats.rows) do
    rows[i] = row(sum)
    rows[i].then_label = sum.then_label
  end
  rows[#rows + 1] = row(stats.total, "bold")
  -- A bar that was cut would mislead, so numbers give way to it.
  local is_wide = ctx.terminal and stats.then_by ~= nil
  local columns = {
    { key = "label", title = stats.by:upper() },
    { key = "cost", right = true },
    { key = "bar", title = "" },
    { key = "input", right = true, shrink = true },
    { key = "output", right = true, shrink = is_wide },
    { key = "read", title = "CACHED", right = true, shrink = is_wide },
    { key = "written", right = true, shrink = true },
    { key = "hits", right = true, shrink = is_wide },
  }
  if stats.then_by then
    table.insert(columns, 2, { key = "then_label", title = stats.then_by:upper() })
  end
  local lines = { pix.ui.table(rows, columns) }
  lines[#lines + 1] = stats.total.estimated
      and pix.ui.style("~ Estimated from tokens, at list prices.", "dim")
    or nil
  lines[#lines + 1] = estimates.about_unpriced({ stats.total })
  return table.concat(lines, "\n")
end

pix.command({
  name = "stats",
  group = "History",
  description = "Sum up cost, tokens and cache hits. History that forks share counts once.",
  params = params.and_filters({
    {
      name = "by",
      choices = { "day", "week", "month", "model", "project", "session", "harness" },
      many = true,
      default = "day",
      help = "A row for each; a second --by splits those rows",
    },
    params.ONE_SESSION,
    { name = "roll_up", type = "boolean", help = "Count a delegate's cost as its parent's" },
  }),
  run = function(args)
    if #args.by > 2 or args.by[2] and args.by[1] == args.by[2] then
      pix.error({ kind = "usage", message = "--by takes one grouping, or two different ones" })
    end
    local stats = pix.sessions.stats(params.checked(args))
    -- The total stays that of all.
    stats.rows = args.limit and limited(stats, args.limit) or stats.rows
    return stats
  end,
  render = render,
})
