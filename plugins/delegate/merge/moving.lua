-- Moves the user's branch, and their checkout with it. This is the one step of a merge that cannot simply be repeated.
--
-- It stores its intent, writes the files, replaces the index, and moves the branch last. All the while it holds git's
-- lock on the index, so nobody can commit a state in between. Whatever cuts it off, `settle` then finds either the
-- branch moved and all else done, or the branch where it was, and puts the files back.

local ScratchIndex = require("delegate.scratch_index")
local checkouts = require("delegate.merge.checkouts")
local finally = require("lib.finally")
local git = require("delegate.git")
local objects = require("delegate.objects")

local moving = {}

local LOCK_TEXT =
  "pix holds this lock while it merges. If that was cut off, run `pix merge` again, which repairs this checkout.\n"
local LOCK_LOOKS, LOCK_PAUSE = 250, 0.02
--- How long a git that pix has ended may go on writing files.
local STRAGGLER_SECONDS = 0.4

---@class pix.BranchMove
---@field branch string
---@field old string
---@field new string
---@field reason string For the reflog.
---@field reports table<string, table> By delegation, the event that says that it has landed.
---@field checkout? pix.Checkout
---@field is_rolling_back? boolean
---@field is_at_ref? boolean Only the branch itself remains to be moved.

---@param common_dir string
---@return string
local function key_of(common_dir)
  return "move/" .. common_dir
end

---@param file string
---@return boolean
local function is_own_lock(file)
  return pix.fs.exists(file) and select(2, pcall(pix.fs.read, file)) == LOCK_TEXT
end

--- Declare what it returns with `<close>`. A lock that a killed merge has left is taken over.
---@param checkout pix.Checkout
---@return table
local function lock_index(checkout)
  local file = checkout.git_dir .. "/index.lock"
  for _ = 1, LOCK_LOOKS do
    if pix.fs.create(file, LOCK_TEXT) or is_own_lock(file) then
      return finally(function()
        pix.fs.remove(file)
      end)
    end
    pix.sleep(LOCK_PAUSE)
  end
  return pix.error({
    message = ("another git is at work in your checkout %s"):format(checkout.path),
    hint = ("If none is, delete %s."):format(file),
  })
end

--- A git that is killed while it moves a branch leaves its locks. One that lives holds them for a moment only.
---@param common_dir string
---@param move pix.BranchMove
local function clear_ref_locks(common_dir, move)
  local files = { ("%s/refs/heads/%s.lock"):format(common_dir, move.branch), (move.checkout or {}).git_dir }
  files[2] = files[2] and files[2] .. "/HEAD.lock"
  for _, file in ipairs(files) do
    local stamp = require("delegate.files").stamp
    local before = stamp(file)
    if before then
      pix.sleep(LOCK_LOOKS * LOCK_PAUSE)
      if stamp(file) == before then
        pix.fs.remove(file)
      end
    end
  end
end

--- Call it with the checkout's index locked. Completes the move if the branch has moved, and otherwise takes it back.
---@param common_dir string
---@param move pix.BranchMove
---@param has_moved boolean? Known already.
local function settle(common_dir, move, has_moved)
  if not has_moved then
    pix.sleep(STRAGGLER_SECONDS)
    if move.is_at_ref then
      clear_ref_locks(common_dir, move)
    end
    local tip = git.tip(common_dir, move.branch)
    has_moved = tip and git.try(common_dir, "merge-base", "--is-ancestor", move.new, tip) ~= nil
  end
  if has_moved then
    for id, event in pairs(move.reports) do
      pix.delegations.report(id, event)
    end
  elseif move.checkout and git.try(common_dir, "cat-file", "-e", move.new) then
    local is_second_try = move.is_rolling_back
    move.is_rolling_back = true
    -- On a full disk this may fail, and the rollback is what makes room.
    pcall(pix.store.set, key_of(common_dir), move)
    require("delegate.merge.rollback")(move.checkout, move.old, move.new, is_second_try)
  end
  pix.store.delete(key_of(common_dir))
end

