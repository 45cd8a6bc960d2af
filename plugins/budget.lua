-- Shows and sets what sessions and workflows may spend.

local dollars = require("lib.dollars")

---@param typed string
---@return number?
local function read_sum(typed)
  if typed:lower() == "none" then
    return nil
  end
  return tonumber(typed:match("^%$?(%d*%.?%d+)$") or "")
    or pix.error({
      kind = "usage",
      message = ("`%s` is no budget"):format(pix.ui.fit(typed, 40)),
      hint = "Give dollars, such as 5 or 0.50, or `none`.",
    })
end

--- The ledger knows a session by its id, since names change. Also warns of sessions that it cannot count.
---@param balances pix.Balance[]
local function add_names(balances)
  local running, names, has_closed = pix.sessions.list({ live = true }), {}, false
  for _, session in ipairs(running) do
    names[session.id] = session.name or false
  end
  for _, balance in ipairs(balances) do
    has_closed = has_closed or (balance.kind == "session" and names[balance.id] == nil)
  end
  -- One list for all of them, as looking each one up would read the index each time.
  for _, session in ipairs(has_closed and pix.sessions.list({ all = true }) or {}) do
    names[session.id] = session.name
  end
  for _, balance in ipairs(balances) do
    balance.name = balance.kind == "session" and names[balance.id] or balance.name
  end
  for _, session in ipairs(running) do
    if session.budget and session.uncounted then
      local warning = "%s works only on what you type there, because %s"
      pix.ui.notify(warning:format(require("lib.status").name(session), session.uncounted), "warning")
    end
  end
end

---@param balance pix.Balance
---@return string
local function describe(balance)
  local name, spent = pix.ui.fit(balance.name, 60), dollars(balance.spent)
  return balance.limit and ("%s has spent %s of %s."):format(name, spent, dollars(balance.limit))
    or ("%s has spent %s, and has no budget of its own."):format(name, spent)
end

pix.command({
  name = "budget",
  group = "Control",
  description = "Show or set what a session or a workflow may spend, with its delegates and side calls.",
  params = {
    {
      name = "target",
      type = "session",
      closed = true,
      positional = true,
      help = "A session or a workflow. Without one, all budgets",
    },
    { name = "usd", positional = true, help = "The new total in dollars, or none" },
  },
  run = function(args)
    if not args.target then
      local all = pix.budgets.list()
      add_names(all)
      return all
    end
    if (args.target == "day" or args.target == "today") and not pcall(pix.budgets.get, args.target) then
      pix.error({
        kind = "target",
        message = "the day's budget is a setting",
        hint = "Set `day` under [budget] in config.toml.",
      })
    end
    local limit = args.usd and read_sum(args.usd)
    local balance = args.usd and pix.budgets.set(args.target, limit) or pix.budgets.get(args.target)
    add_names({ balance })
    return balance
  end,
  render = function(value)
    if value.kind then
      return describe(value)
    end
    local rows = {}
    for i, balance in ipairs(value) do
      local is_spent = balance.limit and balance.spent >= balance.limit
      rows[i] = {
        name = balance.name,
        kind = balance.kind,
        spent = { text = dollars(balance.spent), style = is_spent and "red" or nil },
        budget = balance.limit and dollars(balance.limit) or "none",
      }
    end
    return pix.ui.table(
      rows,
      { "name", "kind", { key = "spent", right = true }, { key = "budget", right = true } }
    )
  end,
})
