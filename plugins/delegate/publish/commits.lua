-- Makes the commit to push. It always descends from what the remote has, so no push is ever forced.

local commit_through_hooks = require("delegate.merge.committing")
local git = require("delegate.git")
local history = require("delegate.merge.history")
local objects = require("delegate.objects")
local subjects = require("delegate.merge.subjects")

local commits = {}

local DIVERGED = [[
Someone has pushed to your pull request's branch, and that conflicts with your work in: %s

In your worktree, commit any uncommitted work, and run `git merge %s`.
Resolve the conflicts so that the intent of both sides is kept, and commit.]]

--- For a branch that the remote does not have yet.
---@param build pix.Build
---@param must_copy boolean Some of its commits may be on the target already, as copies.
---@return string? commit
---@return pix.Refusal?
function commits.first(build, must_copy)
  return ((must_copy or not history.is_plain(build)) and history.copied or history.as_it_is)(build)
end

--- What is not new in the worktree: its files at the last push, and what it has merged from the remote's branch since.
--- None of that is pushed now, so what a push has left out, or a person has removed there, stays out.
---@param build pix.Build
---@param tip string
---@param pushed pix.Push
---@return string tree
local function old_files(build, tip, pushed)
  local place, path = build.place, build.place.cwd
  local shared = git.try(path, "merge-base", tip, build.item.work.head)
  if not shared or git.is_ancestor(path, shared, pushed.head) then
    return pushed.content
  end
  local files, conflicts =
    objects.merge_commits(place, objects.scratch_commit(path, pushed.content, { pushed.head }), shared)
  -- git takes a change to what pix has committed for a conflict, as the worktree's history lacks that commit.
  return conflicts
      and objects.merge(
        place,
        objects.tree_of(path, pushed.commit),
        pushed.content,
        objects.tree_of(path, shared)
      )
    or files
end

--- The worktree's own commits where they can go as they are. Otherwise one commit has all that has changed since the
--- last push: that happens after a rebase, after someone else's push, and if pix has committed for the delegate.
---@param build pix.Build
---@param tip string Of the remote's branch.
---@param pushed pix.Push
---@return string? commit
---@return pix.Refusal?
function commits.next(build, tip, pushed)
  local item, path, naming = build.item, build.place.cwd, build.naming
  naming.is_follow_up, naming.messages = true, {}
  local known = { commits = { tip, pushed.head, table.unpack(build.origin.commits) } }
  for _, commit in ipairs(history.own_commits(path, item.work.parents, known)) do
    naming.messages[#naming.messages + 1] = not commit.is_merge and commit.message or nil
  end
  local has_all_earlier = git.is_ancestor(path, pushed.head, tip)
  if has_all_earlier and git.is_ancestor(path, tip, item.work.head) and history.is_plain(build) then
    return history.as_it_is(build)
  end
  local tip_files = objects.tree_of(path, tip)
  local files, conflicts =
    objects.merge(build.place, old_files(build, tip, pushed), tip_files, item.work.content)
  if conflicts then
    local names = require("lib.some_of")(conflicts)
    return nil,
      {
        kind = "diverged",
        message = ("%s conflicts with what someone else has pushed to its branch, in %s"):format(
          item.record.name,
          names
        ),
        hint = require("delegate.merge.refusals").ways_on(item, "resolve it"),
        request = DIVERGED:format(names, tip),
      }
  end
  -- Without these parents, the forge would show what it has taken in from its target as its own work.
  local parents = { tip }
  for _, commit in ipairs(build.origin.commits) do
    local is_taken_in = git.is_ancestor(path, commit, build.onto) and not git.is_ancestor(path, commit, tip)
    parents[#parents + 1] = is_taken_in and commit or nil
  end
  if files == tip_files and not parents[2] then
    return tip
  end
  naming.has_rest = not naming.messages[1]
  return commit_through_hooks(
    item,
    { tree = files, parents = parents, message = subjects.of_squash(naming) },
    "pre-commit"
  )
end

--- A commit with the files that merging `commit` there would give.
---@param build pix.Build
---@param commit string
---@return string? merged
---@return pix.Refusal?
function commits.as_merged(build, commit)
  local files, conflicts = objects.merge_commits(build.place, build.onto, commit)
  if conflicts then
    return nil, require("delegate.merge.refusals").conflict(build.item, conflicts)
  end
  return objects.scratch_commit(build.place.cwd, files, { build.onto, commit })
end

return commits
