-- Shows costs of which some are worked out from tokens, and some are unknown.

local estimates = {}

local HALF_CENT = 0.005

--- The models that its cost leaves out. Pi counts such a model as free, and only a running session tells them apart.
---@param sum { unpriced?: string[], has_price?: boolean, model?: string }
---@return string[]?
function estimates.unpriced(sum)
  return sum.unpriced or (sum.has_price == false and sum.model and { sum.model }) or nil
end

---@param sum { cost: number, estimated?: boolean, unpriced?: string[] }
---@return string
function estimates.cell(sum)
  local unpriced = estimates.unpriced(sum)
  if unpriced and sum.cost < HALF_CENT then
    return "?"
  end
  return ("%s$%.2f%s"):format(sum.estimated and "~" or "", sum.cost, unpriced and "+?" or "")
end

--- For a sentence.
---@param cost number
---@param unpriced string[]?
---@return string
function estimates.exact(cost, unpriced)
  local known = ("$%.4f"):format(cost)
  return not unpriced and known or cost == 0 and "unknown" or known .. " and more"
end

--- The models that have no price, each once.
---@param sums { unpriced?: string[] }[]
---@return string[]
function estimates.unpriced_in(sums)
  local models, is_named = {}, {}
  for _, sum in ipairs(sums) do
    for _, model in ipairs(sum.unpriced or {}) do
      models[#models + 1], is_named[model] = not is_named[model] and pix.ui.fit(model, 100) or nil, true
    end
  end
  return models
end

--- For each workflow's id, models that its cost leaves out.
---@param delegations pix.Delegation[]
---@return table<string, string[]>
function estimates.unpriced_by_workflow(delegations)
  local models = {}
  for _, delegation in ipairs(delegations) do
    if delegation.workflow and delegation.unpriced then
      models[delegation.workflow] = delegation.unpriced
    end
  end
  return models
end

--- Names them. Nil if there are none.
---@param sums { unpriced?: string[] }[]
---@return string?
function estimates.about_unpriced(sums)
  local models = estimates.unpriced_in(sums)
  return models[1]
    and ('? No price is known for %s.\n  In config.toml, give [prices."%s"] an input, output and cache_read.'):format(
      table.concat(models, ", "),
      models[1]
    )
end

return estimates
