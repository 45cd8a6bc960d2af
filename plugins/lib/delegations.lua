-- The few words in which lists, the board and notifications describe a delegation.

local words = {}

local STYLES = {
  blocked = "yellow",
  starting = "cyan",
  waiting = "cyan",
  landing = "cyan",
  in_review = "cyan",
  working = "cyan",
  checking = "cyan",
  needs_you = "yellow",
  ready = "green",
  done = "green",
  failed = "red",
  stopped = "yellow",
}

---@param delegation pix.Delegation
---@return pix.Span
function words.phase(delegation)
  return { text = delegation.phase, style = STYLES[delegation.phase] or "dim" }
end

words.VERDICT_STYLES = { passed = "green", failed = "red", ["not run"] = "yellow" }

---@param check pix.CheckVerdict?
---@return "passed"|"failed"|"not run"|nil
function words.verdict(check)
  if not check then
    return nil
  elseif check.skipped then
    return "not run"
  end
  return check.passed and "passed" or "failed"
end

--- What a check, a merge or a push has said as it failed.
---@param delegation pix.Delegation
---@return string?
function words.failed_output(delegation)
  local is_long = (delegation.problem or ""):find("\n")
  return words.verdict(delegation.check) == "failed" and delegation.check.output
    or is_long and delegation.problem
    or nil
end

--- Nil without a worktree, and until git has been asked.
---@param delegation pix.Delegation
---@return string?
function words.changes(delegation)
  local files, text = delegation.files, delegation.changes
  if not text then
    return nil
  elseif not files then
    return "unknown"
  elseif #files == 0 then
    return "none"
  end
  return table.concat({ require("lib.count")(#files, "file"), text:match("^[1-9]%d* commits?") }, ", ")
end

--- For the phase `failed`, or a deadline.
---@param delegation pix.Delegation
---@return string
function words.failure(delegation)
  if delegation.past_deadline then
    return "it reached its deadline"
  elseif delegation.problem then
    return pix.ui.fit(delegation.problem, 200)
  elseif words.verdict(delegation.check) == "failed" then
    return "its check failed"
  elseif (delegation.answer or "") == "" then
    return ("its %s ended without a reply"):format(require("lib.status").harness(delegation))
  end
  return pix.ui.fit(delegation.answer, 200)
end

--- Its heading, and then its lines.
---@param debrief pix.Debrief
---@return string[]
function words.debrief(debrief)
  local lines = {
    ("Debrief%s, in the model's own words:"):format(
      debrief.is_outdated and " from before its latest round" or ""
    ),
  }
  lines[#lines + 1] = debrief.subject
  lines[#lines + 1] = debrief.text ~= "" and debrief.text or nil
  return lines
end

--- The first line of its task.
---@param delegation pix.Delegation
---@return string?
function words.title(delegation)
  return delegation.task and pix.ui.fit(delegation.task:match("%S[^\n]*") or "", 200)
end

return words
