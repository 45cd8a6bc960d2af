-- What `backlog` prints.

local count = require("lib.count")

local texts = {}

local IS_IN_TROUBLE = { needs_you = true, failed = true, stopped = true, blocked = true }

---@param tasks pix.BacklogTask[]
---@return string
local function draw(tasks)
  local rows = {}
  for i, task in ipairs(tasks) do
    rows[i] = {
      line = task.line,
      label = task.label,
      after = task.after[1] and table.concat(task.after, ", "),
      agent = task.agent ~= "general" and task.agent or nil,
      harness = task.harness and not require("lib.status").has_usual_harness(task) and task.harness or nil,
      model = task.model,
      known = not task.is_new and "yes" or nil,
      task = task.task:match("[^\n]*"),
    }
  end
  local columns = { { key = "line", right = true }, "label", "after", "agent", "harness", "model", "known" }
  columns[#columns + 1] = { key = "task", shrink = true }
  return pix.ui.table(rows, columns)
end

--- For one that is running, and has been waited for. Its queued tasks may wait for a pull request's merge.
---@param backlog pix.Workflow
---@return integer in_review
---@return integer troubled
local function count_tasks(backlog)
  local in_review, troubled = 0, 0
  for _, task in ipairs((pix.delegations.list({}))) do
    if task.workflow == backlog.id and task.state ~= "closed" then
      in_review = in_review + (task.phase == "in_review" and 1 or 0)
      troubled = troubled + (IS_IN_TROUBLE[task.phase] and 1 or 0)
    end
  end
  return in_review, troubled
end

--- For one in which nothing more can move.
---@param backlog pix.Workflow
---@return string
local function ending(backlog)
  if backlog.state == "done" then
    return ("The backlog %s is done: every task has ended well."):format(backlog.name)
  elseif backlog.state == "failed" then
    return ("the backlog %s can go no further: %s"):format(backlog.name, backlog.error)
  elseif backlog.state == "running" then
    local in_review, troubled = count_tasks(backlog)
    local others = troubled > 0 and (", and %s in trouble"):format(count(troubled, "task")) or ""
    return ("the backlog %s has %s in review%s. pix follows them"):format(
      backlog.name,
      count(in_review, "pull request"),
      others
    )
  end
  return ("the backlog %s is %s"):format(backlog.name, backlog.state)
end

--- For one that has been waited for.
---@param backlog pix.Workflow
function texts.raise_unless_done(backlog)
  if backlog.state ~= "done" and (backlog.state ~= "running" or select(2, count_tasks(backlog)) > 0) then
    pix.error({ message = ending(backlog), hint = "`pix report` tells more.", data = backlog })
  end
end

---@param backlog pix.Backlog
---@return string
function texts.describe(backlog)
  local new = 0
  for _, task in ipairs(backlog.tasks) do
    new = new + (task.is_new and 1 or 0)
  end
  if not backlog.tasks[1] and (backlog.dry_run or not backlog.name) then
    return "Every item is ticked, so there is nothing to do."
  elseif backlog.dry_run then
    return draw(backlog.tasks)
  elseif backlog.has_waited or backlog.state ~= "running" then
    local sentence = ending(backlog):gsub("^t", "T"):gsub("([^.])$", "%1.")
    return ((new == 0 and not backlog.has_waited) and "No item is new. " or "") .. sentence
  end
  local text = new == #backlog.tasks
      and ("Started the backlog %s: %s"):format(backlog.name, count(new, "task"))
    or ("The backlog %s goes on, with %s"):format(backlog.name, count(new, "new task"))
  return ("%s, %d at a time. `pix report` tells how far it is."):format(text, backlog.jobs)
end

return texts
