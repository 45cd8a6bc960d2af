-- The diff that is open on the board, and reading it.

local comments = require("board.diff.comments")
local in_background = require("board.background")
local state = require("board.state")

local open = {}

--- Its lines count from 1, and the rows of its summary end at 0.
---@class pix.OpenDiff
---@field delegation pix.Delegation As it was when the diff was read.
---@field patch pix.Patch
---@field origin string
---@field content string
---@field since_review boolean
---@field comments pix.ReviewComment[]
---@field line_of table<pix.ReviewComment, integer>
---@field comments_at table<integer, pix.ReviewComment[]>
---@field summary? pix.SummaryRow[] Nil when it has to be made again.
---@field summary_width? integer
---@field cursor integer
---@field top integer
---@field shift integer How many columns it is scrolled to the right.
---@field anchor? integer Where a range has been begun.

--- Its delegation as the board knows it now.
---@param review pix.OpenDiff
---@return pix.Delegation
function open.latest(review)
  return state.delegations[review.delegation.session] or review.delegation
end

---@param review pix.OpenDiff
function open.read_comments(review)
  review.comments, review.comments_at, review.summary = comments.of(review.delegation.id), {}, nil
  review.line_of = comments.locate(review.patch, review.comments)
  for _, comment in ipairs(review.comments) do
    local line = review.line_of[comment]
    if line then
      review.comments_at[line] = review.comments_at[line] or {}
      table.insert(review.comments_at[line], comment)
    end
  end
  state.unsent[review.delegation.id] = review.comments[1] and #review.comments
end

---@param delegation pix.Delegation
---@param since_review boolean
---@return pix.OpenDiff
function open.read(delegation, since_review)
  local found = pix.call("diff", { id = delegation.id, since_review = since_review })
  local review = {
    delegation = pix.delegations.get(delegation) or delegation,
    patch = require("board.diff.patch").read(found.diff),
    origin = found.origin,
    content = found.content,
    since_review = since_review,
    cursor = math.mininteger // 2,
    top = math.mininteger // 2,
    shift = 0,
  }
  open.read_comments(review)
  return review
end

---@param delegation pix.Delegation
---@param since_review boolean?
function open.show(delegation, since_review)
  local before = state.diff
  in_background("Reading the changes…", function()
    local review = open.read(delegation, since_review or false)
    if not (review.patch.files[1] or review.comments[1] or before) then
      return delegation.name .. " has changed nothing."
    end
    -- The person may have gone back meanwhile.
    state.diff = state.diff == before and review or state.diff
  end)
end

return open
