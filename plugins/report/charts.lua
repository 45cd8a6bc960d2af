-- The timeline and the curve of the cost, as HTML and SVG that scale to any width.

local dollars = require("lib.dollars")
local escaped = require("lib.escaped")
local spans_of = require("report.spans")
local words = require("report.words")

local KINDS = { "working", "checking", "waiting", "landing" }

---@class pix.Period
---@field from number In Unix seconds.
---@field to number

---@param period pix.Period
---@param time number
---@return number percent
local function position(period, time)
  return (time - period.from) / math.max(period.to - period.from, 1) * 100
end

---@param period pix.Period
---@return string
local function axis(period)
  local length, ticks = period.to - period.from, {}
  local format = length < 600 and "%H:%M:%S" or length < 86400 and "%H:%M" or "%m-%d %H:%M"
  for i = 0, 2 do
    ticks[i + 1] = ("<span>%s</span>"):format(os.date(format, math.floor(period.from + length * i / 2)))
  end
  return ('<div class="row"><span></span><div class="axis">%s</div></div>'):format(table.concat(ticks))
end

---@param lanes { entry: pix.ReportEntry, spans: pix.TimeSpan[] }[]
---@param period pix.Period
---@return string
local function timeline(lanes, period)
  local lines, legend = {}, {}
  for i, kind in ipairs(KINDS) do
    legend[i] = ('<span><i class="%s"></i>%s</span>'):format(kind, kind)
  end
  lines[1] = ('<h2>Timeline</h2><p class="legend">%s</p>'):format(table.concat(legend))
  for _, lane in ipairs(lanes) do
    local bars = {}
    for i, span in ipairs(lane.spans) do
      local left, title =
        position(period, span.from), ("%s for %s"):format(span.kind, words.duration(span.to - span.from))
      local bar = '<i class="%s" style="left:%.2f%%;width:%.2f%%" title="%s"></i>'
      bars[i] = bar:format(span.kind, left, position(period, span.to) - left, title)
    end
    local entry = lane.entry
    local row = '<div class="row"><a href="#%s" class="%s">%s</a><div class="lane">%s</div></div>'
    local name = entry.label or words.title(entry) or entry.name
    lines[#lines + 1] = row:format(escaped(entry.id), entry.phase, escaped(name), table.concat(bars))
  end
  return table.concat(lines, "\n") .. axis(period)
end

--- pix knows a delegation's cost at the end of each round, and lets it grow evenly during the round.
---@param lanes { entry: pix.ReportEntry }[]
---@param period pix.Period
---@return string
local function cost_curve(lanes, period)
  local changes = {}
  for _, lane in ipairs(lanes) do
    local before, rounds = 0, lane.entry.rounds
    for i, round in ipairs(rounds) do
      local cost = i == #rounds and lane.entry.cost or round.cost or before
      local from = pix.unix_time(round.started_at)
      local to = math.max(round.ended_at and pix.unix_time(round.ended_at) or period.to, from + 0.001)
      local rate = math.max(cost - before, 0) / (to - from)
      table.move({ { at = from, by = rate }, { at = to, by = -rate } }, 1, 2, #changes + 1, changes)
      before = math.max(cost, before)
    end
  end
  table.sort(changes, function(one, other)
    return one.at < other.at
  end)
  local total, rate, at = 0, 0, period.from
  for _, change in ipairs(changes) do
    total, rate, at = total + rate * (change.at - at), rate + change.by, change.at
    change.total = total
  end
  if total <= 0 then
    return ""
  end
  local points = {}
  for i, change in ipairs(changes) do
    points[i] = ("%.2f,%.2f"):format(position(period, change.at), 100 - change.total / total * 100)
  end
  local chart = '<h2>Cost over time</h2><div class="row"><div class="scale"><span>%s</span><span>$0</span></div>'
    .. '<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="The cost grows to %s">'
    .. '<polygon points="0,100 %s 100,0 100,100"/></svg></div>%s'
  return chart:format(dollars(total), dollars(total), table.concat(points, " "), axis(period))
end

---@param report pix.Report
---@return string
return function(report)
  local lanes, period = {}, { from = math.huge, to = 0 }
  for _, section in ipairs(words.SECTIONS) do
    for _, entry in ipairs(report[section.list]) do
      local spans = entry.rounds and spans_of(entry) or {}
      lanes[#lanes + 1] = spans[1] and { entry = entry, spans = spans }
      for _, span in ipairs(spans) do
        period.from, period.to = math.min(period.from, span.from), math.max(period.to, span.to)
      end
    end
  end
  table.sort(lanes, function(one, other)
    return one.spans[1].from < other.spans[1].from
  end)
  return lanes[1] and timeline(lanes, period) .. cost_curve(lanes, period) or ""
end
