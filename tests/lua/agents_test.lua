local agents = require("delegate.agents")
local check = require("check")

local FOLDER = pix.paths().pi_agent .. "/agents/"

local function only(files)
  pix.fs.remove(FOLDER, { recursive = true })
  for name, content in pairs(files) do
    pix.fs.write(FOLDER .. name, content)
  end
end

check.test("front matter is read as people write it", function()
  only({
    ["scout/AGENT.md"] = "\u{feff}---\r\nDescription: >\r\n  Finds\r\n  things\r\nthinking: off\r\n"
      .. "autoExit: no\r\ntools: Read, grep\r\n---  \r\nBody\r\n",
    ["plain.md"] = "Only a body.",
    ["lister.md"] = "---\rexclude-tools:\r  - bash\r  - edit\rmodel:\r---",
  })
  check.same(agents.names(), { "general", "lister", "plain", "scout" })
  check.same(agents.get("lister").exclude_tools, { "bash", "edit" })
  local scout = agents.get("scout")
  check.same(
    { scout.description, scout.thinking, scout.auto_exit, scout.tools, scout.prompt },
    { "Finds things", "off", false, { "read", "grep" }, "Body" }
  )
end)

check.test("a bad file is skipped, and asking for its agent says why", function()
  only({
    ["broken.md"] = "---\ndescription: fine\ntools: [read\n---\n",
    ["wrong.md"] = "---\nthinking: deeply\n---\n",
    ["open.md"] = "---\ndescription: never closed\n",
  })
  local _, problems = agents.read_all()
  check.same(agents.names(), { "general" })
  check.has(problems.broken, "broken.md is skipped: bad YAML")
  check.has(problems.open, "no closing ---")
  check.raises("`thinking` must be one of", agents.get, "wrong")
end)

check.test("of two files for one name the folder wins", function()
  only({ ["twin/AGENT.md"] = "In a folder", ["twin.md"] = "Alone", ["README.md"] = "No agent" })
  local found, problems = agents.read_all()
  check.same({ #found, found[2].prompt }, { 2, "In a folder" })
  check.has(problems.twin, "has the same name")
end)
