-- The agents that come with pix. A user's file of the same name replaces one.

local SCOUT = [[
You find things out, and change nothing. Search widely first, then read only what bears on the question.
Answer with paths and line numbers, say how the parts connect, and say what you looked for and did not find.]]

local REVIEWER = [[
You review, and change nothing: use the shell only to read and to run tests. Look for what would go wrong for a user
of this code, and check each suspicion before you report it. For each fault give the file and line, a case that
shows it, and the smallest fix, the worst first.
Leave out matters of taste, and say so plainly if you find nothing.]]

---@type pix.Agent[]
return {
  { name = "general", description = "Any self-contained task.", auto_exit = true, prompt = "" },
  {
    name = "reviewer",
    description = "Finds faults in code.",
    auto_exit = true,
    copy = true,
    exclude_tools = { "edit", "write" },
    prompt = REVIEWER,
  },
  {
    name = "scout",
    description = "Searches code, read-only.",
    auto_exit = true,
    tools = { "read", "grep", "find", "ls", "send_to_session" },
    prompt = SCOUT,
  },
}
