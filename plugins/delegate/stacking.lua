-- Work that starts from other delegates', as with `--base LABEL` or `--after`.

local git = require("delegate.git")
local records = require("delegate.records")

local stacking = {}

--- The other delegate's work as a commit, with what it has left uncommitted. The new work has the same target.
---@param other pix.DelegationRecord
---@return { base: string, target?: string, on_top_of?: string }
function stacking.starting_point(other)
  local tree = records.tree(other)
    or pix.error({ kind = "usage", message = ("--base: %s has no worktree"):format(other.name) })
  local home = require("delegate.worktree").home(tree)
  if other.merged then
    return { base = other.merged.commit, target = other.merged.into }
  elseif tree.removed and not tree.kept then
    return { base = require("delegate.worktree").tip_of_target(tree) or tree.base, target = tree.target }
  elseif not (other.details.is_started or other.ended_at) then
    pix.error({ message = ("--base: %s has not begun yet"):format(other.name) })
  end
  local point =
    { base = tree.kept and git.run(home, "rev-parse", tree.kept), target = tree.target, on_top_of = other.id }
  if not point.base then
    local objects = require("delegate.objects")
    local found = require("delegate.work").read(require("delegate.landing").with_worktree(other))
    local obstacle = require("delegate.work.obstacles").to_merging(other, found)
    if obstacle then
      pix.error({ message = "--base: " .. obstacle.message, hint = obstacle.hint })
    end
    -- A merge takes only the commits after its base, so this one never reaches a branch.
    point.base = found.content == objects.tree_of(home, found.head) and found.head
      or objects.scratch_commit(home, found.content, found.parents)
  end
  return point
end

--- The delegation whose worktree is on a branch.
---@param git_dir string
---@param branch string?
---@return pix.DelegationRecord?
function stacking.owner_of(git_dir, branch)
  if not (branch and branch:find("^pix[/-]")) then
    return nil
  end
  for _, record in ipairs((records.list({ recent = 0 }))) do
    local tree = records.tree(record)
    if tree and not tree.removed and tree.branch == branch and tree.git_dir == git_dir then
      return record
    end
  end
end

--- The delegation whose work it started from.
---@param record pix.DelegationRecord
---@return pix.DelegationRecord?
function stacking.below(record)
  local id = assert(records.tree(record)).on_top_of
  return id and records.get(id) or nil
end

--- That one, and the others that it came after.
---@param record pix.DelegationRecord
---@return pix.DelegationRecord[]
function stacking.all_below(record)
  local found = { stacking.below(record) }
  for _, id in ipairs(found[1] and record.after or {}) do
    local other = id ~= found[1].id and records.get(id) or nil
    found[#found + 1] = other and records.tree(other) and other or nil
  end
  return found
end

--- Those that it comes after and whose work has not landed. One that changed nothing stands for those before it.
---@param record pix.DelegationRecord
---@param found pix.DelegationRecord[]
---@param is_seen table<string, boolean>
---@param fetched string[] It gets the tips of the remote branches on which the others have landed.
---@return boolean has_landed Some of the work before it is on the local branch.
local function find_unlanded(record, found, is_seen, fetched)
  local has_landed = false
  for _, id in ipairs(record.after or {}) do
    local other = not is_seen[id] and records.get(id) or nil
    local tree = other and records.tree(other)
    is_seen[id] = true
    if other and tree and tree.git_dir == assert(records.tree(record)).git_dir then
      found[#found + 1] = other.phase == "ready" and other or nil
      local was_merged_there = other.phase == "landed" and (other.pr or {}).state == "merged"
      fetched[#fetched + 1] = was_merged_there and require("delegate.worktree").tip_of_target(tree) or nil
      has_landed = (other.phase == "done" and find_unlanded(other, found, is_seen, fetched))
        or (other.phase == "landed" and not was_merged_there)
        or has_landed
    end
  end
  return has_landed
end

--- Where a delegation that has waited for its turn starts: the branch as it is now, with the work that it came after.
---@param record pix.DelegationRecord
---@return string base
---@return string? on_top_of
function stacking.base_now(record)
  local tree, unlanded, fetched = assert(records.tree(record)), {}, {}
  local home, objects = require("delegate.worktree").home(tree), require("delegate.objects")
  local follows, has_landed =
    record.details.assignment.launch.follows_branch, find_unlanded(record, unlanded, {}, fetched)
  if follows and tree.upstream then
    -- Without a network it starts from what was fetched last.
    pcall(
      require("pr.remotes").fetch,
      home,
      tree.upstream:match("^refs/remotes/(.*)"):sub(1, -#tree.target - 2),
      tree.target
    )
  end
  local commits = { not follows and tree.base or nil }
  commits[#commits + 1] = follows and not unlanded[1] and require("delegate.worktree").tip_of_target(tree)
    or nil
  commits[#commits + 1] = has_landed and git.tip(home, tree.target) or nil
  table.move(fetched, 1, #fetched, #commits + 1, commits)
  for _, other in ipairs(unlanded) do
    commits[#commits + 1] = stacking.starting_point(other).base
  end
  local base = commits[1] or tree.base
  for _, commit in ipairs(commits) do
    if git.is_ancestor(home, base, commit) then
      base = commit
    elseif not git.is_ancestor(home, commit, base) then
      local files, conflicts = objects.merge_commits(home, base, commit)
      if conflicts then
        pix.error({
          message = "the work that it comes after conflicts, in " .. require("lib.some_of")(conflicts),
          hint = "Merge that work first.",
        })
      end
      base = objects.scratch_commit(home, files, { base, commit })
    end
  end
  return base, tree.on_top_of or (unlanded[1] or {}).id
end

--- The branch that it is merged into unless `--into` names one. Stacked work goes where the work below it went.
---@param record pix.DelegationRecord
---@return string?
function stacking.target(record)
  local below = stacking.below(record)
  return below and below.merged and below.merged.into or assert(records.tree(record)).target
end

--- The same order, except that each comes after the one that it builds on.
---@param listed pix.DelegationRecord[]
---@return pix.DelegationRecord[]
function stacking.in_order(listed)
  local waiting, ordered = {}, {}
  local function add(id)
    local record = waiting[id]
    if record then
      waiting[id] = nil
      for _, earlier in ipairs({
        (records.tree(record) or {}).on_top_of or "",
        table.unpack(record.after or {}),
      }) do
        add(earlier)
      end
      table.insert(ordered, record)
    end
  end
  for _, record in ipairs(listed) do
    waiting[record.id] = record
  end
  for _, record in ipairs(listed) do
    add(record.id)
  end
  return ordered
end

return stacking
