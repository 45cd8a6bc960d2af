local URL = "https://example.org/topic"
local ASKING =
  { id = "one", short_id = "one", name = "api", harness = "pi", status = "needs_you", detail = "Push?" }

local function posted(t)
  t.fire("status", ASKING)
  return t.wait_for(function()
    return t.requests[1]
  end)
end

pix.test("a webhook gets the name and the event", function(t)
  local request = posted(t)
  t.same({ request.url, request.body }, { URL, "Pi api: needs you" })
end, { config = { webhook = URL } })

pix.test("a session without a name goes by its id, and never by its first prompt", function(t)
  local unnamed = { id = "two", short_id = "two", harness = "pi", status = "needs_you" }
  unnamed.title, unnamed.detail = "private prompt", "private command"
  t.fire("status", unnamed)
  local sent = pix.json.encode(t.wait_for(function()
    return t.requests[1]
  end))
  t.same({ sent:match("Pi two: needs you"), sent:find("private") }, { "Pi two: needs you" })
end, { config = { webhook = URL, webhook_format = "json" } })

pix.test("details are sent when the user asks for them", function(t)
  t.same(posted(t).body, "Pi api: needs you: Push?")
end, { config = { webhook = URL, webhook_details = true } })

pix.test("or JSON, and only once although `via` names it too", function(t)
  t.same(posted(t).json.event, "needs_you")
  t.same(#t.requests, 1)
end, { config = { webhook = URL, webhook_format = "json", via = { "webhook" } } })

pix.test("a refusal is a notice", function(t)
  t.respond({ status = 429, body = "slow down" })
  posted(t)
  t.wait_for(function()
    return t.notices[1]
  end)
  t.same(t.notices, { "cannot notify by webhook: the server answered 429: slow down" })
end, { config = { webhook = URL } })

pix.test("a deadline is a failure, and an abort is none", function(t)
  local stopped =
    { id = "x", session = "x", name = "x", agent = "general", harness = "pi", phase = "stopped" }
  t.fire("delegation", stopped)
  stopped.past_deadline = true
  t.fire("delegation", stopped)
  t.wait_for(function()
    return t.requests[1]
  end)
  t.same({ #t.requests, t.requests[1].body }, { 1, "Pi x: failed: it reached its deadline" })
end, { config = { webhook = URL, webhook_details = true, on = { "failed" } } })
