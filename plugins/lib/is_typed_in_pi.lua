--- Whether a person has typed this shell command in Pi, after `!`. Pi sets PI_MODEL only for its model's shell.
---@param ctx pix.Context
---@return boolean
return function(ctx)
  return ctx.via == "cli" and os.getenv("PIX_PI_PID") ~= nil and not os.getenv("PI_MODEL")
end
