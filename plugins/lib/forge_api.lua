-- What the forges for GitHub and Gitea share. Both have a REST API of much the same shape, and a command that calls it.

local forge_api = {}

local MOST_PAGES = 100
--- Both forges give at least as many as this on a full page, unless they say that another page follows.
local PAGE_SIZE = 50
local REQUEST_TIME = "2m"
--- For a forge that says that it gets too many requests, and not for how long.
local USUAL_PAUSE_SECONDS = 60
--- The part of the user's quota that pix leaves for their other tools.
local SPARED_QUOTA = 0.2

---@class pix.ForgeResponse
---@field status integer
---@field headers table<string, string> By names in lower case.
---@field body string

--- Makes one request with the forge's command.
---@alias pix.ForgeTransport fun(repo: pix.ForgeRepo, method: string, path: string, fields: table?): pix.ForgeResponse

--- The status line and the headers with which `text` starts. Nil if there are none.
---@param text string
---@return pix.ForgeResponse?
function forge_api.read_response(text)
  local status, head, body = text:match("HTTP/[%d.]+ (%d+)[^\n]*(.-\n)\r?\n(.*)")
  local headers = {}
  for name, value in (head or ""):gmatch("\n([^:\n]+): *([^\r\n]*)") do
    headers[name:lower()] = value
  end
  return status and { status = math.tointeger(status), headers = headers, body = body }
end

--- Raises if the program is missing.
---@param argv string[]
---@param options table
---@param hint string How to get the program.
---@return { ok: boolean, code: integer, stdout: string, stderr: string }
function forge_api.run(argv, options, hint)
  options.timeout, options.tied, options.waits_for = REQUEST_TIME, true, argv[1]
  ---@type boolean, any
  local ok, result = pcall(pix.exec, argv, options)
  if not ok and result.kind == "timeout" then
    pix.error({ message = result.message, data = { may_pass = true } })
  end
  return ok and result or pix.error({ message = result.message, hint = hint })
end

--- For a request that got no response.
---@param repo pix.ForgeRepo
---@param said string By the forge's command.
---@return any
function forge_api.unreachable(repo, said)
  local message = ("cannot reach %s: %s"):format(repo.host, pix.ui.fit(said:match("^%s*(.*%S)") or "", 300))
  return pix.error({ message = message, data = { may_pass = true } })
end

---@param text string
---@return string
function forge_api.escape(text)
  return (text:gsub("[^%w._~/-]", function(byte)
    return ("%%%02X"):format(byte:byte())
  end))
end

--- How many seconds a response asks pix to stay away.
---@param response pix.ForgeResponse
---@param now number
---@return number?
function forge_api.pause_asked_for(response, now)
  local function number(name)
    return tonumber(response.headers[name] or "")
  end
  local left, quota, reset =
    number("x-ratelimit-remaining"), number("x-ratelimit-limit"), number("x-ratelimit-reset")
  local is_running_out = left and reset and left <= (quota or 0) * SPARED_QUOTA
  local is_refused = response.status == 429 or (response.status == 403 and response.body:find("rate limit"))
  return number("retry-after")
    or (is_running_out and math.max(reset - now, 1))
    or number("x-poll-interval")
    or (is_refused and USUAL_PAUSE_SECONDS)
    or nil
end

---@param value any
---@return any
local function without_nulls(value)
  for key, inner in pairs(type(value) == "table" and value or {}) do
    if inner == pix.null then
      value[key] = nil
    else
      without_nulls(inner)
    end
  end
  return value ~= pix.null and value or nil
end

---@class pix.ForgeClient
---@field transport pix.ForgeTransport
---@field login_hint fun(repo: pix.ForgeRepo): string
local Client = {}
Client.__index = Client

---@param transport pix.ForgeTransport
---@param login_hint fun(repo: pix.ForgeRepo): string
---@return pix.ForgeClient
function forge_api.client(transport, login_hint)
  return setmetatable({ transport = transport, login_hint = login_hint }, Client)
end

