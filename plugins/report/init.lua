-- Tells on one screen what the delegates have done, and what needs a person. It calls no model.

pix.command({
  name = "report",
  group = "Delegate",
  description = "Tell what the delegates have done: what needs you, what landed, what failed, and the cost.",
  params = {
    {
      name = "since",
      type = "time",
      default = "24h",
      help = "What was under way since: 12h, 7d, 2026-01-31",
    },
    { name = "project", help = "Only the work whose repository or folder has this name" },
    { name = "all", type = "boolean", help = "Every row, even if that takes more than one screen" },
    { name = "html", type = "boolean", help = "As a web page, with a timeline and each task's diff" },
  },
  run = function(args)
    local report = require("report.gather")(args)
    report.html = args.html and require("report.html")(report) or nil
    report.is_whole = args.all or nil
    return report
  end,
  render = function(report)
    return report.html or require("report.text")(report)
  end,
})
