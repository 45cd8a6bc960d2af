-- A person's comments on a diff. They are stored at once, and stay until they have been sent.

local patch = require("board.diff.patch")

local comments = {}

local PREFIX = "comments/"
local MOST_QUOTED, QUOTED_BYTES = 40, 400
local OPENING = "I have reviewed your diff. Deal with each comment, and then give your result again."
local WAS_NOT_HEARD = { failed = true, cancelled = true, aborted = true }

---@class pix.ReviewComment
---@field id string
---@field text string
---@field path? string Without one, it is about the whole work.
---@field place? string Its lines, in words.
---@field code? string
---@field last? { number: integer, line: string } By this its last line is found again.

---@param line string
---@return string
local function as_stored(line)
  return pix.ui.style(line:sub(1, QUOTED_BYTES)) .. (#line > QUOTED_BYTES and "…" or "")
end

--- Where lines of one file are, and what they say. On its heading, the comment is about the whole file.
---@param read pix.Patch
---@param first integer
---@param last integer
---@return pix.ReviewComment
function comments.about(read, first, last)
  local comment, code, old, new =
    { id = pix.uuid(), text = "", path = (patch.file_at(read, last) or {}).path }, {}, {}, {}
  for at = first, last do
    local line, number = read.lines[at], read.numbers[at]
    if number then
      local side = line:find("^%-") and old or new
      side[1], side[2] = side[1] or number, number
      code[#code + 1] = #code < MOST_QUOTED and as_stored(line) or #code == MOST_QUOTED and "…" or nil
      comment.last = { number = number, line = as_stored(line) }
    end
  end
  local side = new[1] and new or old
  if side[1] then
    comment.place = (side[1] == side[2] and "line %d" or "lines %d-%d"):format(side[1], side[2])
      .. (side == old and " of the old file" or "")
    comment.code = table.concat(code, "\n")
  end
  return comment
end

--- The line of the diff under which each belongs. One whose code has changed since has none.
---@param read pix.Patch
---@param all pix.ReviewComment[]
---@return table<pix.ReviewComment, integer>
function comments.locate(read, all)
  local found, position_of = {}, {}
  for position, file in ipairs(all[1] and read.files or {}) do
    position_of[pix.ui.style(file.path)] = position
  end
  for _, comment in ipairs(all) do
    local position, last = position_of[pix.ui.style(comment.path or "")], comment.last
    local start = position and read.file_starts[position]
    found[comment] = not last and start or nil
    for at = start or 1, start and last and (read.file_starts[position + 1] or #read.lines + 1) - 1 or 0 do
      if last and read.numbers[at] == last.number and as_stored(read.lines[at]) == last.line then
        found[comment] = at
      end
    end
  end
  return found
end

---@param comment pix.ReviewComment
---@return string
function comments.place(comment)
  return comment.path and table.concat({ comment.path, comment.place }, ", ") or "The whole work"
end

---@param all pix.ReviewComment[]
---@return string
function comments.message(all)
  local paragraphs = { OPENING }
  for i, comment in ipairs(all) do
    local parts = { ("%d. %s"):format(i, comments.place(comment)) }
    parts[#parts + 1] = comment.code and require("lib.quoted")(comment.code)
    paragraphs[i + 1] = table.concat(parts, "\n") .. "\n" .. comment.text
  end
  return table.concat(paragraphs, "\n\n")
end

---@param id string A delegation's.
---@return pix.ReviewComment[]
function comments.of(id)
  return (pix.store.get(PREFIX .. id) or {}).comments or {}
end

--- Another board may be open on the same diff, so each change is made to what is stored by then.
---@param id string
---@param gone table<string, boolean> By the comments' ids.
---@param new pix.ReviewComment? It takes the place of the first that goes.
local function change(id, gone, new)
  pix.store.update(PREFIX .. id, function(stored)
    local kept, unplaced = {}, new
    for _, comment in ipairs((stored or {}).comments or {}) do
      kept[#kept + 1] = not gone[comment.id] and comment or unplaced
      unplaced = not gone[comment.id] and unplaced or nil
    end
    kept[#kept + 1] = unplaced
    return kept[1] and { comments = kept, message = pix.uuid() } or nil
  end)
end

--- An empty text deletes it.
---@param id string
---@param comment pix.ReviewComment
---@param text string
function comments.save(id, comment, text)
  local new = {
    id = pix.uuid(),
    text = text,
    path = comment.path,
    place = comment.place,
    code = comment.code,
    last = comment.last,
  }
  change(id, { [comment.id] = true }, text:find("%S") and new or nil)
end

--- As one message, which arrives once even if the board is killed and they are sent again.
---@param delegation pix.Delegation
---@param when_sent fun()
---@return integer count
function comments.send(delegation, when_sent)
  local stored, sent = pix.store.get(PREFIX .. delegation.id) or { comments = {} }, {}
  local session, earlier = { id = delegation.session }, stored.message and pix.mail.get(stored.message)
  if not stored.comments[1] then
    return 0
  elseif earlier and earlier.state == "queued" then
    pix.sessions.wake(session)
  elseif not earlier or WAS_NOT_HEARD[earlier.state] then
    local id = earlier and pix.uuid() or stored.message
    pix.send(
      session,
      comments.message(stored.comments),
      { id = id, mode = "follow_up", wake = true, anonymous = true }
    )
  end
  when_sent()
  for _, comment in ipairs(stored.comments) do
    sent[comment.id] = true
  end
  change(delegation.id, sent)
  return #stored.comments
end

--- How many each delegation has. Those of a forgotten one go.
---@return table<string, integer>
function comments.counts()
  local counts = {}
  for key, stored in pairs(pix.store.list(PREFIX)) do
    local id = key:sub(#PREFIX + 1)
    counts[id] = #stored.comments
    if not pix.delegations.get({ id = id }) then
      pix.store.delete(key)
    end
  end
  return counts
end

return comments
