-- What the board's keys do to delegates' work and to workflows, and the pages that they open.

local conversation = require("board.conversation")
local in_background = require("board.background")
local state = require("board.state")
local status = require("lib.status")

local review = {}

--- A page is laid out anew for each key, which must stay quick.
local PAGE_BYTES = 2 * 1024 * 1024
local DIFF_STYLES = { ["+"] = "green", ["-"] = "red", ["@"] = "cyan", d = "bold" }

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
function review.diff(delegation)
  in_background("Reading the changes…", function()
    local texts = {}
    for line in pix.call("diff", { id = delegation.id }).diff:gmatch("[^\n]+") do
      texts[#texts + 1] = { text = line, style = DIFF_STYLES[line:sub(1, 1)] }
    end
    if not texts[1] then
      return delegation.name .. " has changed nothing."
    end
    open_page("Changes of " .. delegation.name, texts, false, "pix diff " .. delegation.short_id)
  end)
end

--- Asks first, and then says what the command would.
---@param question string
---@param command string
---@param args table<string, any>
local function after_consent(question, command, args)
  local function agreed()
    in_background("Working…", function()
      local render = pix.commands()[command].render --[[@as function]]
      local result = pix.call(command, args)
      -- The command that brings discarded work back is too long for the footer.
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

---@param delegation pix.Delegation
function review.merge(delegation)
  after_consent(("Merge %s?"):format(delegation.name), "merge", { id = delegation.id })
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
