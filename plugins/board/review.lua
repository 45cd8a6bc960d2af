-- What the board's keys do to delegates' work and to workflows, and the pages that they open.

local conversation = require("board.conversation")
local in_background = require("board.background")
local state = require("board.state")
local status = require("lib.status")

local review = {}

--- A page is laid out anew for each key, which must stay quick.
local PAGE_BYTES = 2 * 1024 * 1024
local DOING = { merge = "Checking and merging…", pr = "Checking and pushing…" }

---@param title string
---@param texts pix.Span[]
---@param from_end boolean? It opens at its end, and a long one loses its start.
---@param whole string The command that shows all of a long one.
local function open_page(title, texts, from_end, whole)
  local bytes, kept = 0, 0
  while kept < #texts and bytes < PAGE_BYTES do
    kept = kept + 1
    bytes = bytes + #(texts[from_end and #texts - kept + 1 or kept].text or "")
  end
  local first = from_end and #texts - kept + 1 or 1
  local shown = table.move(texts, first, first + kept - 1, 1, {})
  if kept < #texts then
    table.insert(
      shown,
      from_end and 1 or kept + 1,
      { text = ("`%s` has the rest."):format(whole), style = "yellow" }
    )
  end
  state.page = { title = title, texts = shown, full = true, scroll = from_end and math.maxinteger or 0 }
end

---@param item pix.BoardItem
function review.transcript(item)
  in_background(nil, function()
    local texts = conversation.of(item)
    if not texts[1] then
      return status.label(item) .. " has no messages yet."
    end
    open_page(status.label(item), texts, true, "pix show " .. item.short_id)
  end)
end

--- A hit in a session of Pi's oldest format has no entry, and opens at the start.
---@param hit pix.Hit
function review.from_hit(hit)
  in_background(nil, function()
    -- A little more than fits, so that the page says where the rest is.
    local texts = conversation.of(
      { id = hit.session, short_id = hit.short_id, host = hit.host },
      hit.entry,
      2 * PAGE_BYTES
    )
    open_page(
      status.label(hit),
      texts,
      false,
      "pix show " .. hit.short_id .. (hit.entry and " --at " .. hit.entry or "")
    )
  end)
end

---@param delegation pix.Delegation
function review.failure(delegation)
  local output = require("lib.delegations").failed_output(delegation)
  if not output then
    return state.warn("No check of its has failed.")
  end
  state.page = {
    title = "What failed for " .. delegation.name,
    texts = { { text = output } },
    full = true,
    scroll = math.maxinteger,
  }
end

--- Asks first, and then says what the command would. A diff that it was asked from closes once it has gone well.
---@param question string
---@param command string
---@param args table<string, any>
---@param before fun()? It may raise.
local function after_consent(question, command, args, before)
  local diff = state.diff
  local function agreed()
    in_background(DOING[command] or "Working…", function()
      if before then
        before()
      end
      local render = pix.commands()[command].render --[[@as function]]
      local result = pix.call(command, args)
      state.diff = state.diff ~= diff and state.diff or nil
      -- The command that brings discarded work back is too long for a notice.
      return command == "discard"
          and result[1].kept
          and ("Discarded %s. `pix delegations %s` names the ref with its work."):format(
            result[1].name,
            result[1].short_id
          )
        or render(result, { via = "call" })
    end, true)
  end
  state.confirmation = { text = question, agreed = agreed }
end

--- The command that was last tried for each delegation.
---@type table<string, "merge"|"pr">
local tried = {}

---@param delegation pix.Delegation
---@param before fun()?
function review.merge(delegation, before)
  tried[delegation.id] = "merge"
  local unsent = state.unsent[delegation.id] and " Your comments are not sent." or ""
  after_consent(("Merge %s?%s"):format(delegation.name, unsent), "merge", { id = delegation.id }, before)
end

---@param delegation pix.Delegation
---@param before fun()?
function review.open_pull_request(delegation, before)
  tried[delegation.id] = "pr"
  local question = (delegation.pr or {}).state == "open" and "Push %s to its pull request?"
    or "Push %s, and open a pull request?"
  after_consent(question:format(delegation.name), "pr", { id = delegation.id }, before)
end

---@param delegation pix.Delegation
---@param before fun()?
function review.resolve(delegation, before)
  local command = tried[delegation.id] or ((delegation.pr or delegation.opens_pr) and "pr") or "merge"
  local question = ("Have %s resolve it, and then %s?"):format(
    delegation.name,
    command == "pr" and "push" or "merge"
  )
  after_consent(question, command, { id = delegation.id, resolve = true }, before)
end

---@param delegation pix.Delegation
function review.discard(delegation)
  if not delegation.worktree then
    return after_consent(("Close %s?"):format(delegation.name), "delegation_close", { id = delegation.id })
  end
  local question = ("Discard %s? Its work is kept for 30 days."):format(delegation.name)
  after_consent(question, "discard", { id = delegation.id, force = true })
end

---@param workflow pix.Workflow
function review.log(workflow)
  in_background(nil, function()
    local texts = {}
    for line in pix.call("workflows", { action = "log", name = workflow.name }).text:gmatch("([^\n]*)\n") do
      texts[#texts + 1] = { text = line }
    end
    open_page("Log of " .. workflow.name, texts, true, "pix workflows log " .. workflow.name)
  end)
end

---@param workflow pix.Workflow
---@param action "stop"|"resume"|"forget"
function review.steer_workflow(workflow, action)
  local question = ("%s the workflow %s?"):format(action:gsub("^.", string.upper), workflow.name)
  after_consent(question, "workflows", { action = action, name = workflow.name })
end

return review
