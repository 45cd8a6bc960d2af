-- Save this file, and every running Pi has the change. `pix plugin dev` shows reloads, logs and errors.

pix.command({
  name = "NAME",
  description = "Greet someone.",
  params = {
    { name = "who", positional = true, default = "world", help = "Whom to greet" },
  },
  tool = true, -- the model can call it
  slash = true, -- /NAME in Pi
  run = function(args, ctx)
    pix.log.info("called by way of", ctx.via)
    return "Hello, " .. args.who .. "!"
  end,
})
