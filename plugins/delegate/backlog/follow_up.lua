-- Ends the sessions of the tasks that a run has dropped, and warns of tasks that differ from the file or the flags.

local records = require("delegate.records")
local some_of = require("lib.some_of")

---@param text string With a `%s` for the names.
---@param names string[]
local function warn(text, names)
  if names[1] then
    pix.ui.notify(text:format(some_of(names)), "warning")
  end
end

--- Those that have yet to land, and lack this run's `--merge`, `--pr` or `--check`.
---@param ids table<pix.BacklogItem, string>
---@param args table<string, any>
---@return string[] names
local function with_other_flags(ids, args)
  local names = {}
  for item, id in pairs((args.merge or args.pr or args.check) and ids or {}) do
    local record = not item.is_done and records.get(id)
    if record and record.phase ~= "landed" and record.phase ~= "done" then
      local check = (record.details.assignment.check or {}).command
      local differs = (args.merge and not record.merge)
        or (args.pr and not record.opens_pr)
        or (args.check and args.check ~= check)
      names[#names + 1] = differs and record.name or nil
    end
  end
  table.sort(names)
  return names
end

---@param comparison pix.BacklogComparison
---@param args table<string, any>
return function(comparison, args)
  local dropped, at_work = {}, {}
  for i, id in ipairs(comparison.dropped) do
    local record = assert(records.get(id))
    dropped[i] = record.name
    if record.details.is_started and not args.dry_run then
      warn("%s", { require("delegate.closing").close(record).problem })
    end
  end
  for i, id in ipairs(comparison.at_work) do
    at_work[i] = assert(records.get(id)).name
  end
  warn(
    (args.dry_run and "Would drop" or "Dropped") .. " %s, whose items are ticked, changed or gone.",
    dropped
  )
  warn("Still at work on items that are ticked, changed or gone: %s. `pix discard` ends a task.", at_work)
  warn(
    "This --merge, --pr and --check do not apply to %s, which keep their first flags. "
      .. "`pix workflows forget` starts afresh.",
    with_other_flags(comparison.ids, args)
  )
end
