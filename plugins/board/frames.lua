-- Decides when the board is drawn: soon after a change, and now and then because ages change.
--
-- One loop draws every frame, and whoever asks for one only wakes it. A task of the asker's own would be cancelled
-- with the asker.

--- Changes that come together are drawn once.
local FRAME_SECONDS = 0.01
local TICK_SECONDS = 5

local frames = {}

local is_due = false
---@type pix.Task?
local pause

function frames.request()
  is_due = true
  if pause then
    pause:cancel()
  end
end

--- Never returns.
---@param draw fun()
function frames.keep_drawing(draw)
  while true do
    if not is_due then
      pause = pix.task(function()
        pix.sleep(TICK_SECONDS)
      end)
      pcall(pause.wait, pause)
    end
    pix.sleep(FRAME_SECONDS)
    is_due = false
    draw()
  end
end

return frames
