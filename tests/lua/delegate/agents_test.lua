local agents = require("delegate.agents")

local FOLDER = pix.paths().pi_agent .. "/agents/"

local function only(files)
  pix.fs.remove(FOLDER, { recursive = true })
  for name, content in pairs(files) do
    pix.fs.write(FOLDER .. name, content)
  end
end

pix.test("front matter is read as people write it", function(t)
  only({
    ["scout/AGENT.md"] = "\u{feff}---\r\nDescription: >\r\n  Finds\r\n  things\r\nthinking: off\r\n"
      .. "autoExit: no\r\ntools: Read, grep\r\n---  \r\nBody\r\n",
    ["plain.md"] = "Only a body.",
    ["lister.md"] = "---\rexclude-tools:\r  - bash\r  - edit\rmodel:\r---",
  })
  t.same(agents.names(), { "general", "lister", "plain", "reviewer", "scout" })
  t.same(agents.get("lister").exclude_tools, { "bash", "edit" })
  local scout = agents.get("scout")
  t.same(
    { scout.description, scout.thinking, scout.auto_exit, scout.tools, scout.prompt },
    { "Finds things", "off", false, { "read", "grep" }, "Body" }
  )
end)

pix.test("a colon in a description, a bare model and `inherit` are accepted", function(t)
  only({
    ["colon.md"] = '---\ndescription: Checks "patches". For instance: a diff\nmodel: claude-haiku-4-5\n---\n',
    ["same.md"] = "---\ndescription: 'Quoted: as it is'\nmodel: Inherit\n---\n",
  })
  local colon, same = agents.get("colon"), agents.get("same")
  t.same({ colon.description, colon.model }, { 'Checks "patches". For instance: a diff', "claude-haiku-4-5" })
  t.same({ same.description, same.model }, { "Quoted: as it is" })
end)

pix.test("a bad file is skipped, and asking for its agent says why", function(t)
  only({
    ["broken.md"] = "---\ndescription: fine\ntools: [read\n---\n",
    ["wrong.md"] = "---\nthinking: deeply\n---\n",
    ["open.md"] = "---\ndescription: never closed\n",
  })
  local _, problems = agents.read_all()
  t.same(agents.names(), { "general", "reviewer", "scout" })
  t.has(problems.broken, "broken.md is skipped: bad YAML")
  t.has(problems.open, "no closing ---")
  t.raises("`thinking` must be one of", agents.get, "wrong")
end)

pix.test("of two files for one name the folder wins", function(t)
  only({ ["twin/AGENT.md"] = "In a folder", ["twin.md"] = "Alone", ["README.md"] = "No agent" })
  local found, problems = agents.read_all()
  t.same({ #found, found[4].prompt }, { 4, "In a folder" })
  t.has(problems.twin, "has the same name")
end)

pix.test("a limit is understood however it is written", function(t)
  for _, line in ipairs({
    "disallowedTools: Edit, Write",
    "exclude-tools: edit; write",
    "exclude-tools: “edit”, ‘write’",
    "Exclude tools: MultiEdit\u{a0}write",
    "excluded_tools: [edit]\ndisallowed-tools: write",
  }) do
    only({ ["a.md"] = "---\ncolor: red\n" .. line .. "\n---\n" })
    local denied = agents.get("a").exclude_tools
    table.sort(denied)
    t.same(denied, { "edit", "write" })
  end
  only({ ["a.md"] = "---\npermissionMode: plan\nallowed-tools: Read, Glob, web_search\n---\n" })
  t.same(agents.get("a").exclude_tools, { "bash", "edit", "write" })
  t.same(agents.get("a").tools, { "read", "find", "web_search" })
end)

pix.test("a limit that cannot be applied refuses the agent, a built-in one's name too", function(t)
  for content, reason in pairs({
    ["---\nexclude-tools: wirte\n---\n"] = "misspelt `write`",
    ["---\nexlude-tools: write\n---\n"] = "may be a limit",
    ["---\ntols: read\n---\n"] = "may be a limit",
    ["---\nbash: false\n---\n"] = "may be a limit",
    ["---\nmaxTurns: 3\n---\n"] = "may be a limit",
    ["---\npermissionMode: dontAsk\n---\n"] = "may be a limit",
    ["---\nmetadata:\n  tools: read\n---\n"] = "may be a limit",
    ["---\ndisallowedTools: Bash(rm *)\n---\n"] = "a whole tool",
    ["# Looker\n\n---\ntools: read\n---\n"] = "outside the front matter",
    ["—\ntools: read\n—\n"] = "outside the front matter",
  }) do
    only({ ["general.md"] = content })
    t.raises(reason, agents.get, "general")
  end
end)

pix.test("a user's reviewer works on a copy, unless it is meant to change files", function(t)
  for line, expected in pairs({ ["tools: read, bash"] = true, ["model: inherit"] = false }) do
    only({ ["reviewer.md"] = "---\n" .. line .. "\n---\n" })
    t.same(agents.get("reviewer").copy, expected)
  end
end)
