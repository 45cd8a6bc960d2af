-- What delegates, parents and people are told.

local texts = {}

local IN_A_WORKTREE = "Change files only there, and commit your work. "
  .. "For servers, use the ten ports from $PIX_PORT on, and stop them before you finish."
local ON_A_COPY = [[
You work in %s, a copy of %s with its uncommitted changes.
It is thrown away afterwards, so name files by their paths from its top. `git stash` does not work in it,
and an installed Python package may still load the original's files.]]

local LONGEST_LABEL = 32

texts.LABEL_RULE = ("a label has up to %d letters, digits, `_` and `-`, and starts with a letter or digit"):format(
  LONGEST_LABEL
)

---@param text string
---@return boolean
function texts.is_label(text)
  return #text <= LONGEST_LABEL and text:find("^%w[%w_-]*$") ~= nil
end

---@param agent pix.Agent
---@param parent pix.Session?
---@param tree pix.Worktree?
---@param copy pix.Worktree?
---@return string
function texts.role(agent, parent, tree, copy)
  local parts = { agent.prompt ~= "" and agent.prompt or nil }
  if parent then
    local name = parent.name and (" (%s)"):format(pix.ui.fit(parent.name, 80)) or ""
    local session = ("%s session %s%s"):format(require("lib.status").harness(parent), parent.id, name)
    parts[#parts + 1] = ("You are a delegate. Your parent, %s, "):format(session)
      .. "gave you your task. If you cannot go on without asking it and you have "
      .. "send_to_session, call that with its sessionId and wait_until=turn_end. Do not send your result that way."
  else
    parts[#parts + 1] = "You are a delegate. A shell command gave you the task, and cannot answer questions."
  end
  if tree then
    parts[#parts + 1] = ("You work in a git worktree of your own, %s, on the branch %s. "):format(
      tree.path,
      tree.branch
    ) .. IN_A_WORKTREE
  elseif copy then
    parts[#parts + 1] = ON_A_COPY:format(copy.path, copy.repository)
  end
  parts[#parts + 1] = "You cannot delegate. Finish with one self-contained message: it is your result, and whoever "
    .. "gave you the task sees nothing else of this conversation."
  return table.concat(parts, "\n\n")
end

---@param fork pix.ForkState?
---@return string?
function texts.fallback(fork)
  return fork
      and not fork.replayed
      and ("It is a fork, but not on its parent's cache: %s."):format(fork.reason)
    or nil
end

---@param delegation pix.Delegation
---@return string?
function texts.kept_files(delegation)
  return delegation.kept_files
    and ("Its ignored and left-out files are kept for 30 days in %s"):format(delegation.kept_files)
end

---@param delegation pix.Delegation
---@return string
function texts.closed(delegation)
  local line = ("Closed %s.%s"):format(
    delegation.name,
    delegation.problem and " " .. delegation.problem or ""
  )
  return table.concat({ line, texts.kept_files(delegation) }, "\n")
end

---@param delegation pix.Delegation
---@param moment { branch?: string, changes?: string }
---@return string?
local function about_branch(delegation, moment)
  local branch = moment.branch or delegation.branch
  if delegation.merged and delegation.merged.was_empty then
    return ("It had nothing new for %s."):format(delegation.merged.into)
  elseif delegation.merged then
    return ("Its work was merged into %s."):format(delegation.merged.into)
  elseif delegation.kept then
    return ("Its worktree has been removed. Its work is in %s"):format(delegation.kept)
  elseif not delegation.worktree then
    return branch and ("Branch: %s and its worktree have been removed."):format(branch)
  elseif moment.changes == "no changes" and delegation.phase == "done" then
    return ("Branch: %s has no changes, so it and its worktree go when the delegate exits."):format(branch)
  end
  return table.concat({ ("Branch: %s, in %s"):format(branch, delegation.worktree), moment.changes }, ": ")
end

---@param delegation pix.Delegation
---@param moment { branch?: string, changes?: string, check?: pix.CheckVerdict } Its result, or itself as it is now.
---@return string[] lines
function texts.whereabouts(delegation, moment)
  local lines = { delegation.rounds[1] and "Session: " .. (delegation.file or delegation.session) or nil }
  lines[#lines + 1] = about_branch(delegation, moment)
  lines[#lines + 1] = delegation.pr
    and ("Pull request: %s (%s)"):format(delegation.pr.url, delegation.pr.state)
  lines[#lines + 1] = texts.kept_files(delegation)
  local verdict = require("lib.delegations").verdict(moment.check)
  lines[#lines + 1] = verdict and ("Check: %s."):format(verdict)
  lines[#lines + 1] = verdict == "failed" and moment.check.output:match("^(.*%S)") or nil
  lines[#lines + 1] = texts.fallback(delegation.fork)
  return lines
end

--- The first words of `about_end`, by which a transcript shows that it has the news.
---@param delegation pix.Delegation
---@param news pix.News?
---@return string
function texts.opening(delegation, news)
  return ("Delegate %s (%s) %s"):format(
    delegation.name,
    delegation.id,
    news == "gone" and "is gone" or "has a result"
  )
end

--- Everything about its end but the result's text.
---@param delegation pix.Delegation
---@return string
function texts.about_end(delegation)
  local result = delegation.result
  local first
  if result then
    first = ("%s. Status: %s. Cost: %s."):format(
      texts.opening(delegation, "result"),
      result.status,
      require("lib.estimates").exact(result.cost, delegation.unpriced)
    )
    first = first .. (result.stop_reason == "length" and " " .. require("lib.answers").CUT_OFF or "")
  else
    first = texts.opening(delegation, "gone")
      .. (": its %s ended without a result. "):format(require("lib.status").harness(delegation))
      .. "If it is resumed and replies, that result follows."
  end
  return table.concat({ first, table.unpack(texts.whereabouts(delegation, result or {})) }, "\n")
end

--- The answer comes first, unless it could pass for a success that it is not.
---@param delegation pix.Delegation
---@return string
function texts.news(delegation)
  local result, about_end = delegation.result, texts.about_end(delegation)
  if not result then
    return about_end
  end
  local answer = result.text ~= "" and result.text or "(It ended without any text.)"
  local whole = ("%s\n\n---\nThat was a delegate's answer.\n%s"):format(answer, about_end)
  if result.status == "done" then
    return whole
  end
  return ("%s %s: %s\n"):format(
    delegation.name,
    result.status == "failed" and "failed" or "was stopped",
    whole
  ) .. "No further result follows. To have it go on, send its session a message and wait for the answer."
end

return texts
