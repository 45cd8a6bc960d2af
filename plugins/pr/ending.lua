-- Tells the rules that a pull request has been merged or closed.

local git = require("delegate.git")
local remotes = require("pr.remotes")
local worktree = require("delegate.worktree")

---@param record pix.DelegationRecord
---@param pull pix.ForgePullRequest
return function(record, pull)
  local publication, home = assert(record.details.publication), worktree.home(assert(record.details.worktree))
  local remote, into, merged_as = publication.route.remote, pull.into or publication.route.into, nil
  if pull.state == "merged" then
    -- First, because the tasks after it start from that branch.
    local tip = remotes.fetch(home, remote, into)
    local pushed = assert(publication.pushed).commit
    local came_too_late = pull.head ~= pushed
      and git.try(home, "merge-base", "--is-ancestor", pull.head, pushed)
    local is_fetched = pull.merged_as and git.try(home, "cat-file", "-e", pull.merged_as)
    merged_as = not came_too_late and (is_fetched and pull.merged_as or tip or pushed) or nil
  end
  local pr = { url = pull.url, number = pull.number, state = pull.state }
  pix.delegations.report(
    record.id,
    { type = "pr_ended", pr = pr, merged_as = merged_as, into = into, upstream = remotes.ref(remote, into) }
  )
end
