-- Makes a worktree ready to work in: copies what .worktreeinclude names, and runs the project's setup.

local git = require("delegate.git")
local records = require("delegate.records")

local OUTPUT_LOOK_SECONDS = 0.1
local OUTPUT_IN_ERROR = 2000
local COPY = 'tar -cf - --null -T - | tar -xpf - -C "$1"'

--- Copies only the files that .worktreeinclude names and git ignores.
--- Files that git tracks are in the worktree already, and other new files are the user's work in progress.
---@param tree pix.Worktree
local function copy_included(tree)
  local include_file = tree.repository .. "/.worktreeinclude"
  if not pix.fs.exists(include_file) then
    return
  end
  local listing = { "ls-files", "-z", "--others", "--ignored" }
  for pattern in pix.fs.read_text(include_file):gmatch("[^\n]+") do
    listing[#listing + 1] = pattern:find("^[^#]")
        and pattern:find("%S")
        and "--exclude=" .. pattern:match("^(.*%S)")
      or nil
  end
  local matching = listing[5] and git.run(tree.repository, table.unpack(listing)) or ""
  -- It exits 1 if none of them is ignored.
  local _, ignored =
    pcall(git.run, { cwd = tree.repository, stdin = matching }, "check-ignore", "-z", "--stdin")
  if type(ignored) == "string" and ignored ~= "" then
    -- With ./ before it, tar takes no name for a flag.
    local names = ignored:gsub("[^\0]+", "./%0")
    local copied = pix.exec({ "sh", "-c", COPY, "sh", tree.path }, { cwd = tree.repository, stdin = names })
    if not copied.ok or copied.stderr ~= "" then
      pix.ui.notify("Copying what .worktreeinclude names: " .. pix.ui.fit(copied.stderr, 500), "warning")
    end
  end
end

--- pix.exec returns the output only at the end, so it goes through a file.
---@param tree pix.Worktree
---@param command string
---@param show fun(lines: string?) Is called while the setup runs, with any new lines.
local function run_setup(tree, command, show)
  local log, shown = ("%s/setup-%s.log"):format(pix.scratchpad(), pix.uuid()), 0
  pix.fs.write(log, "")
  local function show_new(up_to)
    local new = pix.fs.read(log):sub(shown + 1):match(up_to)
    shown = shown + #(new or "")
    show(new and new:find("%S") and pix.ui.style((new:gsub("\n$", ""))) or nil)
  end
  show("Setting up the worktree: " .. pix.ui.fit(command, 200))
  ---@type table<string, string|false>
  local env = { PIX_CHECKOUT = tree.repository }
  for name, value in pairs(git.ENV) do
    env[name] = value
  end
  local result = pix.race({
    function()
      return pix.exec(
        { "sh", "-c", 'exec sh -c "$1" >>"$2" 2>&1', "sh", command, log },
        { cwd = tree.path, env = env, tied = true }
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

--- For a worktree that has just been made.
---@param record pix.DelegationRecord
---@param ctx { via: string }
return function(record, ctx)
  local tree = assert(records.tree(record))
  copy_included(tree)
  local settings, problems = pix.config_in(tree.folder or tree.repository)
  -- A shell command has warned of the current folder's problems as it started.
  local known = ctx.via == "cli" and table.concat(select(2, pix.config_in(".")), "\n") or ""
  for _, problem in ipairs(problems) do
    if not known:find(problem, 1, true) then
      pix.ui.notify(problem, "warning")
    end
  end
  if type(settings.setup) == "string" then
    run_setup(tree, settings.setup, function(lines)
      if lines then
        (ctx.via == "cli" and pix.ui.notify or pix.ui.progress)(lines)
      end
    end)
    pix.ui.progress(nil)
  elseif pix.fs.exists(tree.path .. "/.gitmodules") then
    pix.ui.notify(
      "The worktree's submodules are empty. A `setup` of `git submodule update --init` fills them.",
      "warning"
    )
  end
  pix.fs.mkdir(record.details.assignment.cwd)
  pix.delegations.report(record.id, { type = "worktree_made", lacks_setup = false })
end
