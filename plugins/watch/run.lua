-- Runs one watch in its session's host, and reports.

local records = require("watch.records")

local OUTPUT_BYTES = 16 * 1024
local CANCEL_LOOK_SECONDS = 0.5
local HELD_LOOK_SECONDS = 1
local CUT_OFF = "Watch %s was cut off, because its session or pix was ended: %s\n\n"
  .. "It is not run again. Its command may have finished, or may still be running."

local run = {}

---@param watch pix.Watch
---@return integer code
---@return string output
local function execute(watch)
  local argv =
    { "sh", "-c", "exec 2>&1; " .. (#watch.command == 1 and watch.command[1] or 'exec "$@"'), "sh" }
  table.move(watch.command, 1, #watch.command > 1 and #watch.command or 0, #argv + 1, argv)
  ---@type boolean, any
  local ok, result = pcall(pix.exec, argv, { cwd = watch.cwd, tail = OUTPUT_BYTES + 1, tied = true })
  if not ok then
    return 126, result.message
  end
  local cut = #result.stdout > OUTPUT_BYTES and "[Earlier output is left out.]\n" or ""
  return result.code, cut .. pix.ui.style(result.stdout:sub(-OUTPUT_BYTES))
end

---@param watch pix.Watch
---@param code integer
---@param output string
---@return string
local function describe(watch, code, output)
  local is_repeated = watch.every or watch.cron
  return ("Watch %s %s (exit code %d): %s\n\n%s%s"):format(
    watch.id,
    is_repeated and "has new output" or "has ended",
    code,
    pix.ui.fit(records.command(watch), 1000),
    output:find("%S") and output:match("^(.*%S)") or "(no output)",
    is_repeated and ("\n\n`pix watch cancel %s` ends it."):format(watch.id) or ""
  )
end

--- At the hop limit the report is held, and tried again until a person's input has begun a new count.
---@param watch pix.Watch
---@param id string
---@param text string
local function report(watch, id, text)
  local options =
    { id = id, mode = "follow_up", anonymous = true, is_hop = watch.is_hop == true, queue = true }
  -- A person's watch speaks for them, as a message from their shell does.
  options.hops = watch.is_hop == false and 0 or nil
  while true do
    ---@type boolean, any
    local ok, err = pcall(pix.send, { id = watch.session }, text, options)
    if ok then
      watch.report, watch.held = id, nil
      return
    elseif err.kind ~= "limit" then
      error(err, 0)
    elseif not watch.held then
      watch.held = text
      pix.store.update(watch.id, function(stored)
        return stored and watch
      end)
      local notice = "Watch %s holds its report until you give this session input: %s."
      pix.ui.notify(notice:format(watch.id, err.message), "warning")
    end
    pix.sleep(HELD_LOOK_SECONDS)
  end
end

---@param watch pix.Watch
local function run_and_report(watch)
  -- The id is fixed, so that a host that dies before it has noted the run does not report twice.
  local id, is_repeated = ("watch-%s-%d"):format(watch.id, watch.runs + 1), watch.every or watch.cron
  if watch.held then
    report(watch, id, watch.held)
  elseif watch.has_begun and not pix.mail.get(id) then
    report(watch, id, CUT_OFF:format(watch.id, pix.ui.fit(records.command(watch), 1000)))
  elseif not pix.mail.get(id) then
    if not is_repeated then
      -- Its command may be one that must not run twice, such as a deployment.
      watch.has_begun = true
      pix.store.update(watch.id, function(stored)
        return stored and watch
      end)
    end
    local code, output = execute(watch)
    local before = watch.last
    watch.last = ("%d\n%s"):format(code, output)
    local is_baseline = not before and code == 0
    if not is_repeated or not is_baseline and watch.last ~= before then
      report(watch, id, describe(watch, code, output))
    end
  end
  watch.runs, watch.ran_at = watch.runs + 1, os.time()
  pix.store.update(watch.id, function(stored)
    return stored and is_repeated and watch or nil
  end)
end

--- A run outlives a reload of this plugin, so only the store can tell it of a cancellation.
---@param id string
local function until_cancelled(id)
  repeat
    pix.sleep(CANCEL_LOOK_SECONDS)
  until not pix.store.get(id)
end

---@param planned pix.Watch
local function run_unless_done(planned)
  local watch = pix.store.get(planned.id)
  local waiting = watch and watch.report and pix.mail.get(watch.report)
  -- Reports must not pile up behind a long run.
  if not watch or watch.runs ~= planned.runs or waiting and waiting.state == "queued" then
    return
  end
  pix.race({
    function()
      run_and_report(watch)
    end,
    function()
      until_cancelled(watch.id)
    end,
  })
end

--- Returns when the watch is over.
---@param id string
function run.follow(id)
  ---@type pix.Watch?
  local watch = pix.store.get(id)
  local pause = watch and watch.ran_at and watch.every and watch.ran_at + watch.every - os.time() or 0
  while watch do
    pix.sleep(watch.cron and pix.cron_delay(watch.cron) or math.max(pause, 0))
    local planned = watch
    pix
      .task(function()
        pix.lock(id, function()
          run_unless_done(planned)
        end)
      end, { lasting = true })
      :wait()
    watch, pause = pix.store.get(id), planned.every or 0
  end
end

return run
