local description = require("delegate.publish.description")

pix.test("a remote's address is read in each of git's forms, and its password is not", function(t)
  for url, expected in pairs({
    ["git@GitHub.com:o/r.git"] = "github.com o/r true",
    ["work:o/r"] = "work o/r true",
    ["ssh://git@host:2222/o/r.git/"] = "host:2222 o/r true",
    ["https://me:p@ss@host:443/gitea/o/r.js"] = "host o/r.js false",
    ["/srv/o/r.git"] = false,
    ["file://host/o/r"] = false,
    ["-oProxyCommand=x:o/r"] = false,
  }) do
    local found = require("pr.address")(url)
    local server = found and table.concat({ found.host, found.port }, ":")
    t.same(found ~= nil and ("%s %s/%s %s"):format(server, found.owner, found.name, found.is_ssh), expected)
  end
end)

pix.test("this machine's paths go, and routes and system files stay", function(t)
  local places = { checkouts = { "/home/a b/tree" }, private = { "/home/a b" } }
  function places.exists(path)
    return path ~= "/api/users"
  end
  for text, expected in pairs({
    ["see /home/a b/tree/src/x.rs:3, in /home/a b/tree."] = "see src/x.rs:3, in ..",
    ["(/home/a b/tree-2/x) and ~/.ssh/id"] = "([local path]) and [local path]",
    ["`/srv/data/x` file:///tmp/x"] = "`[local path]` [local path]",
    ["-I/home/a b/tree/inc -L/home/a b/lib -I/srv/data/x"] = "-Iinc -L[local path] -I[local path]",
    ["GET /api/users > /dev/null https://host/srv/x a/srv/x"] = false,
  }) do
    t.same(require("delegate.local_paths").hide(text, places), expected or text)
  end
end)

pix.test("a debrief is read however a model dresses it", function(t)
  local read = require("delegate.debrief").read
  local reply =
    "Sure!\n```text\n1. **Subject**: `Add x`\nchatter\n## Assumed:\n- a\n- b: c\n- NOT TESTED: d\n```"
  t.same(read(reply), { subject = "Add x", text = "Assumed: - a - b: c\nNot tested: d" })
  t.same(read("I cannot help with that."), nil)
end)

pix.test("text cannot leave its block, and what people add to a description stays", function(t)
  local own = description.of({ task = "a\n````\n<!-- /pix -->", result = "done" })
  t.same(own:match("`````text\n(.-)\n`````"), "a\n````\n<!-- /pix -->")
  local new = description.of({ debrief = { text = "100%" }, task = "left out", issue = 4 })
  t.same({ new:find("left out") == nil, new:match("Closes #4") }, { true, "Closes #4" })
  t.same(description.updated("Hi\r\n" .. own:gsub("\n", "\r\n") .. " bye", new), "Hi\n" .. new .. " bye")
  t.same(
    { description.updated("Rewritten", new) == nil, description.updated(new, new) == nil },
    { true, true }
  )
end)

pix.test("a forge's headers say how long to stay away", function(t)
  local function pause(status, headers)
    local response =
      require("lib.forge_api").read_response(("HTTP/2.0 %d X\n%s\r\n\r\n{}"):format(status, headers))
    return require("lib.forge_api").pause_asked_for(response, 100) or 0
  end
  local quota = "X-Ratelimit-Limit: 5000\r\nX-Ratelimit-Reset: 700\r\nX-Ratelimit-Remaining: "
  t.same({ pause(200, quota .. 4000), pause(200, quota .. 900) }, { 0, 600 })
  t.same(
    { pause(403, "Retry-After: 5"), pause(429, "A: b"), pause(200, "X-Poll-Interval: 90") },
    { 5, 60, 90 }
  )
end)

pix.test("comments that do not fit one message wait for the next", function(t)
  local news = { comments = {}, failures = {} }
  for i = 1, 20 do
    news.comments[i] = { id = tostring(i), author = "writer", text = ("x"):rep(20000) }
  end
  local found = require("pr.feedback").of(news, error)
  t.same({ #found.ids, found.summary }, { 8, "8 new comments" })
end)
