-- A session as lists show it.

local status = {}

local STYLES = { working = "cyan", waiting = "cyan", needs_you = "yellow", unseen = "yellow", idle = "green" }

---@param session pix.Session
---@return string
function status.word(session)
  if session.waiting then
    return "waiting"
  end
  return session.status == "idle" and session.unseen and "unseen" or session.status
end

---@param session pix.Session
---@return pix.Span
function status.cell(session)
  local word = status.word(session)
  return { text = word, style = STYLES[word] or "dim" }
end

--- One session can be open in two Pis.
---@param session pix.Session
---@param current pix.Session?
---@return boolean
function status.is_current(session, current)
  return current ~= nil and current.id == session.id and current.pid == session.pid
end

--- What to call it in a line.
---@param session { name?: string, title?: string, short_id: string }
---@return string
function status.label(session)
  return pix.ui.fit(session.name or session.title or session.short_id, 60)
end

--- What to call it in a sentence, where a title would mislead.
---@param session { name?: string, short_id: string }
---@return string
function status.name(session)
  return pix.ui.fit(session.name or session.short_id, 80)
end

--- Lists name only the other harnesses.
---@param session { harness: pix.Harness }
---@return boolean
function status.has_usual_harness(session)
  return session.harness == pix.harnesses.get().id
end

---@param session { harness: pix.Harness }
---@return string
function status.harness(session)
  return pix.harnesses.get(session.harness).title
end

--- The last part of its repository's path.
---@param session { project?: string, cwd?: string }
---@return string?
function status.project(session)
  local folder = session.project or session.cwd
  return folder and (folder:match("^.*/(.*)") or folder)
end

--- Its window layer.
---@param session { terminal?: pix.Terminal }
---@return string?
function status.layer(session)
  return (session.terminal or {}).layer
end

--- Tells the windows that pix opened apart. Nil for any other.
---@param terminal pix.Terminal?
---@return string?
function status.marker(terminal)
  return terminal and terminal.marker
end

return status
