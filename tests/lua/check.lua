-- What the unit tests of the built-in plugins need. A failure raises, which ends the file with exit code 1.

local check = {}

function check.test(name, body)
  local ok, err = pcall(body)
  if not ok then
    pix.error(("%s: %s"):format(name, err))
  end
  print("ok " .. name)
end

function check.same(got, expected)
  got, expected = pix.json.encode(got), pix.json.encode(expected)
  if got ~= expected then
    error(("expected %s, got %s"):format(expected, got), 2)
  end
end

function check.has(text, part)
  if not tostring(text):find(part, 1, true) then
    error(("expected %q in %q"):format(part, tostring(text)), 2)
  end
end

function check.raises(part, body, ...)
  local ok, err = pcall(body, ...)
  check.has(ok and "no error" or err, part)
end

return check
