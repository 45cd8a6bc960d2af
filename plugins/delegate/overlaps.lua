-- Finds the delegates that will probably conflict, because they have changed the same files.

local some_of = require("lib.some_of")

local MOST_LINES = 3

--- One line for each set of delegates that share files, the largest sets first.
---@param delegations pix.Delegation[]
---@return string? warning
return function(delegations)
  local changers, places = {}, {}
  for _, delegation in ipairs(delegations) do
    for _, file in ipairs(delegation.files or {}) do
      local place = (delegation.project or "") .. "\0" .. file
      if not changers[place] then
        changers[place], places[#places + 1] = { file = file }, place
      end
      table.insert(changers[place], delegation.name)
    end
  end
  local sets, by_names = {}, {}
  for _, place in ipairs(places) do
    local names = changers[place]
    local key = names[2] and table.concat(names, " ")
    if key then
      by_names[key] = by_names[key] or { names = names, files = {}, position = #sets + 1 }
      sets[by_names[key].position] = by_names[key]
      table.insert(by_names[key].files, names.file)
    end
  end
  table.sort(sets, function(a, b)
    return #a.names > #b.names or (#a.names == #b.names and a.position < b.position)
  end)
  local lines, more_files = {}, 0
  for i, set in ipairs(sets) do
    local who = set.names[3] and some_of(set.names) .. " have all"
      or table.concat(set.names, " and ") .. " have both"
    lines[i] = i <= MOST_LINES and ("%s changed %s"):format(who, some_of(set.files)) or nil
    more_files = more_files + (i > MOST_LINES and #set.files or 0)
  end
  if more_files > 0 then
    table.insert(lines, ("and delegates share %s"):format(require("lib.count")(more_files, "more file")))
  end
  return lines[1] and table.concat(lines, "\n")
end
