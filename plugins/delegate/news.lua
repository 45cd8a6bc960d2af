-- Tells a delegation's parent, exactly once, of its result or that it is gone.
--
-- The task and the result are messages with fixed ids, so each arrives once.

local records = require("delegate.records")
local texts = require("delegate.texts")

local news = {}

--- A caller that waits for a result holds this lock, and takes the news itself. If it gives up or dies, the parent
--- gets a message after all.
---@param id string
---@param work function
---@return any ...
function news.with_lock(id, work)
  return pix.lock("news of " .. id, work)
end

--- For the waiting caller, under the lock.
---@param record pix.DelegationRecord
---@param is_tool boolean A tool's output can still be lost: Pi writes it only when all of a turn's calls have ended.
function news.take(record, is_tool)
  if record.details.untold then
    pix.delegations.report(
      record.id,
      { type = is_tool and "returned" or "told", news = record.details.untold }
    )
  end
end

--- In the parent's host, between runs. What a tool returned is sent after all, unless the transcript has it.
---@param record pix.DelegationRecord
---@param parent pix.Session
function news.confirm_returned(record, parent)
  local opening, has_arrived = texts.opening(record, record.details.returned), not parent.file
  if parent.file and pix.fs.exists(parent.file) then
    for _, said in ipairs(pix.sessions.messages(parent, { tools = true })) do
      has_arrived = has_arrived or (said.role == "tool_output" and said.text:find(opening, 1, true) ~= nil)
    end
  end
  pix.delegations.report(record.id, { type = "confirmed", has_arrived = has_arrived })
end

---@param record pix.DelegationRecord
---@param effect { news: pix.News, message: string }
function news.tell_parent(record, effect)
  news.with_lock(record.id, function()
    local latest = records.get(record.id)
    if
      not (latest and latest.details.untold == effect.news and latest.details.news_message == effect.message)
    then
      return
    elseif not pix.mail.get(effect.message) then
      local options =
        { id = effect.message, mode = "follow_up", queue = true, anonymous = true, is_hop = false }
      -- The result carries its task's count of hops back.
      options.hops = (pix.mail.get("task-" .. record.id) or {}).hops
      pix.send({ id = record.parent }, texts.news(latest), options)
    end
    pix.delegations.report(record.id, { type = "told", news = effect.news })
  end)
end

return news
