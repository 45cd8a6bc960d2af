#!/usr/bin/env -S pix run
-- `pix send` as a script: copy it to ~/.config/pix/scripts/ as the start of your own.

local send = pix.commands().send
local message = pix.call("send", pix.args(send.params or {}, send.description))
return message, send.render and send.render(message, { via = "cli", json = false, terminal = false })
