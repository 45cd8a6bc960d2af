-- The forge Gitea, through `tea` and its logins.

local HAS_FAILED = { failure = true, error = true }
local MAY_WRITE = { write = true, admin = true, owner = true }
local HOW_TO_INSTALL = "Install Gitea's command, version 0.12 or newer, and run `tea login add`."
--- Just after a push, Gitea may not know the branch yet.
local OPENING_TRIES, OPENING_PAUSE = 20, 0.25

local api = require("lib.forge_api")

---@return string
local function login_hint()
  return "`tea login add` logs you in, and `tea login list` says where."
end

---@type table<pix.ForgeRepo, string>
local logins = setmetatable({}, { __mode = "k" })

--- The name of the login for that server. Without one, tea would send the request to its default server.
---@param repo pix.ForgeRepo
---@return string?
local function login_for(repo)
  if logins[repo] then
    return logins[repo]
  end
  local result = api.run({ "tea", "login", "list", "--output", "json" }, {}, HOW_TO_INSTALL)
  local is_json, listed = pcall(pix.json.decode, result.stdout)
  local chosen
  for _, login in ipairs(is_json and listed or {}) do
    local server = login.url:lower():match("^%a+://([^/]*)") or ""
    local is_its = repo.is_ssh
        and (login.ssh_host:match("^[^:]*") == repo.host or server:match("^[^:]*") == repo.host)
      or server == table.concat({ repo.host, repo.port }, ":")
    chosen = is_its and (not chosen or login.default == "true") and login.name or chosen
  end
  logins[repo] = chosen
  return chosen
end

---@type pix.ForgeTransport
local function transport(repo, method, path, fields)
  local login = login_for(repo)
    or pix.error({ message = "tea is not logged in to " .. repo.host, hint = login_hint() })
  local argv, folder = { "tea", "api", "--include", "--login", login, "--method", method }, pix.scratchpad()
  local files = {}
  local _ <close> = require("lib.finally")(function()
    for _, file in ipairs(files) do
      pix.fs.remove(folder .. "/" .. file)
    end
  end)
  -- tea splits an argument at its commas, so each text goes through a file.
  for name, text in pairs(fields or {}) do
    files[#files + 1] = "field-" .. pix.uuid()
    pix.fs.write(folder .. "/" .. files[#files], text)
    argv[#argv + 1] = ("--Field=%s=@%s"):format(name, files[#files])
  end
  argv[#argv + 1] = path
  local result = api.run(argv, { cwd = folder }, HOW_TO_INSTALL)
  local response = api.read_response(result.stderr)
  if not response and (result.stderr .. result.stdout):find("No help topic") then
    pix.error({ message = "this tea is too old", hint = HOW_TO_INSTALL })
  end
  response = response or api.unreachable(repo, result.stderr .. result.stdout)
  response.body = result.stdout
  return response
end

local client = api.client(transport, login_hint)

---@param repo pix.ForgeRepo
---@param number integer
---@return pix.ForgeComment[]
local function comments(repo, number)
  local found = {}
  for _, said in ipairs(client:list(repo, ("issues/%d/comments"):format(number))) do
    found[#found + 1] = api.comment("comment", said)
  end
  for _, review in ipairs(client:list(repo, ("pulls/%d/reviews"):format(number))) do
    -- A pending one is the user's own, which they are still writing.
    if review.state ~= "PENDING" and not review.dismissed then
      found[#found + 1] = api.may_ask(review) and api.comment("review", review) or nil
      local path = ("pulls/%d/reviews/%d/comments"):format(number, review.id)
      for _, said in ipairs(review.comments_count > 0 and client:list(repo, path) or {}) do
        local comment = api.comment("line", said)
        comment.line = math.max(said.position, said.original_position)
        found[#found + 1] = not said.resolver and comment or nil
      end
    end
  end
  return found
end

--- Gitea tells only a repository's admins what another user may do. Anyone can see who may be given an issue: all
--- who may write, and the members of some teams that may not.
---@param repo pix.ForgeRepo
---@param user string
---@return boolean
local function is_known_writer(repo, user)
  local is_assignable = false
  for _, one in ipairs(client:list(repo, "assignees")) do
    is_assignable = is_assignable or one.login == user
  end
  local may_be_reader = false
  local has_no_teams = { [405] = true }
  for _, team in ipairs(is_assignable and client:ask(repo, "GET", "teams", nil, has_no_teams) or {}) do
    local path = ("/teams/%d/members/%s"):format(team.id, api.escape(user))
    local member, response = client:ask(repo, "GET", path, nil, { [403] = true, [404] = true })
    local writes = MAY_WRITE[team.permission] or MAY_WRITE[(team.units_map or {})["repo.code"]]
    if member and writes then
      return true
    end
    may_be_reader = may_be_reader or (not writes and response.status ~= 404)
  end
  return is_assignable and not may_be_reader
end

pix.forge(api.complete(client, {
  name = "gitea",
  comments = comments,
  detect = function(repo)
    local has_tea, login = pcall(login_for, repo)
    return (has_tea and login ~= nil) or (repo.host .. "."):find("^gitea%.") ~= nil
  end,
  find = function(repo, wanted)
    for _, pull in ipairs(client:list(repo, "pulls?state=open")) do
      local owner = ((pull.head.repo or {}).owner or {}).login or ""
      if pull.head.ref == wanted.branch and owner:lower() == wanted.owner:lower() then
        return api.pull_request(pull)
      end
    end
  end,
  open = function(repo, new)
    local fields =
      { title = (new.is_draft and "WIP: " or "") .. new.title, body = new.description, base = new.into }
    fields.head = new.owner == repo.owner and new.branch or ("%s:%s"):format(new.owner, new.branch)
    for try = 1, OPENING_TRIES do
      local pull = client:ask(repo, "POST", "pulls", fields, { [404] = try < OPENING_TRIES })
      if pull then
        return api.pull_request(pull)
      end
      pix.sleep(OPENING_PAUSE)
    end
  end,
  can_write = function(repo, user)
    local path = ("collaborators/%s/permission"):format(api.escape(user))
    local found, response = client:ask(repo, "GET", path, nil, { [403] = true, [404] = true })
    return response.status == 403 and is_known_writer(repo, user)
      or MAY_WRITE[(found or {}).permission] == true
  end,
  failures = function(repo, commit)
    local found = {}
    for _, status in ipairs(client:list(repo, ("commits/%s/status"):format(commit), "statuses")) do
      found[#found + 1] = HAS_FAILED[status.status]
        and { name = status.context, summary = status.description, url = status.target_url, commit = commit }
    end
    return found
  end,
  log = function(repo, failure)
    -- The address of a job of Gitea Actions counts its run and itself in other ways than the API does.
    local page = (failure.url or ""):match("/actions/runs/%d+/jobs/%d+$")
    for _, run in
      ipairs(page and client:list(repo, "actions/runs?head_sha=" .. failure.commit, "workflow_runs") or {})
    do
      for _, job in ipairs(client:list(repo, ("actions/runs/%d/jobs"):format(run.id), "jobs")) do
        if job.html_url:sub(-#page) == page then
          return client:send(repo, "GET", ("actions/jobs/%d/logs"):format(job.id)).body
        end
      end
    end
  end,
}))
