-- Reads the keys while a diff is open.

local comments = require("board.diff.comments")
local count = require("lib.count")
local in_background = require("board.background")
local open = require("board.diff.open")
local patch = require("board.diff.patch")
local state = require("board.state")
local work = require("board.review")

local HELP = [[
↑ ↓  j k    Move. Also g, G, space, page up and page down.
← →  h l    Scroll sideways.
n  N        The next hunk. The one before.
]  [        The next file. The one before.
f  enter    Go to the list of files, and on to a file.
c           Comment on the line, or change that comment.
            An empty comment is deleted.
v           Begin a range for `c`, or drop it.
S           Send all comments to the delegate.
s           Show only what has changed since you sent some.
e           The output of a failed check or merge.
M  P  K     Merge. Open or update a pull request. Discard.
R           Have it resolve a conflict, and then land it.
r           Read the diff again.
esc  q      Go back. Unsent comments stay.]]

local FAR, SIDEWAYS = 1 << 40, 20
local MOVES = { down = 1, j = 1, up = -1, k = -1, g = -FAR, home = -FAR, G = FAR, ["end"] = FAR }
local PAGES = { pagedown = 1, [" "] = 1, pageup = -1 }
local SHIFTS = { right = SIDEWAYS, l = SIDEWAYS, left = -SIDEWAYS, h = -SIDEWAYS }

---@param review pix.OpenDiff
---@param line integer?
local function jump(review, line)
  review.cursor, review.top = line or review.cursor, line or review.top
end

---@param starts "hunk_starts"|"file_starts"
---@param is_forward boolean
---@return fun(review: pix.OpenDiff)
local function stepping(starts, is_forward)
  return function(review)
    local all = review.patch[starts]
    jump(
      review,
      all[is_forward and patch.position(all, review.cursor) + 1 or patch.position(all, review.cursor - 1)]
    )
  end
end

--- The summary's row under the cursor, if it is there.
---@param review pix.OpenDiff
---@return table
local function summary_row(review)
  return review.cursor < 1 and review.summary and review.summary[#review.summary + review.cursor] or {}
end

---@param review pix.OpenDiff
local function comment(review)
  local row, anchor = summary_row(review), review.anchor
  local at = row.file and row.file.line or review.cursor
  local first, last = math.min(anchor or at, at), math.max(anchor or at, at)
  if patch.file_at(review.patch, first) ~= patch.file_at(review.patch, last) then
    return state.warn("A range has to be in one file.")
  end
  local chosen = row.comment
    or (not anchor and (review.comments_at[at] or {})[1])
    or comments.about(review.patch, first, last)
  local function save(text)
    local ok, err = pcall(comments.save, review.delegation.id, chosen, text)
    if not ok then
      state.warn("That could not be stored: " .. tostring(err))
      state.question = { label = "Comment", text = text, done = save, may_be_empty = true }
      return
    end
    review.anchor = nil
    open.read_comments(review)
  end
  local label = "Comment on " .. (chosen.place or (chosen.path and "the file") or "the whole work")
  state.question = { label = label, text = chosen.text, done = save, may_be_empty = true }
end

---@param review pix.OpenDiff
local function send(review)
  local delegation = review.delegation
  if not review.comments[1] then
    return state.warn("There is no comment to send. `c` writes one.")
  end
  state.diff = nil
  in_background("Sending…", function()
    local sent = pix.lock("comments of " .. delegation.id, function()
      return comments.send(delegation, function()
        local record = require("delegate.records").get(delegation.id)
        if record and record.worktree then
          require("delegate.reviewed").mark(record, review.origin, review.content)
        end
      end)
    end)
    state.unsent[delegation.id] = nil
    return ("Sent %s to %s."):format(count(sent, "comment"), delegation.name)
  end, true)
end

--- So that what lands is what was shown.
---@param action fun(delegation: pix.Delegation, before: fun()?)
---@return fun(review: pix.OpenDiff)
local function on_what_is_shown(action)
  return function(review)
    action(open.latest(review), function()
      if pix.call("diff", { id = review.delegation.id, stat = true }).content ~= review.content then
        state.diff = state.diff and open.read(review.delegation, review.since_review)
        pix.error("Its work has changed since you opened the diff. Read it, then press again.")
      end
    end)
  end
end

---@type table<string, fun(review: pix.OpenDiff)>
local ACTIONS = {
  n = stepping("hunk_starts", true),
  N = stepping("hunk_starts", false),
  ["]"] = stepping("file_starts", true),
  ["["] = stepping("file_starts", false),
  tab = stepping("file_starts", true),
  backtab = stepping("file_starts", false),
  c = comment,
  S = send,
  M = on_what_is_shown(work.merge),
  P = on_what_is_shown(work.open_pull_request),
  R = on_what_is_shown(work.resolve),
  K = function(review)
    work.discard(open.latest(review))
  end,
  e = function(review)
    work.failure(open.latest(review))
  end,
  f = function(review)
    local position = math.max(patch.position(review.patch.file_starts, review.cursor), 1)
    review.cursor, review.top = position - #review.patch.files - 1, -FAR
  end,
  enter = function(review)
    local row = summary_row(review)
    jump(review, row.file and row.file.line or review.line_of[row.comment])
  end,
  v = function(review)
    review.anchor = not review.anchor and review.cursor > 0 and review.cursor or nil
  end,
  s = function(review)
    open.show(review.delegation, not review.since_review)
  end,
  r = function(review)
    open.show(review.delegation, review.since_review)
  end,
  ["?"] = function()
    state.page = { title = "Keys", texts = { { text = HELP } }, full = true, scroll = 0 }
  end,
}

---@param key string
---@param review pix.OpenDiff
return function(key, review)
  if key == "esc" and review.anchor then
    review.anchor = nil
  elseif key == "esc" or key == "q" then
    state.diff = nil
  elseif MOVES[key] then
    review.cursor = review.cursor + MOVES[key]
  elseif PAGES[key] then
    local lines = PAGES[key] * math.max(state.height - 4, 1)
    review.cursor, review.top = review.cursor + lines, review.top + lines
  elseif SHIFTS[key] then
    review.shift = math.max(review.shift + SHIFTS[key], 0)
  elseif ACTIONS[key] then
    ACTIONS[key](review)
  end
end
