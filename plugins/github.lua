-- The forge GitHub, through `gh` and its login.

local HAS_FAILED = { failure = true, timed_out = true, startup_failure = true, error = true }
local NOT_MODIFIED, NO_LOGIN_CODE = 304, 4
local HOW_TO_INSTALL = "Install GitHub's command, from https://cli.github.com, and run `gh auth login`."
local LOG_BYTES = 256 * 1024

local api = require("lib.forge_api")

---@param repo pix.ForgeRepo
---@return string
local function login_hint(repo)
  return ("`gh auth login --hostname %s` logs you in, and `gh auth status` says as whom."):format(repo.host)
end

---@param repo pix.ForgeRepo
---@param args string[]
---@param options table
---@return { ok: boolean, code: integer, stdout: string, stderr: string }
local function gh(repo, args, options)
  -- With colours, its output would not be JSON.
  options.env = { GH_FORCE_TTY = false, CLICOLOR_FORCE = false, GH_DEBUG = false, NO_COLOR = "1" }
  local result =
    api.run({ "gh", "api", "--hostname", repo.host, table.unpack(args) }, options, HOW_TO_INSTALL)
  if result.code == NO_LOGIN_CODE then
    pix.error({ message = "gh is not logged in to " .. repo.host, hint = login_hint(repo) })
  end
  return result
end

--- An answer that has not changed since the last poll does not count towards GitHub's limit on requests.
---@type pix.ForgeTransport
local function transport(repo, method, path, fields)
  local tag, known = (method == "GET" and repo.memory[path] or ""):match("^([^\n]+)\n(.*)")
  local args = { "--include", "--method", method, path }
  args[#args + 1] = tag and "--header=If-None-Match: " .. tag or fields and "--input=-" or nil
  local result = gh(repo, args, { stdin = fields and pix.json.encode(fields) })
  local response = api.read_response(result.stdout) or api.unreachable(repo, result.stderr)
  if response.status == NOT_MODIFIED and known then
    response.status, response.body = 200, known
  elseif method == "GET" and response.status == 200 and response.headers.etag then
    repo.memory[path] = response.headers.etag .. "\n" .. response.body
  end
  return response
end

local client = api.client(transport, login_hint)

---@param repo pix.ForgeRepo
---@param number integer
---@return pix.ForgeComment[]
local function comments(repo, number)
  local found, is_draft = {}, {}
  for _, said in ipairs(client:list(repo, ("issues/%d/comments"):format(number))) do
    found[#found + 1] = api.comment("comment", said)
  end
  for _, review in ipairs(client:list(repo, ("pulls/%d/reviews"):format(number))) do
    -- The user's own review, which they are still writing.
    is_draft[review.id] = review.state == "PENDING"
    found[#found + 1] = api.may_ask(review) and api.comment("review", review) or nil
  end
  for _, said in ipairs(client:list(repo, ("pulls/%d/comments"):format(number))) do
    local comment = api.comment("line", said)
    comment.line = said.line or said.original_line
    -- One whose review was not listed has been begun since, and may be a draft too.
    local is_out = not said.pull_request_review_id or is_draft[said.pull_request_review_id] == false
    found[#found + 1] = is_out and comment or nil
  end
  return found
end

---@param repo pix.ForgeRepo
---@param commit string
---@return pix.ForgeFailure[]
local function failures(repo, commit)
  local found = {}
  for _, run in ipairs(client:list(repo, ("commits/%s/check-runs"):format(commit), "check_runs")) do
    local output = run.output or {}
    found[#found + 1] = HAS_FAILED[run.conclusion]
      and {
        name = run.name,
        summary = output.summary or output.title,
        -- A job of GitHub Actions has its check's id.
        job = (run.app or {}).slug == "github-actions" and run.id or nil,
      }
  end
  for _, status in ipairs(client:list(repo, ("commits/%s/status"):format(commit), "statuses")) do
    found[#found + 1] = HAS_FAILED[status.state] and { name = status.context, summary = status.description }
  end
  return found
end

pix.forge(api.complete(client, {
  name = "github",
  comments = comments,
  failures = failures,
  detect = function(repo)
    return (repo.host .. "."):find("^github%.") ~= nil or repo.host:find("%.ghe%.com$") ~= nil
  end,
  find = function(repo, wanted)
    local query = ("pulls?state=open&head=%s:%s"):format(wanted.owner, api.escape(wanted.branch))
    local pull = client:list(repo, query)[1]
    return pull and api.pull_request(pull)
  end,
  open = function(repo, new)
    local fields = { title = new.title, body = new.description, base = new.into, draft = new.is_draft }
    fields.head = ("%s:%s"):format(new.owner, new.branch)
    return api.pull_request((client:ask(repo, "POST", "pulls", fields)))
  end,
  can_write = function(repo, user)
    local path = ("collaborators/%s/permission"):format(api.escape(user))
    local found, response = client:ask(repo, "GET", path, nil, { [403] = true, [404] = true })
    if response.status == 403 then
      -- GitHub tells only those who may write there themselves, which a fork's author may not.
      return user:lower() == repo.owner:lower() or nil
    end
    return found ~= nil and (found.permission == "admin" or found.permission == "write")
  end,
  log = function(repo, failure)
    local path = failure.job
      and ("repos/%s/%s/actions/jobs/%d/logs"):format(repo.owner, repo.name, failure.job)
    local result = path and gh(repo, { path, "--allow-escape-sequences" }, { tail = LOG_BYTES })
    if result and result.stderr:find("unknown flag") then
      -- An older gh prints them without being asked.
      result = gh(repo, { path }, { tail = LOG_BYTES })
    end
    -- After the last error, a job only cleans up.
    local log = result and result.ok and result.stdout:gsub("%f[^\n%z]%d+%-%d+%-%d+T[%d:.]+Z ", "") or nil
    return log and (log:match("^.*##%[error%][^\n]*") or log)
  end,
}))
