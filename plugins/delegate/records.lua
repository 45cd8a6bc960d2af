-- Delegations with their `details`, which only this plugin needs. `src/work/rules` explains each field.

local records = {}

--- The default of `--retries`.
records.RETRIES = 2

---@class pix.DelegationRecord: pix.Delegation
---@field details pix.DelegationDetails

---@class pix.DelegationDetails
---@field assignment pix.Assignment
---@field role string
---@field digest? string
---@field worktree? pix.Worktree
---@field changes? pix.Changes
---@field terminal? pix.Terminal
---@field program? { pid: integer }
---@field rounds pix.StoredRound[]
---@field last_round integer
---@field inherited_cost? number
---@field inherited_by? integer
---@field is_started boolean
---@field has_queued boolean
---@field fallback_number integer
---@field pending? { cause: string, halt?: { kind: string } }
---@field merge_failure? pix.MergeFailure
---@field publication? pix.Publication
---@field was_debriefed boolean
---@field needs_restore boolean
---@field holds_queue boolean
---@field was_cut_off boolean
---@field has_outdated_result boolean
---@field told? pix.News
---@field returned? pix.News
---@field untold? pix.News
---@field news_message? string The id of the message that tells its parent the latest news.

---@alias pix.News "gone"|"result"

---@class pix.Assignment
---@field asked_as? string The id that pix gave it, if its harness chose another.
---@field is_plain boolean
---@field tool_limits string[]
---@field cwd string
---@field copy? pix.Worktree
---@field is_read_only? boolean
---@field check? pix.AssignedCheck
---@field pr? { retries: integer }
---@field may_debrief boolean
---@field fallback string[]
---@field launch pix.AssignedLaunch

---@class pix.AssignedLaunch
---@field budget? number
---@field layer? string
---@field split? "right"|"below"
---@field fork? string
---@field hops? integer
---@field issue? integer The number of the one that its task came from.
---@field has_flags? boolean A person gave flags for the program.
---@field follows_branch? boolean If it has to wait, it starts from its target as that is by then.
---@field lacks_session? boolean Its harness is asked for an id at its start.

---@class pix.AssignedCheck
---@field command string
---@field cwd? string
---@field retries? integer

---@class pix.Publication
---@field route pix.Route
---@field pushed? pix.Push
---@field pushing? pix.Push
---@field seen string[]
---@field feedback? { request: string }

---@class pix.Push
---@field commit string
---@field content string
---@field head string
---@field origin string

---@class pix.MergeFailure
---@field message string
---@field hint? string
---@field request? string

---@class pix.StoredRound
---@field number integer
---@field cause string
---@field awaits? string
---@field restarts boolean
---@field merge_failure? pix.MergeFailure
---@field ending? { how: string, at: string, text?: string }
---@field answer? { read_to?: string }

---@param id string
---@return pix.DelegationRecord?
function records.get(id)
  return pix.delegations.get({ id = id }, { details = true }) --[[@as pix.DelegationRecord?]]
end

---@param session string
---@return pix.DelegationRecord?
function records.of_session(session)
  return pix.delegations.of_session(session, { details = true }) --[[@as pix.DelegationRecord?]]
end

--- Nil also for a person's own session in a worktree.
---@param session string
---@return pix.DelegationRecord?
function records.of_delegate(session)
  local record = records.of_session(session)
  return record and not record.details.assignment.is_plain and record or nil
end

--- Raises if there is none. What has happened until now shows in it.
---@param typed string An id, either end of one, a name or a label.
---@return pix.DelegationRecord
function records.find(typed)
  pix.delegations.catch_up(typed)
  return pix.delegations.get(typed, { details = true }) --[[@as pix.DelegationRecord]]
end

--- The oldest first.
---@param filter pix.DelegationFilter
---@return pix.DelegationRecord[]
---@return integer left_out
function records.list(filter)
  filter.details = true
  local found, left_out = pix.delegations.list(filter)
  return found, --[[@as pix.DelegationRecord[] ]]
    left_out
end

--- As it is by now, and as commands return it.
---@param record pix.Delegation
---@return pix.Delegation
function records.public(record)
  return pix.delegations.get(record) or pix.error(record.name .. " has been forgotten")
end

--- Also one that has been removed.
---@param record pix.Delegation One with its details.
---@return pix.Worktree?
function records.tree(record)
  return record.details.worktree
end

--- Its worktree, or else the copy that it works on.
---@param record pix.DelegationRecord
---@return pix.Worktree?
function records.tree_or_copy(record)
  return records.tree(record) or record.details.assignment.copy
end

--- Whether it still waits for its first turn, and so has no session.
---@param record pix.DelegationRecord
---@return boolean
function records.is_unbegun(record)
  return record.details.pending ~= nil and not record.details.is_started
end

---@param record pix.DelegationRecord
---@param number integer
---@return pix.StoredRound round
---@return integer position
function records.round(record, number)
  for position, round in ipairs(record.details.rounds) do
    if round.number == number then
      return round, position
    end
  end
  error(("%s has no round %d"):format(record.name, number))
end

--- The number of its latest round, or 0.
---@param record pix.DelegationRecord
---@return integer
function records.latest_round(record)
  local rounds = record.details.rounds
  return rounds[1] and rounds[#rounds].number or 0
end

--- Whether the delegation was closed, or its deadline has ended that round. `past_deadline` is only about the latest
--- round, and any message opens a new one.
---@param record pix.DelegationRecord? Nil if it has been withdrawn.
---@param number integer
---@return boolean
function records.is_called_off(record, number)
  if not record or record.state == "closed" then
    return true
  end
  for _, round in ipairs(record.details.rounds) do
    if round.number == number and round.ending then
      return round.ending.how == "deadline"
    end
  end
  return false
end

--- Runs `work` under its repository's lock, on the record as it is by then.
--- While the caller waited, the runner or another command may have merged or removed the worktree.
---@param record pix.DelegationRecord One with a worktree.
---@param work fun(latest: pix.DelegationRecord, tree: pix.Worktree): any
---@return any
function records.with_worktree_lock(record, work)
  return require("delegate.worktree").with_lock(assert(records.tree(record)), function()
    local latest = records.get(record.id) or record
    return work(latest, assert(records.tree(latest)))
  end)
end

return records
