local queue = require("delegate.merge.queue")

--- A commit is the list of what it holds, as a text such as " 1 2 ". `world` says which fail and which conflict.
local function run(count, world)
  local night = { tip = " ", checks = 0, left = {}, tips = {} }
  local batch, verdicts = {}, {}
  for i = 1, count do
    batch[i] = i
  end
  local function because(kind)
    return function()
      return { kind = kind }
    end
  end
  queue(batch, {
    tip = function()
      return night.tip
    end,
    add = function(commit, item)
      if world.conflicts and world.conflicts(commit, item) then
        return nil, { kind = "conflict" }
      end
      return commit .. item .. " "
    end,
    check = function(commit)
      if verdicts[commit] == nil then
        night.checks, verdicts[commit] = night.checks + 1, not (world.fails and world.fails(commit))
        night.tip = night.tip .. (world.person and world.person(night.checks) or "")
      end
      return not verdicts[commit] and because("check") or nil
    end,
    move = function(tip, commit)
      if tip ~= night.tip then
        return false
      end
      night.tip = commit
      table.insert(night.tips, commit)
      return true
    end,
    leave = function(item, refusal)
      night.left[item] = refusal.kind
    end,
    outrun = because("outrun"),
  })
  return night
end

local function has(commit, item)
  return commit:find(" " .. item .. " ", 1, true) ~= nil
end

pix.test("sixteen good ones cost one check", function(t)
  local night = run(16, {})
  t.same({ night.checks, #night.tips, next(night.left) }, { 1, 1 })
end)

pix.test("one bad among sixteen costs at most nine, wherever it is", function(t)
  for bad = 1, 16 do
    local night = run(16, {
      fails = function(commit)
        return has(commit, bad)
      end,
    })
    t.same(
      { night.checks <= 9, night.left[bad], select(2, night.tip:gsub("%d+", "")) },
      { true, "check", 15 }
    )
  end
end)

pix.test("one that conflicts only with the bad one lands", function(t)
  local night = run(2, {
    fails = function(commit)
      return has(commit, 1)
    end,
    conflicts = function(commit, item)
      return item == 2 and has(commit, 1)
    end,
  })
  t.same({ night.tip, night.left[1] }, { " 2 ", "check" })
end)

pix.test("a branch that never stays still ends the queue", function(t)
  local night = run(1, {
    person = function(checks)
      return "p" .. checks .. " "
    end,
  })
  t.same({ night.left[1], #night.tips }, { "outrun", 0 })
end)

pix.test("with any pairs and a person's commits, each lands or is left, and no tip fails", function(t)
  for seed = 1, 200 do
    math.randomseed(seed)
    local count, rivals, clashes = math.random(20), {}, {}
    for item = 1, count do
      rivals[item], clashes[item] = math.random(3 * count), math.random(3 * count)
    end
    local function fails(commit)
      for item, rival in ipairs(rivals) do
        if has(commit, item) and has(commit, rival) then
          return true
        end
      end
    end
    local night = run(count, {
      fails = fails,
      conflicts = function(commit, item)
        return has(commit, clashes[item])
      end,
      person = function(checks)
        return math.random(4) == 1 and "p" .. checks .. " " or ""
      end,
    })
    for _, tip in ipairs(night.tips) do
      t.same({ seed, fails(tip) }, { seed })
    end
    for item = 1, count do
      t.same({ seed, has(night.tip, item) }, { seed, night.left[item] == nil })
    end
  end
end)
