-- What delegates, parents and people are told.

local texts = {}

local RESULT_BYTES = 32 * 1024

---@param agent pix.Agent
---@param parent pix.Session?
---@param tree pix.Worktree?
---@return string
function texts.role(agent, parent, tree)
  local parts = { agent.prompt ~= "" and agent.prompt or nil }
  if parent then
    local name = parent.name and (" (%s)"):format(pix.ui.fit(parent.name, 80)) or ""
    parts[#parts + 1] = ("You are a delegate. Your parent, Pi session %s%s, "):format(parent.id, name)
      .. "gave you your task. If you cannot go on without asking it and you have "
      .. "send_to_session, call that with its sessionId and wait_until=turn_end. Do not send your result that way."
  else
    parts[#parts + 1] = "You are a delegate. A shell command gave you the task, and cannot answer questions."
  end
  if tree then
    parts[#parts + 1] = ("You work in a git worktree of your own, %s, on the branch %s. "):format(
      tree.path,
      tree.branch
    ) .. "Change files only there, and commit your work."
  end
  parts[#parts + 1] = "You cannot delegate. Finish with one self-contained message: it is your result, and whoever "
    .. "gave you the task sees nothing else of this conversation."
  return table.concat(parts, "\n\n")
end

---@param text string
---@param record pix.DelegationRecord
---@return string
function texts.capped(text, record)
  if #text <= RESULT_BYTES then
    return text
  end
  local kept = text:sub(1, utf8.offset(text, 0, RESULT_BYTES + 1) - 1)
  local where = "\n\n[Cut at 32 KiB of %d bytes. `pix show %s` prints all of it, and it is in %s]"
  return kept .. where:format(#text, record.id, record.file or "the session's file")
end

---@param fork pix.ForkState?
---@return string?
function texts.fallback(fork)
  return fork
      and not fork.replayed
      and ("It is a fork, but not on its parent's cache: %s."):format(fork.reason)
    or nil
end

---@param record pix.DelegationRecord
---@return string[]
local function whereabouts(record)
  local lines, tree = { "Session: " .. (record.file or record.id) }, record.worktree
  if tree and tree.removed then
    lines[2] = ("Branch: %s and its worktree have been removed."):format(tree.branch)
  elseif
    tree
    and record.result
    and record.result.status == "done"
    and record.result.changes == "no changes"
  then
    lines[2] = ("Branch: %s has no changes, so it and its worktree go when the delegate exits."):format(
      tree.branch
    )
  elseif tree then
    local changes = record.result and record.result.changes
    lines[2] = ("Branch: %s, in %s%s"):format(tree.branch, tree.path, changes and ": " .. changes or "")
  end
  lines[#lines + 1] = texts.fallback(record.fork)
  return lines
end

--- Everything about its end but the result's text.
---@param record pix.DelegationRecord
---@return string
function texts.heading(record)
  local who = ("Delegate %s (%s)"):format(record.name, record.id)
  local first = record.result
      and ("%s has a result. Status: %s. Cost: $%.4f."):format(who, record.result.status, record.result.cost)
    or who .. " is gone: its Pi ended without a result. If it is resumed and replies, that result follows."
  return table.concat({ first, table.unpack(whereabouts(record)) }, "\n")
end

---@param record pix.DelegationRecord
---@return string
function texts.news(record)
  local text = record.result
    and (record.result.text ~= "" and record.result.text or "(It ended without any text.)")
  if record.result and record.result.status ~= "done" then
    text = text
      .. "\n\nNo further result follows. To have it go on, send its session a message and wait for the answer."
  end
  return texts.heading(record) .. (text and "\n\n" .. text or "")
end

return texts
