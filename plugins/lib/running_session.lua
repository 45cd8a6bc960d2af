-- Finds a running session by its id alone, without the index, and also if it is open twice.

local LOOKS, PAUSE = 250, 0.02

---@param id string
---@return pix.Session?
return function(id)
  for _ = 1, LOOKS do
    for _, session in ipairs(pix.sessions.list({ live = true })) do
      if session.id == id then
        return session
      end
    end
    -- No listing has a session while its host is being replaced, although it runs.
    if pix.sessions.state(id) ~= "running" then
      return nil
    end
    pix.sleep(PAUSE)
  end
end
