-- Finds the model that a bare id stands for.

--- Among the models that Pi has credentials for, an exact id wins, then one without a date, then the latest.
--- Where several providers have it, the parent's is taken.
---@param typed string
---@param parents_model string?
---@return string model `provider/id`, or as typed if none matches.
return function(typed, parents_model)
  if typed:find("/", 1, true) then
    return typed
  end
  local parents_provider, best, best_rank = (parents_model or ""):match("^[^/]*"), typed, ""
  for _, model in ipairs(pix.models.list()) do
    local provider, id = model:lower():match("^([^/]*)/(.*)")
    local is_exact, has_no_date = id == typed:lower(), not id:find("%-%d%d%d%d%d%d%d%d$")
    -- Ranks are compared as text, in which "true" comes after "false".
    local rank = ("%s %s %s %s"):format(is_exact, provider == parents_provider, has_no_date, id)
    if id:find(typed:lower(), 1, true) and rank > best_rank then
      best, best_rank = model, rank
    end
  end
  return best
end
