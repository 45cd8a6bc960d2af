-- One screen for all sessions.

pix.command({
  name = "board",
  group = "See",
  description = "Show all running sessions on one screen, those that need you first. `?` lists its keys.",
  params = { require("lib.params").LOCAL },
  run = function(args)
    local afterwards = pix.screen.open(function()
      return require("board.loop")(args["local"] and {} or pix.remote.hosts())
    end)
    afterwards()
  end,
  render = function() end,
})
