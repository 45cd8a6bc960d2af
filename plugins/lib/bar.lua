-- A bar of block characters, in one colour or several.

local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

--- Each part has its share of `width`. A character has one colour, so only the bar's end is drawn in eighths.
---@param parts { share: number, style: pix.Style }[]
---@param width integer
---@return { text: string, style: pix.Style }[]? pieces Nil for a bar that is too short to see.
return function(parts, width)
  local whole = 0
  for _, part in ipairs(parts) do
    whole = whole + math.max(part.share, 0)
  end
  local eighths = math.floor(whole * width * 8 + 0.5)
  local cells, pieces, drawn, reached = (eighths + 7) // 8, {}, 0, 0
  for _, part in ipairs(parts) do
    reached = reached + math.max(part.share, 0)
    local up_to = math.min(math.floor(reached * width + 0.5), cells)
    up_to = reached == whole and cells or up_to
    if up_to > drawn then
      local length = math.min(up_to * 8, eighths) - drawn * 8
      pieces[#pieces + 1] = { text = ("█"):rep(length // 8) .. EIGHTHS[length % 8], style = part.style }
      drawn = up_to
    end
  end
  return pieces[1] and pieces or nil
end
