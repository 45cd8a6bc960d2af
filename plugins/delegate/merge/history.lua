-- The line of commits that carries a delegate's work to the branch: its own, or copies of them.

local byproducts = require("delegate.work.byproducts")
local commit_through_hooks = require("delegate.merge.committing")
local git = require("delegate.git")
local objects = require("delegate.objects")
local subjects = require("delegate.merge.subjects")

local history = {}

---@class pix.OwnCommit
---@field id string
---@field parent string Empty if it has none.
---@field is_merge boolean
---@field tree string
---@field author table<string, string> As git's variables.
---@field message string

--- The oldest first.
---@param path string
---@param parents string[]
---@param origin pix.Origin
---@return pix.OwnCommit[]
function history.own_commits(path, parents, origin)
  local format = "--format=%H%x00%P%x00%T%x00%an%x00%ae%x00%ad%x00%B%x00"
  local range = table.concat(parents, "\n") .. "\n^" .. table.concat(origin.commits, "\n^") .. "\n"
  local flags = { "--stdin", "--reverse", "--topo-order", "--no-commit-header", "--date=raw", format }
  local output, commits = git.run({ cwd = path, stdin = range }, "rev-list", table.unpack(flags)), {}
  for id, parent, tree, name, email, date, message in output:gmatch("(%x+)%z" .. ("(%Z*)%z"):rep(6)) do
    local author =
      { GIT_AUTHOR_NAME = pix.ui.style(name), GIT_AUTHOR_EMAIL = pix.ui.style(email), GIT_AUTHOR_DATE = date }
    commits[#commits + 1] = {
      id = id,
      parent = parent,
      is_merge = parent:find(" ") ~= nil,
      tree = tree,
      author = author,
      message = message,
    }
  end
  return commits
end

---@param build pix.Build
---@param files string
---@return string tree
function history.without_byproducts(build, files)
  return (byproducts.strip(build.place.cwd, build.item.work.byproducts, build.origin.tree, files))
end

--- Copies its commits to the top. From the first one that conflicts by itself, the rest become one commit.
---@param build pix.Build
---@return string? commit
---@return pix.Refusal?
function history.copied(build)
  local path, top, top_tree = build.place.cwd, build.onto, build.onto_tree
  for _, commit in ipairs(build.plain_commits) do
    if commit.parent == "" then
      break
    end
    local before, after =
      history.without_byproducts(build, objects.tree_of(path, commit.parent)),
      history.without_byproducts(build, commit.tree)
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
function history.as_it_is(build)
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
function history.is_plain(build)
  for _, commit in ipairs(build.commits) do
    if history.without_byproducts(build, commit.tree) ~= commit.tree then
      return false
    end
  end
  return not (build.item.work.is_split or build.item.foreign_origin)
end

--- The last of its commits that is only a copy of one of its base's, which the branch lacks. `git rebase` makes those.
---@param build pix.Build
---@return string? commit
function history.copy_of_base(build)
  local path, base = build.place.cwd, build.item.record.details.worktree.base
  if build.origin.commit == base or git.try(path, "merge-base", "--is-ancestor", base, build.onto) then
    return nil
  end
  local range = ("%s...%s"):format(base, build.item.work.head)
  local marked = git.try(path, "rev-list", "--cherry-mark", "--right-only", range, "^" .. build.onto, "--")
    or ""
  return marked:match("=(%x+)")
end

return history
