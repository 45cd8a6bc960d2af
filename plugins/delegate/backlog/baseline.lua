-- Runs a backlog's check on the branch as it is. If that fails, so would every task's.

local Staging = require("delegate.merge.staging")
local verdicts = require("delegate.verdicts")
local worktree = require("delegate.worktree")

---@param new { worktree: pix.Worktree, assignment: pix.Assignment } One of its tasks, as it is planned.
---@param ctx pix.Context
return function(new, ctx)
  local tree, home = new.worktree, worktree.home(new.worktree)
  local check, tip =
    verdicts.check_in(new, assert(new.assignment.check)), assert(worktree.tip_of_target(tree))
  local files = require("delegate.objects").tree_of(home, tip)
  if verdicts.has_passed(tree, files, check) then
    return
  end
  local branch = (tree.upstream or ""):match("^refs/remotes/(.*)") or tree.target
  pix.ui.notify(("Checking %s as it is: %s"):format(branch, pix.ui.fit(check.command, 200)))
  local verdict = pix.lock("merges in " .. worktree.common_dir(tree), function()
    Staging.clear(tree)
    local staging <close> = Staging.new(ctx)
    staging:make(tree, tip)
    return staging:run(tree, check)
  end)
  verdicts.note(tree, files, check, verdict.passed)
  if not verdict.passed then
    local has_setup = require("delegate.project_settings").setup(tree)
    pix.error({
      message = ("%s fails the check already, so nothing was started:\n%s"):format(
        branch,
        verdict.output:match("^(.*%S)")
      ),
      hint = "Mend that first, or give --force."
        .. (
          has_setup and ""
          or " It ran in a new checkout. If it needs installed packages, set plugins.delegate.setup."
        ),
    })
  end
end
