-- Finds a running session by its id alone, without the index, and also if it is open twice.

---@param id string
---@return pix.Session?
return function(id)
  for _, session in ipairs(pix.sessions.list({ live = true })) do
    if session.id == id then
      return session
    end
  end
end
