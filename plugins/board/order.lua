-- Sorts sessions into the board's groups.

local HOME = pix.paths().home .. "/"
local NO_PRIORITY = 4

---@class pix.BoardEntry
---@field session pix.BoardItem
---@field key string Ids begin with the time, so older sessions come first.
---@field depth integer
---@field rank integer The most urgent of itself and its delegates.
---@field children pix.BoardEntry[]

---@class pix.BoardGroup
---@field title string
---@field entries pix.BoardEntry[]

---@param session pix.BoardItem
---@param has_parent boolean A delegate's result is for its parent to see.
---@return integer
local function rank(session, has_parent)
  local delegation, need = session.delegation, 2
  local awaits_review = delegation and delegation.ended_at and delegation.agent ~= ""
  local phase = delegation and delegation.phase
  if session.status == "needs_you" or phase == "needs_you" then
    need = 0
  elseif awaits_review or (session.unseen and not has_parent) then
    need = 1
  elseif phase == "queued" or phase == "blocked" then
    need = 3
  end
  return need * 10 + (session.priority or NO_PRIORITY)
end

---@param entries pix.BoardEntry[]
local function sort(entries)
  for _, entry in ipairs(entries) do
    sort(entry.children)
    entry.rank = math.min(entry.rank, entry.children[1] and entry.children[1].rank or entry.rank)
  end
  table.sort(entries, function(a, b)
    if a.rank ~= b.rank then
      return a.rank < b.rank
    end
    return a.key < b.key
  end)
end

---@param entry pix.BoardEntry
---@param depth integer
---@param into pix.BoardEntry[]
local function flatten(entry, depth, into)
  entry.depth, into[#into + 1] = depth, entry
  for _, child in ipairs(entry.children) do
    flatten(child, depth + 1, into)
  end
end

---@param session pix.Session
---@return string
local function project(session)
  local cwd = session.cwd or "?"
  if session.host then
    return ("%s:%s"):format(session.host, cwd)
  end
  return (cwd .. "/"):sub(1, #HOME) == HOME and "~" .. cwd:sub(#HOME) or cwd
end

---@param sessions pix.BoardItem[]
---@return pix.BoardGroup[]
return function(sessions)
  ---@type table[], table<string, table>, table[]
  local entries, by_id, roots = {}, {}, {}
  for i, session in ipairs(sessions) do
    local asked_at = session.delegation and session.delegation.backlog and session.delegation.started_at
    entries[i] =
      { session = session, children = {}, key = (asked_at or "") .. session.id .. (session.pid or "") }
    by_id[(session.host or "") .. session.id] = entries[i]
  end
  for _, entry in ipairs(entries) do
    local session = entry.session
    ---@type table?
    local parent = session.parent and by_id[(session.host or "") .. session.parent]
    -- Files can be edited into a circle of parents.
    local above = parent
    while above and above ~= entry do
      above = above.parent
    end
    parent = not above and parent or nil
    entry.parent, entry.rank = parent, rank(session, parent ~= nil)
    table.insert(parent and parent.children or roots, entry)
  end
  sort(roots)
  local groups, by_title = {}, {}
  for _, root in ipairs(roots) do
    local title = project(root.session)
    if not by_title[title] then
      by_title[title] = { title = title, entries = {} }
      groups[#groups + 1] = by_title[title]
    end
    flatten(root, 0, by_title[title].entries)
  end
  return groups
end
