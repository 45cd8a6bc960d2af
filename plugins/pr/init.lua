-- Follows open pull requests. The plugin `delegate` pushes and opens them, and reads `forge` and `remote` here.
--
-- A forge only translates: who may comment, what is new and what is posted is decided outside it. Feedback counts as
-- seen once its round has been read from the transcript, so a crash or a message in between loses none.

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
