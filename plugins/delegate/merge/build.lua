-- Makes the commit that has one delegate's work on top of another commit. It moves no branch.
--
-- In every style its files are the same: that commit's, with the changes that `pix diff` shows.

local byproducts = require("delegate.work.byproducts")
local commit_through_hooks = require("delegate.merge.committing")
local git = require("delegate.git")
local objects = require("delegate.objects")
local records = require("delegate.records")
local refusals = require("delegate.merge.refusals")
local subjects = require("delegate.merge.subjects")

---@class pix.OwnCommit
---@field id string
---@field parent string Empty if it has none.
---@field tree string
---@field author table<string, string> As git's variables.
---@field message string

--- One merge that is being built.
---@class pix.Build
---@field item pix.MergeItem
---@field place pix.GitOptions
---@field onto string
---@field onto_tree string
---@field origin pix.Origin
---@field files string The git tree that is to result.
---@field commits pix.OwnCommit[] Without merges, the oldest first.
---@field naming pix.WorkToName

---@param path string
---@param parents string[]
---@param origin pix.Origin
---@return pix.OwnCommit[]
local function own_commits(path, parents, origin)
  local format = "--format=%H%x00%P%x00%T%x00%an%x00%ae%x00%ad%x00%B%x00"
  local range = table.concat(parents, "\n") .. "\n^" .. table.concat(origin.commits, "\n^") .. "\n"
  local flags =
    { "--stdin", "--reverse", "--topo-order", "--no-merges", "--no-commit-header", "--date=raw", format }
  local output, commits = git.run({ cwd = path, stdin = range }, "rev-list", table.unpack(flags)), {}
  for id, parent, tree, name, email, date, message in output:gmatch("(%x+)%z" .. ("(%Z*)%z"):rep(6)) do
    local author =
      { GIT_AUTHOR_NAME = pix.ui.style(name), GIT_AUTHOR_EMAIL = pix.ui.style(email), GIT_AUTHOR_DATE = date }
    commits[#commits + 1] = { id = id, parent = parent, tree = tree, author = author, message = message }
  end
  return commits
end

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

---@param build pix.Build
---@param files string
---@return string tree
local function without_byproducts(build, files)
  return (byproducts.strip(build.place.cwd, build.item.work.byproducts, build.origin.tree, files))
end

--- Copies its commits to the top. From the first one that conflicts by itself, the rest become one commit.
---@param build pix.Build
---@return string? commit
---@return pix.Refusal?
local function copy_commits(build)
  local path, top, top_tree = build.place.cwd, build.onto, build.onto_tree
  for _, commit in ipairs(build.commits) do
    if commit.parent == "" then
      break
    end
    local before, after =
      without_byproducts(build, objects.tree_of(path, commit.parent)), without_byproducts(build, commit.tree)
    local files, conflicts = objects.merge(build.place, before, top_tree, after)
    if conflicts then
      break
    elseif commit.parent == top and files == commit.tree then
      top = commit.id
    elseif files ~= top_tree then
      local is_signed = build.item.settings["commit.gpgsign"] == true
      top = objects.commit(path, {
        tree = files,
        parents = { top },
        message = commit.message,
        env = commit.author,
        is_signed = is_signed,
      })
    end
    top_tree = files
  end
  if top_tree == build.files then
    return top
  end
  return commit_through_hooks(
    build.item,
    { tree = build.files, parents = { top }, message = subjects.of_rest(build.naming) },
    "pre-commit"
  )
end

--- Its own commits, and one more for what it has left uncommitted. That is made once, however often the queue builds.
---@param build pix.Build
---@return string? commit
---@return pix.Refusal?
local function own_history(build)
  local item, work = build.item, build.item.work
  if not (build.naming.has_rest or work.parents[2]) then
    return work.head
  elseif not item.rest then
    local new = { tree = work.content, parents = work.parents, message = subjects.of_rest(build.naming) }
    item.rest = { commit_through_hooks(item, new, "pre-commit") }
  end
  return item.rest[1], item.rest[2]
end

--- Whether its commits can go to the branch as they are, and bring nothing with them that is not its work.
---@param build pix.Build
---@return boolean
local function has_plain_history(build)
  for _, commit in ipairs(build.commits) do
    if without_byproducts(build, commit.tree) ~= commit.tree then
      return false
    end
  end
  return not (build.item.work.is_split or build.item.foreign_origin)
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
    return { kind = "policy", message = text:format(item.record.name) }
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
  local is_copied = style == "rebase" or not has_plain_history(build)
  local side, refusal = (is_copied and copy_commits or own_history)(build)
  if not side or style == "rebase" then
    return side, refusal
  end
  local policy, is_ahead = item.settings["merge.ff"], is_on_first_parent_line(path, build.onto, side)
  local lacks_message = build.naming.given and not build.naming.has_rest
  if is_ahead and policy ~= false and (policy == "only" or not lacks_message) then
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

--- Returns `onto` itself if that has all the work.
---@param item pix.MergeItem It learns its `origin`, `foreign_origin`, `is_empty` and `has_rest`.
---@param onto string
---@return string? commit
---@return pix.Refusal?
return function(item, onto)
  local work, tree = item.work, assert(records.tree(item.record))
  local path, origin = tree.path, require("delegate.work.origin").of(tree, work.head, onto)
  item.origin, item.foreign_origin = origin, nil
  for _, commit in ipairs(origin.commits) do
    item.foreign_origin = not git.is_ancestor(path, commit, onto) and commit or item.foreign_origin
  end
  -- As in `git merge`, the branch's own .gitattributes choose the merge drivers.
  local place, onto_tree = { cwd = path, env = { GIT_ATTR_SOURCE = onto } }, objects.tree_of(path, onto)
  local files, conflicts = objects.merge(place, origin.tree, onto_tree, work.content)
  item.is_empty = files == onto_tree and not conflicts
  if conflicts then
    return nil, refusals.conflict(item, conflicts)
  elseif item.is_empty then
    return onto
  end
  local commits, committed = own_commits(path, work.parents, origin), objects.tree_of(path, work.head)
  local naming = { task = item.record.task, given = item.options.message, messages = {}, files = {} }
  ---@type pix.Build
  local build = {
    item = item,
    place = place,
    onto = onto,
    onto_tree = onto_tree,
    origin = origin,
    files = files,
    commits = commits,
    naming = naming,
  }
  item.has_rest = require("delegate.work").has_uncommitted(work)
  naming.has_rest = item.has_rest or without_byproducts(build, committed) ~= work.content
  for i, commit in ipairs(commits) do
    naming.messages[i] = commit.message
  end
  for i, difference in ipairs(naming.task and {} or objects.differences(path, origin.tree, work.content)) do
    naming.files[i] = difference.path
  end
  local marked = item.options.force and {} or with_new_markers(build)
  if marked[1] then
    return nil, refusals.markers(item, marked)
  end
  local unsigned = check_signature(build)
  if unsigned then
    return nil, unsigned
  end
  return in_style(build)
end
