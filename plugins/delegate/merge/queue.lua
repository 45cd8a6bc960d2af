-- The merge queue's logic: check a batch together, split one that fails, and move the branch only to what has passed.
-- It runs no program itself.

--- How often a batch is built again because something moved while it was checked.
local MOST_TRIES = 20

--- Why a delegation was not merged.
---@class pix.Refusal
---@field kind string
---@field message string
---@field hint? string
---@field request? string What `--resolve` asks the delegate to do about it.
---@field conflicts? string[]
---@field error? any What was raised, for the kind `error`.
---@field may_pass? boolean An unattended push is tried again later.

--- The same for each item, once the failure is known to be that item's.
---@alias pix.BatchFailure fun(item: any): pix.Refusal

---@class pix.QueueSteps
---@field tip fun(): string Where the branch is now.
---@field add fun(commit: string, item: any, earlier: any[]): string?, pix.Refusal? Merges one into a commit.
---@field check fun(commit: string, items: any[], is_alone?: boolean): pix.BatchFailure?
---@field move fun(tip: string, commit: string, items: any[]): boolean, pix.BatchFailure? False: build again.
---@field leave fun(item: any, refusal: pix.Refusal)
---@field outrun pix.BatchFailure For a branch that never stays still.

--- Those that cannot be added are left only if the rest land, since they may conflict with the bad one alone.
---@param batch any[]
---@param steps pix.QueueSteps
---@return boolean has_landed
---@return pix.BatchFailure?
local function try(batch, steps)
  local tip = steps.tip()
  local commit, built, refused = tip, {}, {}
  for _, item in ipairs(batch) do
    local merged, refusal = steps.add(commit, item, built)
    table.insert(merged and built or refused, merged and item or { item, refusal })
    commit = merged or commit
  end
  local has_moved, failure = true, commit ~= tip and steps.check(commit, built) or nil
  if built[1] and not failure then
    has_moved, failure = steps.move(tip, commit, built)
  end
  if failure or not has_moved then
    return false, failure
  end
  for _, one in ipairs(refused) do
    steps.leave(one[1], one[2])
  end
  return true, nil
end

---@param batch any[]
---@param steps pix.QueueSteps
local function land(batch, steps)
  for _ = 1, MOST_TRIES do
    local has_landed, failure = try(batch, steps)
    if has_landed then
      return
    elseif failure and #batch == 1 then
      return steps.leave(batch[1], failure(batch[1]))
    elseif failure then
      local middle = (#batch + 1) // 2
      land(table.move(batch, 1, middle, 1, {}), steps)
      return land(table.move(batch, middle + 1, #batch, 1, {}), steps)
    end
  end
  for _, item in ipairs(batch) do
    steps.leave(item, steps.outrun(item))
  end
end

return land
