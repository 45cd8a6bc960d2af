-- A repository's remotes: which of them work goes to, and what they have.

local git = require("delegate.git")

local remotes = {}

local NETWORK_TIME = "10m"
--- git's exit code when it could not speak with the remote at all.
local FATAL_CODE = 128
local FETCH_TRIES, FETCH_PAUSE = 5, 0.2
--- The user's settings could otherwise fetch more, or map a branch onto one of their own.
local FETCH = {
  "fetch",
  "--quiet",
  "--no-tags",
  "--no-write-fetch-head",
  "--no-recurse-submodules",
  "--no-auto-gc",
  "--refmap=",
}

--- A text under `[plugins.pr]`, as that is in a folder's project.
---@param folder string
---@param key "forge"|"remote"
---@return string?
function remotes.setting(folder, key)
  local value = pix.config_in(folder, { plugin = "pr" })[key]
  return type(value) == "string" and value ~= "" and value or nil
end

--- As `git push` chooses them, so that a fork's pull request goes to the original.
---@param folder string
---@param branch string? The one to merge into.
---@return string remote
---@return string push_remote
function remotes.choose(folder, branch)
  local names, settings, is_known = git.lines(git.run(folder, "remote")), git.settings(folder), {}
  for _, name in ipairs(names) do
    is_known[name] = name
  end
  local named, prefix = remotes.setting(folder, "remote"), ("branch.%s."):format(branch or "")
  if named and not is_known[named] then
    pix.error(("plugins.pr.remote is `%s`, and this repository has no such remote"):format(named))
  end
  local remote = named
    or is_known[settings[prefix .. "remote"]]
    or is_known.origin
    or (not names[2] and names[1])
    or pix.error({
      message = names[1] and "this repository has several remotes, and none is origin"
        or "this repository has no remote",
      hint = names[1] and "Name one with `remote` under [plugins.pr]."
        or "`git remote add origin URL` adds one.",
    })
  return remote,
    is_known[settings[prefix .. "pushremote"]] or is_known[settings["remote.pushdefault"]] or remote
end

--- Runs a git command that speaks with a remote. It never asks for a password, as nobody may be there.
---@param place pix.GitOptions
---@param remote string
---@param args string[]
---@return { ok: boolean, code: integer, stdout: string, stderr: string }
function remotes.run(place, remote, args)
  place.env, place.tied = { GIT_TERMINAL_PROMPT = "0" }, true
  local argv, options = git.command(place, args)
  options.timeout, options.waits_for = NETWORK_TIME, ("git %s with %s"):format(args[1], remote)
  ---@type boolean, any
  local ok, result = pcall(pix.exec, argv, options)
  if not ok or result.code >= FATAL_CODE then
    local said = ok and result.stderr:match("^%s*(.*%S)") or tostring(result)
    pix.error({
      message = ("git cannot reach %s: %s"):format(remote, pix.ui.fit(said, 400)),
      hint = "Check the network and git's login. Nothing is lost.",
      data = { may_pass = true },
    })
  end
  return result
end

---@param remote string
---@param branch string
---@return string
function remotes.ref(remote, branch)
  return ("refs/remotes/%s/%s"):format(remote, branch)
end

--- Brings `remotes.ref` up to date. Nil if the remote has no such branch.
---@param folder string
---@param remote string
---@param branch string
---@return string? commit
function remotes.fetch(folder, remote, branch)
  local there, here = "refs/heads/" .. branch, remotes.ref(remote, branch)
  local function fetched()
    return git.try(folder, "rev-parse", "--verify", here .. "^{commit}")
  end
  local listed = remotes.run({ cwd = folder }, remote, { "ls-remote", "--", remote, there }).stdout
  local tip = ("\n" .. listed .. "\n"):match("\n(%x+)\t" .. there:gsub("%p", "%%%0") .. "\n")
  if not tip or tip == fetched() then
    return tip
  end
  local args, result = { table.unpack(FETCH) }, nil
  table.move({ "--", remote, ("+%s:%s"):format(there, here) }, 1, 3, #args + 1, args)
  -- Another fetch may hold the ref's lock.
  for _ = 1, FETCH_TRIES do
    result = remotes.run({ cwd = folder }, remote, args)
    if result.ok then
      return fetched()
    end
    pix.sleep(FETCH_PAUSE)
  end
  return pix.error(("cannot fetch %s from %s: %s"):format(branch, remote, pix.ui.fit(result.stderr, 400)))
end

--- The same for a branch that has to be there.
---@param folder string
---@param remote string
---@param branch string
---@return string commit
function remotes.fetch_target(folder, remote, branch)
  return remotes.fetch(folder, remote, branch)
    or pix.error({
      message = ("%s has no branch %s"):format(remote, branch),
      hint = "Push that branch first. `pix pr --into` names another.",
    })
end

--- Names the commits which lead to `commits` and which the remote lacks. Nil if there are none.
---@param folder string
---@param remote string
---@param commits string[]
---@param known string[] More commits that count as pushed.
---@return string?
function remotes.unpushed(folder, remote, commits, known)
  local range = table.concat(commits, "\n") .. "\n"
  for _, commit in ipairs(known) do
    range = ("%s^%s\n"):format(range, commit)
  end
  local flags = { "--stdin", "--no-commit-header", "--format=%h %s", "--not", "--remotes=" .. remote }
  local found = git.lines(git.run({ cwd = folder, stdin = range }, "rev-list", table.unpack(flags)))
  return found[1]
    and ("%s that %s lacks, such as %s"):format(
      require("lib.count")(#found, "commit"),
      remote,
      pix.ui.fit(found[1], 80)
    )
end

return remotes
