-- What the sessions have cost.

local params = require("lib.params")

local BAR_WIDTH = 10
local LABEL_WIDTH = 28
local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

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

---@param share number
---@return string
local function bar(share)
  local eighths = math.floor(math.max(share, 0) * BAR_WIDTH * 8 + 0.5)
  return ("█"):rep(eighths // 8) .. EIGHTHS[eighths % 8]
end

--- Models and folders differ at their ends.
---@param label string
---@param by string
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
    cost = { text = ("$%.2f"):format(sum.cost), style = style },
    input = brief(sum.tokens.input),
    output = brief(sum.tokens.output),
    read = brief(sum.tokens.cache_read),
    written = brief(sum.tokens.cache_write),
    hits = sum.cache_hit_rate and ("%.0f%%"):format(sum.cache_hit_rate * 100),
  }
end

pix.command({
  name = "stats",
  group = "History",
  description = "Sum up cost, tokens and cache hits. History that forks share counts once.",
  params = params.and_filters({
    {
      name = "by",
      choices = { "day", "model", "project", "session" },
      default = "day",
      help = "A row for each",
    },
    params.ONE_SESSION,
    { name = "roll_up", type = "boolean", help = "Count a delegate's cost as its parent's" },
  }),
  run = function(args)
    local stats = pix.sessions.stats(params.checked(args))
    -- The latest days, or else the costliest rows. The total stays that of all.
    local excess = math.max(0, #stats.rows - (args.limit or #stats.rows))
    local first = args.by == "day" and excess + 1 or 1
    stats.rows = pix.array(table.move(stats.rows, first, first + #stats.rows - excess - 1, 1, {}))
    return stats
  end,
  render = function(stats, ctx)
    local rows, highest = {}, 0
    for _, sum in ipairs(stats.rows) do
      highest = math.max(highest, sum.cost)
    end
    for i, sum in ipairs(stats.rows) do
      rows[i] = row(sum)
      rows[i].label = ctx.terminal and shortened(sum.label or "", stats.by) or sum.label
      rows[i].bar = ctx.terminal and highest > 0 and { text = bar(sum.cost / highest), style = "cyan" } or nil
    end
    rows[#rows + 1] = row(stats.total, "bold")
    return pix.ui.table(rows, {
      { key = "label", title = stats.by:upper() },
      { key = "cost", right = true },
      { key = "bar", title = "" },
      { key = "input", right = true, shrink = true },
      { key = "output", right = true },
      { key = "read", title = "CACHED", right = true },
      { key = "written", right = true, shrink = true },
      { key = "hits", right = true },
    })
  end,
})
