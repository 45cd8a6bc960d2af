-- Follows open pull requests. The plugin `delegate` pushes and opens them, and reads `forge` and `remote` here.

local settings = pix.settings({
  { name = "poll", type = "duration", default = 60 },
  { name = "forge" },
  { name = "remote" },
})

pix.on("delegation_effect", function(effect)
  local record = effect.type == "poll" and require("delegate.records").get(effect.delegation)
  if record then
    require("pr.follow")(record, effect.number, settings.poll)
  end
end)
