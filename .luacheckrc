std = "lua54"
read_globals = { "pix", "arg" }
max_line_length = 120
include_files = { "plugins/**/*.lua", "scripts/**/*.lua", "src/**/*.lua", "tests/**/*.lua" }
-- The definitions declare the API and have no bodies.
files["plugins/types"] = { globals = { "pix" }, unused_args = false, max_line_length = false }
