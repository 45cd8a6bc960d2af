-- One poll: asks the forge about an open pull request, and reports what is new.

local Forge = require("pr.forge")
local git = require("delegate.git")
local notes = require("delegate.work.notes")
local remotes = require("pr.remotes")
local some_of = require("lib.some_of")
local worktree = require("delegate.worktree")

--- So that `poll = 0` does not keep a forge busy.
local SHORTEST_WAIT = 0.1
local DOUBT =
  "its pull request has comments by %s, and the forge does not tell you whether they may write there"

--- Those of people who may write to the repository. The others' stay unseen, as they may be given that right later.
---@param forge pix.RemoteForge
---@param number integer
---@param is_seen table<string, boolean>
---@return pix.ForgeComment[]
---@return string[] doubtful The authors of whom the forge cannot tell.
local function new_comments(forge, number, is_seen)
  local found, can_write, doubtful = {}, {}, {}
  for _, comment in ipairs(forge:call("comments", number) or {}) do
    local author = comment.author
    comment.id = tostring(comment.id)
    if author and not is_seen[comment.id] and comment.text:find("%S") then
      if can_write[author] == nil then
        local answer = forge:call("can_write", author)
        can_write[author], doubtful[#doubtful + 1] = answer == true, answer == nil and author or nil
      end
      found[#found + 1] = can_write[author] and comment or nil
    end
  end
  return found, doubtful
end

---@param record pix.DelegationRecord
---@param forge pix.RemoteForge
---@param pull pix.ForgePullRequest
---@param event table It gets `feedback` and `obstacle`.
local function read_feedback(record, forge, pull, event)
  local publication, tree = assert(record.details.publication), assert(record.details.worktree)
  local route, pushed, is_seen, old = publication.route, assert(publication.pushed).commit, {}, {}
  for _, id in ipairs(publication.seen) do
    is_seen[id] = true
  end
  local comments, doubtful = new_comments(forge, pull.number, is_seen)
  ---@type pix.ForgeNews
  local news = { comments = comments, failures = {} }
  local home = worktree.home(tree)
  -- Just after a push, a forge may still name the commit before it. So git says which one counts.
  local head = pull.head == pushed and pushed
    or remotes.fetch(home, route.push_remote, route.branch)
    or pushed
  for _, failure in ipairs(forge:call("failures", head) or {}) do
    local id = ("ci %s %s"):format(head, failure.name)
    if is_seen[id] then
      table.insert(old, failure.name)
    else
      table.insert(news.failures, { id = id, failure = failure })
    end
  end
  -- pix's own last push may be on top of someone else's.
  local has_it = require("delegate.objects").tree_of(home, head) == publication.pushed.content
    or git.try(home, "merge-base", "--is-ancestor", head, "refs/heads/" .. tree.branch)
  news.others_head = not has_it and head or nil
  event.obstacle = old[1] and "its CI still fails: " .. pix.ui.fit(some_of(old), 200)
    or doubtful[1] and DOUBT:format(pix.ui.fit(some_of(doubtful), 200))
  event.feedback = require("pr.feedback").of(news, function(failure)
    -- A log may have expired, or need a right that the login lacks. The failure is news without it.
    local ok, log = pcall(forge.call, forge, "log", failure)
    return ok and log or nil
  end)
end

---@param record pix.DelegationRecord
---@param number integer The poll's.
---@param wait number Until the next, in seconds.
return function(record, number, wait)
  local tree, event, forge = assert(record.details.worktree), { type = "polled", number = number }, nil
  ---@type boolean, any
  local ok, err = pcall(function()
    forge =
      Forge.of(worktree.home(tree), tree.folder or tree.repository, record.details.publication.route.remote)
    forge.repo.memory = notes.read(tree, "forge")
    local pull = forge:call("get", record.pr.number)
    if pull.state ~= "open" then
      return require("pr.ending")(record, pull)
    end
    read_feedback(record, forge, pull, event)
    -- A discard may have deleted the notes meanwhile, and they are not to come back.
    if next(forge.repo.memory) and pix.fs.exists(notes.path(tree)) then
      notes.write(tree, "forge", forge.repo.memory)
    end
  end)
  event.trouble = not ok and pix.ui.fit(table.concat({ err.message or tostring(err), err.hint }, ". "), 500)
    or nil
  event.wait = math.max(wait, forge and forge.repo.wait or 0, SHORTEST_WAIT)
  pix.delegations.report(record.id, event)
end
