-- The parameter that names delegations with a worktree.

---@param ctx pix.Context
---@return string[]
local function names_with_worktree(ctx)
  local names = {}
  for _, delegation in
    ipairs((pix.delegations.list({ session = ctx.session and ctx.session.id, recent = 0 })))
  do
    names[#names + 1] = delegation.worktree and delegation.name
  end
  return names
end

---@param options { many?: boolean, unless?: string }
---@return pix.Param
return function(options)
  return {
    name = "id",
    positional = true,
    required = true,
    many = options.many,
    unless = options.unless,
    help = "A delegation's id, name or label",
    complete = names_with_worktree,
  }
end
