-- Gives each checkout that pix makes ten ports of its own, and clears up what runs there before the checkout goes.

local resources = {}

--- Below the ports that systems hand out for outgoing connections.
local FIRST_PORT, LAST_PORT, PORTS_EACH = 20000, 29999, 10
--- Other worktrees of the repository can be neither made nor removed meanwhile.
local TEARDOWN_TIME = "2m"
local OUTPUT_COLUMNS = 300
local KEY = "checkouts"

---@class pix.Tenant
---@field name string
---@field id? string Its delegation's. A merge's own checkout has none.
---@field port integer

---@param first integer
---@return boolean
local function are_free(first)
  for port = first, first + PORTS_EACH - 1 do
    if not pix.processes.is_port_free(port) then
      return false
    end
  end
  return true
end

---@param tenants table<string, pix.Tenant> By their checkouts' paths.
---@return integer
local function free_block(tenants)
  local is_taken = {}
  for _, tenant in pairs(tenants) do
    is_taken[tenant.port] = true
  end
  for first = FIRST_PORT, LAST_PORT, PORTS_EACH do
    if not is_taken[first] and are_free(first) then
      return first
    end
  end
  return pix.error({
    kind = "limit",
    message = ("the ports from %d to %d are all in use"):format(FIRST_PORT, LAST_PORT),
    hint = "Merge or discard some delegations.",
  })
end

--- The same each time, until the checkout is released.
---@param path string
---@param tenant { name: string, id?: string }
---@return table<string, string>
function resources.variables(path, tenant)
  local known = (pix.store.get(KEY) or {})[path]
    or pix.store.update(KEY, function(stored)
      local tenants = stored or {}
      tenants[path] = tenants[path] or { name = tenant.name, id = tenant.id, port = free_block(tenants) }
      return tenants
    end)[path]
  return { PIX_DELEGATE = known.name, PIX_PORT = ("%d"):format(known.port) }
end

--- For a delegate's session and its check. Empty if it works in the user's own folder.
---@param record pix.DelegationRecord
---@return table<string, string>
function resources.of(record)
  local tree = require("delegate.records").tree_or_copy(record)
  return tree and resources.variables(tree.path, record) or {}
end

---@param tree pix.Worktree
---@param path string
---@param tenant pix.Tenant
---@return string? problem
local function tear_down(tree, path, tenant)
  local command = require("delegate.project_settings").teardown(tree)
  if not command then
    return nil
  end
  local env = resources.variables(path, tenant)
  env.PIX_CHECKOUT = tree.repository
  local verdict = require("delegate.verdicts").run({ "sh", "-c", command }, path, env, TEARDOWN_TIME)
  return not verdict.passed and pix.ui.fit(verdict.output:sub(-OUTPUT_COLUMNS), OUTPUT_COLUMNS) or nil
end

---@param path string
---@param tenant pix.Tenant
---@return string[] sentences
local function end_processes(path, tenant)
  local ended, spared, sentences = {}, {}, {}
  for _, one in ipairs(pix.processes.end_leftovers(pix.fs.real_path(path), tenant.name)) do
    table.insert(one.was_ended and ended or spared, ("%s (pid %d)"):format(one.name, one.pid))
  end
  local some_of = require("lib.some_of")
  sentences[1] = ended[1] and ("Ended what %s left running: %s."):format(tenant.name, some_of(ended))
  sentences[#sentences + 1] = spared[1]
    and ("Still running in the worktree of %s, and perhaps not its own: %s."):format(
      tenant.name,
      some_of(spared)
    )
  return sentences
end

--- Call it just before the checkout is deleted. Nothing that goes wrong here keeps that from happening.
---@param tree pix.Worktree Whose settings apply.
---@param path string
function resources.release(tree, path)
  local tenant = (pix.store.get(KEY) or {})[path]
  if not tenant then
    return
  elseif pix.fs.exists(path) then
    local _, problem = pcall(tear_down, tree, path, tenant)
    local sentences = end_processes(path, tenant)
    sentences[#sentences + 1] = problem
      and ("The teardown of %s failed: %s"):format(tenant.name, tostring(problem))
    for _, text in ipairs(sentences) do
      pix.ui.notify(text, "warning")
      if tenant.id then
        pix.delegations.report(tenant.id, { type = "noted", text = text })
      end
    end
  end
  pix.store.update(KEY, function(stored)
    local tenants = stored or {}
    tenants[path] = nil
    return next(tenants) and tenants or nil
  end)
end

return resources
