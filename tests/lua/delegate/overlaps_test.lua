local overlaps = require("delegate.overlaps")

pix.test("fifty that change one file get one line", function(t)
  local all = {}
  for i = 1, 50 do
    all[i] = { name = "d" .. i, project = "/p", files = { "own" .. i, "lock" } }
  end
  t.same(overlaps(all), "d1, d2, d3, d4, d5 and 45 more have all changed lock")
end)

pix.test("many different pairs are counted, and other projects do not overlap", function(t)
  local all = {}
  for i = 1, 10 do
    all[i] = { name = "d" .. i, project = "/p", files = { "f" .. i, "f" .. i + 1 } }
  end
  t.same(overlaps(all):match("^[^\n]*"), "d1 and d2 have both changed f2")
  t.same(overlaps(all):match("[^\n]*$"), "and delegates share 6 more files")
  t.same(overlaps({ all[1], { name = "other", project = "/q", files = { "f1" } } }), nil)
end)
