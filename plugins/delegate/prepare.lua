-- Makes a worktree ready to work in: copies the project's rules and what .worktreeinclude names, and runs its setup.

local git = require("delegate.git")
local project_settings = require("delegate.project_settings")
local records = require("delegate.records")
local rule_files = require("delegate.rule_files")

local prepare = {}

local OUTPUT_LOOK_SECONDS = 0.1
local OUTPUT_IN_ERROR = 2000

--- As arguments for `git ls-files`: what .worktreeinclude names, and the folder of the repository's hooks.
--- husky makes that one in each checkout, and without it git would skip the hooks for the delegate's own commits.
---@param tree pix.Worktree
---@return string[]
local function patterns_to_copy(tree)
  local include_file, patterns = tree.repository .. "/.worktreeinclude", {}
  local hooks = git.try(tree.repository, "config", "core.hooksPath")
  patterns[1] = hooks and hooks:find("^[^/~]") and "--exclude=/" .. hooks:gsub("^%./", "") or nil
  for pattern in (pix.fs.exists(include_file) and pix.fs.read_text(include_file) or ""):gmatch("[^\n]+") do
    patterns[#patterns + 1] = pattern:find("^[^#]")
        and pattern:find("%S")
        and "--exclude=" .. pattern:match("^(.*%S)")
      or nil
  end
  return patterns
end

--- Copies only files that git ignores.
--- Files that git tracks are in the worktree already, and other new files are the user's work in progress.
---@param tree pix.Worktree
---@param path string
local function copy_included(tree, path)
  local patterns = patterns_to_copy(tree)
  if not patterns[1] then
    return
  end
  local matching = git.run(tree.repository, "ls-files", "-z", "--others", "--ignored", table.unpack(patterns))
  local _, ignored = git.ask({ cwd = tree.repository, stdin = matching }, "check-ignore", "-z", "--stdin")
  local problem = require("delegate.copy_files")(tree.repository, git.entries(ignored), path)
  if problem then
    pix.ui.notify("Copying what .worktreeinclude names: " .. problem, "warning")
  end
end

--- pix.exec returns the output only at the end, so it goes through a file.
---@param path string
---@param command string
---@param env table<string, string>
---@param show fun(lines: string?) Is called while the setup runs, with any new lines.
local function run_setup(path, command, env, show)
  local log, shown = ("%s/setup-%s.log"):format(pix.scratchpad(), pix.uuid()), 0
  pix.fs.write(log, "")
  local function show_new(up_to)
    local new = pix.fs.read(log):sub(shown + 1):match(up_to)
    shown = shown + #(new or "")
    show(new and new:find("%S") and pix.ui.style((new:gsub("\n$", ""))) or nil)
  end
  show("Setting up the worktree: " .. pix.ui.fit(command, 200))
  local result = pix.race({
    function()
      return pix.exec(
        { "sh", "-c", 'exec sh -c "$1" >>"$2" 2>&1', "sh", command, log },
        { cwd = path, env = git.env(env), tied = true }
      )
    end,
    function()
      while true do
        pix.sleep(OUTPUT_LOOK_SECONDS)
        show_new("^.*\n")
      end
    end,
  })
  show_new("^.*")
  local output = pix.ui.style(pix.fs.read(log):sub(-OUTPUT_IN_ERROR))
  pix.fs.remove(log)
  if not result.ok then
    local message = ("the worktree's setup failed with exit code %d: %s"):format(
      result.code,
      pix.ui.fit(command, 200)
    )
    pix.error({ message = message, hint = output:match("^(.*%S)") })
  end
end

--- For a checkout of a delegation's repository that has just been made.
---@param tree pix.Worktree
---@param path string
---@param tenant { name: string, id?: string } Whose ports it gets.
---@param ctx { via: string }
function prepare.checkout(tree, path, tenant, ctx)
  copy_included(tree, path)
  local setup = project_settings.setup(tree)
  if setup then
    local env = require("delegate.resources").variables(path, tenant)
    env.PIX_CHECKOUT = tree.repository
    run_setup(path, setup, env, function(lines)
      if lines then
        (ctx.via == "cli" and pix.ui.notify or pix.ui.progress)(lines)
      end
    end)
    pix.ui.progress(nil)
  end
end

--- The same for one that a session is to work in.
---@param record pix.DelegationRecord
---@param rules string[] From `rule_files.lacking`.
---@param ctx { via: string }
function prepare.workplace(record, rules, ctx)
  local tree = assert(records.tree_or_copy(record))
  rule_files.copy(tree, rules)
  if not project_settings.setup(tree) then
    return prepare.checkout(tree, tree.path, record, ctx)
  end
  require("delegate.setup_links")(tree, function()
    prepare.checkout(tree, tree.path, record, ctx)
  end)
end

--- For its own worktree.
---@param record pix.DelegationRecord
---@param ctx { via: string }
function prepare.worktree(record, ctx)
  local tree = assert(records.tree(record))
  project_settings.warn(tree.folder or tree.repository, ctx)
  local has_setup, rules = project_settings.setup(tree), rule_files.lacking(tree, record.harness)
  if has_setup or rules[1] or patterns_to_copy(tree)[1] then
    require("delegate.work.byproducts").watch(
      record,
      "setup",
      require("delegate.work").read(record),
      function()
        prepare.workplace(record, rules, ctx)
      end
    )
  end
  if not has_setup and pix.fs.exists(tree.path .. "/.gitmodules") then
    pix.ui.notify(
      "The worktree's submodules are empty. A `setup` of `git submodule update --init` fills them.",
      "warning"
    )
  end
  pix.fs.mkdir(record.details.assignment.cwd)
  pix.delegations.report(record.id, { type = "worktree_made", lacks_setup = false })
end

return prepare
