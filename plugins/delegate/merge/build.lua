-- Makes the commit that has one delegate's work on top of another commit. It moves no branch.
--
-- In every style its files are the same: that commit's, with the changes that `pix diff` shows.

local commit_through_hooks = require("delegate.merge.committing")
local git = require("delegate.git")
local history = require("delegate.merge.history")
local objects = require("delegate.objects")
local records = require("delegate.records")
local refusals = require("delegate.merge.refusals")
local subjects = require("delegate.merge.subjects")

local building = {}

--- One merge that is being built.
---@class pix.Build
---@field item pix.MergeItem
---@field place pix.GitOptions
---@field onto string
---@field onto_tree string
---@field origin pix.Origin
---@field files string The git tree that is to result.
---@field commits pix.OwnCommit[]
---@field plain_commits pix.OwnCommit[] Without the merges.
---@field naming pix.WorkToName

--- The files to which the work adds the start of a conflict. A new file may be a test's sample, and does not count.
---@param build pix.Build
---@return string[]
local function with_new_markers(build)
  local found, file = {}, nil
  local flags =
    { "-r", "--unified=0", "--no-prefix", "--diff-filter=M", "-G^<<<<<<< ", build.onto_tree, build.files }
  for line in
    git.run(objects.without_index(build.place.cwd), "diff-tree", table.unpack(flags)):gmatch("[^\n]+")
  do
    file = line:match("^%+%+%+ ([^\t]+)") or file
    found[#found + 1] = line:find("^%+<<<<<<< ") and found[#found] ~= file and file or nil
  end
  return found
end

---@param path string
---@param earlier string
---@param later string
---@return boolean
local function is_on_first_parent_line(path, earlier, later)
  local line = git.lines(git.run(path, "rev-list", "--first-parent", "--parents", later, "^" .. earlier))
  return line[1] ~= nil and line[#line]:match(" (%x+)") == earlier
end

---@param build pix.Build
---@return pix.Refusal?
local function check_signature(build)
  local item, last = build.item, build.commits[#build.commits]
  if
    item.settings["merge.verifysignatures"]
    and last
    and not git.try(build.place, "verify-commit", last.id)
  then
    local text = "git's merge.verifySignatures is set, and the last commit of %s has no good signature"
    return {
      kind = "policy",
      message = text:format(item.record.name),
      hint = "With commit.gpgSign set, delegates sign their commits.",
    }
  end
end

---@param build pix.Build
---@return string? commit
---@return pix.Refusal?
local function in_style(build)
  local item, path, style = build.item, build.place.cwd, build.item.options.style
  if style == "squash" then
    local new = { tree = build.files, parents = { build.onto }, message = subjects.of_squash(build.naming) }
    return commit_through_hooks(item, new, "pre-commit")
  end
  local is_copied = style == "rebase" or not history.is_plain(build)
  local policy = item.settings["merge.ff"]
  local lacks_message = build.naming.given and not build.naming.has_rest
  if lacks_message and (style == "rebase" or policy == "only") then
    local text = "%s has committed all its work, so there would be no commit for --message"
    return nil, { kind = "policy", message = text:format(item.record.name), hint = "--squash makes one." }
  end
  local side, refusal = (is_copied and history.copied or history.as_it_is)(build)
  if not side or style == "rebase" then
    return side, refusal
  end
  -- The delegate's own commits stay as they are, so only a merge commit can carry its debrief.
  local lacks_debrief = build.naming.debrief and not build.naming.has_rest and policy ~= "only"
  if
    policy ~= false
    and not (lacks_message or lacks_debrief)
    and is_on_first_parent_line(path, build.onto, side)
  then
    return side
  elseif policy == "only" then
    local text = "git's merge.ff is `only`, and merging %s into %s needs a merge commit"
    return nil,
      {
        kind = "policy",
        message = text:format(item.record.name, item.branch),
        hint = "Pass --rebase or --squash.",
      }
  end
  -- A hook may have changed what it committed.
  local files, conflicts = build.files, nil
  if is_copied or side ~= item.work.head then
    local base = is_copied and build.onto_tree or build.origin.tree
    local committed = objects.tree_of(path, side)
    if committed ~= (is_copied and build.files or item.work.content) then
      files, conflicts = objects.merge(build.place, base, build.onto_tree, committed)
    end
  end
  if conflicts then
    return nil, refusals.conflict(item, conflicts)
  end
  local new =
    { tree = files, parents = { build.onto, side }, message = subjects.of_merge(build.naming, item.branch) }
  return commit_through_hooks(item, new, "pre-merge-commit")
end

--- Works out the files that are to result, and refuses work that cannot go there.
---@param item pix.MergeItem It learns its `origin`, `foreign_origin`, `is_empty`, `has_rest` and `naming`.
---@param onto string
---@param origin pix.Origin? If more than its own work is to go there.
---@return pix.Build?
---@return pix.Refusal?
function building.prepare(item, onto, origin)
  local work, tree = item.work, assert(records.tree(item.record))
  local path, is_compared = tree.path, work.origin.others:find(onto, 1, true)
  origin = origin or is_compared and work.origin or require("delegate.work.origin").of(tree, work.head, onto)
  item.origin, item.foreign_origin = origin, nil
  for _, commit in ipairs(origin.commits) do
    item.foreign_origin = not git.is_ancestor(path, commit, onto) and commit or item.foreign_origin
  end
  -- As in `git merge`, the branch's own .gitattributes choose the merge drivers.
  local place, onto_tree = { cwd = path, env = { GIT_ATTR_SOURCE = onto } }, objects.tree_of(path, onto)
  local committed = objects.tree_of(path, work.head)
  local files, conflicts
  if item.foreign_origin or committed ~= work.content then
    files, conflicts = objects.merge(place, origin.tree, onto_tree, work.content)
  else
    -- git finds the same base by itself, which is quicker.
    files, conflicts = objects.merge_commits(place, onto, work.head)
  end
  item.is_empty = files == onto_tree and not conflicts
  if conflicts then
    return nil, refusals.conflict(item, conflicts)
  end
  local commits = history.own_commits(path, work.parents, origin)
  local hide = item.options.style == "pr" and require("delegate.local_paths").hider(tree)
  local task = item.record.task and hide and hide(item.record.task) or item.record.task
  local naming = { task = task, given = item.options.message, messages = {}, files = {} }
  naming.debrief, item.naming = require("delegate.debrief").for_others(item.record), naming
  ---@type pix.Build
  local build = {
    item = item,
    place = place,
    onto = onto,
    onto_tree = onto_tree,
    origin = origin,
    files = files,
    commits = commits,
    plain_commits = {},
    naming = naming,
  }
  item.has_rest = require("delegate.work").has_uncommitted(work)
  naming.has_rest = item.has_rest or history.without_byproducts(build, committed) ~= work.content
  for _, commit in ipairs(commits) do
    if not commit.is_merge then
      table.insert(build.plain_commits, commit)
      table.insert(naming.messages, commit.message)
    end
  end
  for i, difference in ipairs(naming.task and {} or objects.differences(path, origin.tree, work.content)) do
    naming.files[i] = difference.path
  end
  if item.is_empty then
    return build
  end
  local marked = item.options.force and {} or with_new_markers(build)
  if marked[1] then
    return nil, refusals.markers(item, marked)
  end
  local copy = not item.options.force and history.copy_of_base(build)
  if copy then
    return nil, refusals.copied_base(item, copy)
  end
  return build
end

--- Returns `onto` itself if that has all the work.
---@param item pix.MergeItem
---@param onto string
---@return string? commit
---@return pix.Refusal?
function building.merged(item, onto)
  local build, refusal = building.prepare(item, onto)
  if not build or item.is_empty then
    return build and onto, refusal
  end
  refusal = check_signature(build)
  if refusal then
    return nil, refusal
  end
  return in_style(build)
end

return building