--- Raises unless it went well, or its status is one of `tolerated`.
--- A path is below the repository's unless it starts with `/`.
---@param repo pix.ForgeRepo
---@param method string
---@param path string
---@param fields table<string, any>?
---@param tolerated table<integer, boolean>?
---@return pix.ForgeResponse
function Client:send(repo, method, path, fields, tolerated)
  local whole = path:match("^/(.*)") or ("repos/%s/%s/%s"):format(repo.owner, repo.name, path)
  local response = self.transport(repo, method, whole, fields)
  local status, pause = response.status, forge_api.pause_asked_for(response, os.time())
  repo.wait = pause and math.max(pause, repo.wait or 0) or repo.wait
  local is_limited = pause ~= nil and (status == 429 or status == 403)
  if status < 300 or (tolerated and tolerated[status] and not is_limited) then
    return response
  end
  local is_json, body = pcall(pix.json.decode, response.body)
  body = is_json and type(body) == "table" and without_nulls(body) or {}
  local first = type(body.errors) == "table" and body.errors[1] or nil
  local detail = type(first) == "table" and first.message or type(first) == "string" and first or nil
  local said = pix.ui.fit(table.concat({ tostring(body.message or "no reason"), detail }, ": "), 300)
  local is_about_login = status == 401 or (not is_limited and (status == 403 or status == 404))
  return pix.error({
    message = ("%s answered %d for %s: %s"):format(repo.host, status, whole:match("^[^?]*"), said),
    hint = is_about_login and self.login_hint(repo) or nil,
    data = { status = status, may_pass = is_limited or status >= 500 },
  })
end

--- The same, for an answer in JSON. Nil for a tolerated status.
---@param repo pix.ForgeRepo
---@param method string
---@param path string
---@param fields table<string, any>?
---@param tolerated table<integer, boolean>?
---@return any
---@return pix.ForgeResponse
function Client:ask(repo, method, path, fields, tolerated)
  local response = self:send(repo, method, path, fields, tolerated)
  local is_json, value = pcall(pix.json.decode, response.body)
  if response.status < 300 and not is_json then
    forge_api.unreachable(repo, "its answer is not JSON")
  end
  return response.status < 300 and without_nulls(value) or nil, response
end

--- All pages of a list. Some of Gitea's lists ignore the page's number, so one without a new item is the last.
---@param repo pix.ForgeRepo
---@param path string
---@param field string? The one that has the list, if the answer is an object.
---@return table[]
function Client:list(repo, path, field)
  local items, has_item = {}, {}
  for number = 1, MOST_PAGES do
    local query = ("%sper_page=%d&limit=%d&page=%d"):format(
      path:find("?", 1, true) and "&" or "?",
      PAGE_SIZE,
      PAGE_SIZE,
      number
    )
    local answer, response = self:ask(repo, "GET", path .. query)
    local page, before = (field and (answer or {})[field]) or (not field and answer) or {}, #items
    for _, item in ipairs(page) do
      items[#items + 1], has_item[item.id] = not has_item[item.id] and item or nil, true
    end
    local says_more = (response.headers.link or ""):find('rel="next"', 1, true)
      or #items < (tonumber(response.headers["x-total-count"] or "") or 0)
    if #items == before or not (says_more or #page >= PAGE_SIZE) then
      return items
    end
  end
  return pix.error({
    kind = "limit",
    message = ("%s has more than %d pages of %s"):format(repo.host, MOST_PAGES, path),
  })
end

---@param pull table As either API gives it.
---@return pix.ForgePullRequest
function forge_api.pull_request(pull)
  local is_merged = pull.merged or pull.merged_at ~= nil
  return {
    number = pull.number,
    url = pull.html_url,
    state = is_merged and "merged" or pull.state,
    head = pull.head.sha,
    into = pull.base.ref,
    description = pull.body or "",
    merged_as = is_merged and pull.merge_commit_sha or nil,
  }
end

--- The functions that are the same for both.
---@param client pix.ForgeClient
---@param forge table It gets them.
---@return pix.Forge
function forge_api.complete(client, forge)
  function forge.get(repo, number)
    return forge_api.pull_request((client:ask(repo, "GET", "pulls/" .. number)))
  end
  function forge.describe(repo, number, description)
    client:send(repo, "PATCH", "pulls/" .. number, { body = description })
  end
  function forge.issue(repo, number)
    local found = client:ask(repo, "GET", "issues/" .. number)
    if found.pull_request then
      pix.error({ kind = "usage", message = ("#%d is a pull request, and not an issue"):format(number) })
    end
    return { title = found.title, text = found.body or "", url = found.html_url }
  end
  return forge
end

--- Whether a review's own text may ask for something. An approval's does not, and a pending one is still being written.
---@param review table
---@return boolean
function forge_api.may_ask(review)
  return not (
    review.dismissed
    or review.state == "APPROVED"
    or review.state == "PENDING"
    or review.state == "DISMISSED"
  )
end

---@param kind string Ids of different kinds may be equal.
---@param said table A comment or a review.
---@return pix.ForgeComment
function forge_api.comment(kind, said)
  return {
    id = ("%s %d"):format(kind, said.id),
    author = said.user and said.user.type ~= "Bot" and said.user.login or nil,
    text = said.body or "",
    path = said.path,
    code = said.diff_hunk,
  }
end

return forge_api