--- Settles a move that was cut off, if there is one.
---@param common_dir string
function moving.recover(common_dir)
  pix.lock(key_of(common_dir), function()
    local move = pix.store.get(key_of(common_dir))
    if not move then
      -- A merge may have been killed before it had stored its intent, or after it had deleted that.
      for _, git_dir in ipairs(checkouts.git_dirs(common_dir)) do
        if is_own_lock(git_dir .. "/index.lock") then
          pix.fs.remove(git_dir .. "/index.lock")
        end
      end
      return
    elseif
      move.checkout and not (pix.fs.exists(move.checkout.path) and pix.fs.exists(move.checkout.git_dir))
    then
      move.checkout = nil
    end
    local _ <close> = move.checkout and lock_index(move.checkout)
    if move.checkout then
      -- The user may have deleted the lock and begun a merge of their own.
      checkouts.check_at_rest(move.checkout, move.branch)
    end
    settle(common_dir, move)
  end)
end

---@param common_dir string
---@param move pix.BranchMove
---@return boolean has_moved False if the branch is no longer at `old`.
local function move_ref(common_dir, move)
  move.is_at_ref = true
  pix.store.set(key_of(common_dir), move)
  -- In the checkout, so that the reflog of its HEAD has the move too.
  local place = move.checkout and move.checkout.path or common_dir
  local ok, err =
    pcall(git.run, place, "update-ref", "-m", move.reason, "refs/heads/" .. move.branch, move.new, move.old)
  -- Only a git that died without a message can have left its own locks.
  move.is_at_ref = not ok and tostring(err):find("exit code") ~= nil
  if not ok and git.tip(common_dir, move.branch) == move.old then
    error(err, 0)
  end
  return ok
end

---@param index pix.ScratchIndex
---@param move pix.BranchMove
local function write_files(index, move)
  local place = index:place()
  -- Were it to go on after a kill, it would write into the next merge's rollback.
  place.tied = true
  git.run(place, "read-tree", "-m", "-u", "--no-recurse-submodules", move.old, move.new)
  index:install(assert(move.checkout).git_dir)
end

---@param common_dir string
---@param move pix.BranchMove
---@return boolean has_moved
---@return string[]? endangered
local function carry_out(common_dir, move)
  local checkout = move.checkout
  local _ <close> = checkout and lock_index(checkout)
  local index <close> = checkout and ScratchIndex.new(checkout.path, checkout.git_dir .. "/index")
  if checkout and index then
    checkouts.check_at_rest(checkout, move.branch)
    if
      git.run(checkout.path, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
      ~= move.old .. "\nrefs/heads/" .. move.branch .. "\n--"
    then
      return false
    end
    local endangered = checkouts.endangered(index, objects.differences(checkout.path, move.old, move.new))
    if endangered[1] then
      return false, endangered
    end
    pix.store.set(key_of(common_dir), move)
  end
  local has_moved = false
  local _ <close> = finally(function()
    settle(common_dir, move, has_moved)
  end)
  if index then
    write_files(index, move)
  end
  has_moved = move_ref(common_dir, move)
  return has_moved
end

--- Call it under the repository's merge lock. Moves the branch only if it is still at `old`.
---@param common_dir string
---@param move pix.BranchMove
---@return boolean has_moved
---@return string[]? endangered The user's uncommitted files, if it would have overwritten some.
function moving.move(common_dir, move)
  local function locked()
    return pix.lock(key_of(common_dir), function()
      return carry_out(common_dir, move)
    end)
  end
  -- In Pi, Escape ends a call with no time to clean up. A lasting task runs to its end.
  return pix.task(locked, { lasting = true }):wait()
end

--- As after `git merge`. Its failure undoes nothing.
---@param move pix.BranchMove
function moving.run_post_merge_hook(move)
  local path = assert(move.checkout).path
  git.try(path, "update-ref", "ORIG_HEAD", move.old)
  local argv = { "git", "hook", "run", "--ignore-missing", "post-merge", "--", "0" }
  local result = pix.exec(argv, { cwd = path, env = git.ENV, tail = 2000 })
  if not result.ok then
    pix.ui.notify("The post-merge hook failed: " .. pix.ui.fit(result.stderr, 500), "warning")
  end
end

return moving
