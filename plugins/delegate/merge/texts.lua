-- What a merge and a discard say that they have done.

local kept_files = require("delegate.texts").kept_files

local texts = {}

---@param paths string[]
---@return string
function texts.left_out(paths)
  return ("What its setup or its check wrote is left out, in: %s."):format(require("lib.some_of")(paths))
end

---@param delegation pix.Delegation
---@param merged pix.Merged
---@return string[] sentences
local function about_merge(delegation, merged)
  local name, into = delegation.name, merged.into
  if merged.was_empty then
    return { ("%s has all the work of %s already."):format(into, name) }
  elseif delegation.was_merged_before then
    return { ("%s was merged into %s already."):format(name, into) }
  end
  local parts = { ("Would merge %s into %s."):format(name, into) }
  if not delegation.would_merge then
    parts[1] = ("Merged %s into %s, which is now at %s."):format(name, into, merged.commit:sub(1, 8))
    parts[2] = merged.committed and "What it had left uncommitted was committed first." or nil
  end
  if merged.was_copied then
    table.insert(parts, ("It started from commits that %s lacks, and those stay out."):format(into))
  end
  parts[#parts + 1] = merged.left_out[1] and texts.left_out(merged.left_out)
  return parts
end

---@param delegation pix.Delegation
---@return string?
local function open_pull_request(delegation)
  local pr = delegation.pr
  return pr
      and pr.state == "open"
      and ("Its pull request stays open, and pix no longer follows it: %s"):format(pr.url)
    or nil
end

---@param delegation pix.Delegation One that has landed, or would in a dry run.
---@return string
function texts.merged(delegation)
  local parts = about_merge(delegation, assert(delegation.would_merge or delegation.merged))
  parts[#parts + 1] = delegation.problem
  parts[#parts + 1] = not delegation.would_merge and open_pull_request(delegation) or nil
  return table.concat({ table.concat(parts, " "), kept_files(delegation) }, "\n")
end

---@param delegation pix.Delegation
---@return string
function texts.discarded(delegation)
  if not delegation.kept then
    return ("Closed %s. %s"):format(delegation.name, delegation.problem or "It held no unmerged work.")
  end
  local text = "Discarded %s. For 30 days this brings its work back:\n  git branch %s %s"
  -- A session's name may hold what a branch's cannot.
  local branch = delegation.name:match("^%w[%w_-]*$") or delegation.kept:match("/%d+%-(.*)")
  local lines = { text:format(delegation.name, branch, delegation.kept), kept_files(delegation) }
  lines[#lines + 1] = open_pull_request(delegation)
  return table.concat(lines, "\n")
end

return texts
