---@meta
-- The Lua API. Editors complete from this file, and docs/lua-api.md is generated from it.

---@class pix
---@field version string pix's version.
---@field null lightuserdata JSON's null. Unlike nil it is truthy, and can be in a table.
pix = {}

--# Commands

--- Defines a shell command, and if asked a model tool and a slash command. Only while a plugin loads.
---@param definition pix.Command
function pix.command(definition) end

--- The definitions of all commands, by name.
---@return table<string, pix.Command>
function pix.commands() end

--- Runs any command, and returns its value.
---@param name string
---@param args? table<string, any> By parameter name.
---@return any
function pix.call(name, args) end

--- In a script, reads the command line as a command with these parameters would. Handles `--help`.
---@param params pix.Param[]
---@param description? string For the help.
---@return table<string, any>
function pix.args(params, description) end

--- Raises an error that is meant for the user, so it names no line.
---@param error string|pix.Error
---@return any
function pix.error(error) end

---@class pix.Command
---@field name string Letters, digits, `_` and `-`.
---@field description? string For help and for the model. Lists show its first sentence.
---@field params? pix.Param[]
---@field tool? boolean Offer it to the model.
---@field slash? boolean Offer it as `/name` in Pi. `/pix name` works regardless.
---@field run fun(args: table<string, any>, ctx: pix.Context): any Returns a string or a table.
---@field render? fun(value: any, ctx: pix.Context): string? The value as text, for people and models.

---@class pix.Param
---@field name string Its flag is this in kebab-case.
---@field type? "string"|"integer"|"number"|"boolean"|"duration"|"session" `string` unless given. A duration arrives in seconds.
---@field help? string
---@field positional? boolean
---@field required? boolean On a terminal, a missing session is asked for.
---@field default? any
---@field choices? any[]
---@field many? boolean It can be repeated, and arrives as a list.
---@field stdin? boolean In a shell, `-` or nothing reads it from standard input.

---@class pix.Context
---@field via "cli"|"tool"|"slash"|"call"
---@field session? pix.Session The calling session.
---@field cwd? string

--- What every failure raises. It prints and concatenates as text.
---@class pix.Error
---@field kind? "failed"|"usage"|"target"|"timeout"|"limit"|"interrupted" Decides the exit code: 1, 2, 3, 124, 1, 1.
---@field message string
---@field hint? string What to do next.
---@field location? string `file:line`
---@field data? any What `--json` prints anyway, such as the message that failed.

--# Sessions

pix.sessions = {}

--- Lists sessions, the most recently active first.
---@param opts? { live?: boolean, cwd?: string, since?: pix.Duration, limit?: integer }
---@return pix.Session[]
function pix.sessions.list(opts) end

--- The one session that a target names.
---@param target pix.Target
---@return pix.Session
function pix.sessions.get(target) end

--- The session that this code runs in or was started from.
---@return pix.Session?
function pix.sessions.current() end

--- Waits until a session has no run, no dialog and no mail left.
---@param target pix.Target
---@param opts? { timeout?: pix.Duration }
---@return pix.Session
function pix.sessions.wait(target, opts) end

--- A name, an id, four or more characters from either end of an id, `.`, or a session.
---@alias pix.Target string|pix.Session

--- Seconds, or text such as `30s`, `5m`, `2h` and `7d`.
---@alias pix.Duration number|string

---@class pix.Session
---@field id string
---@field short_id string A short target that names it alone.
---@field name? string
---@field cwd? string
---@field live boolean
---@field status "idle"|"working"|"needs_you"|"closed"|"unknown" `unknown` under the session-control extension alone.
---@field detail? string The open dialog's title.
---@field pid? integer Pi's.
---@field model? string `provider/id`
---@field file? string
---@field title? string The first prompt's first line.
---@field messages integer
---@field cost number In dollars.
---@field tokens { input: integer, output: integer, cache_read: integer, cache_write: integer }
---@field started_at? string RFC 3339.
---@field updated_at? string RFC 3339.
---@field fields table<string, any> What plugins publish.

--# Talk

--- Sends a message. Returns once it is stored, or with `wait` once it is answered.
--- The mode is `steer`, or `follow_up` with `wait`. Cancelling a wait withdraws a message that is still queued.
---@param target pix.Target
---@param text string
---@param opts? { mode?: pix.Mode, wait?: boolean, timeout?: pix.Duration, anonymous?: boolean }
---@return pix.Message
function pix.send(target, text, opts) end

--- Sends a request of the wire protocol, and returns its `data`. It gives up after five minutes unless told otherwise.
---@param target pix.Target
---@param record { type: string, [string]: any }
---@param opts? { timeout?: pix.Duration }
---@return any
function pix.request(target, record, opts) end

pix.mail = {}

--- Waits for the answer to a message that was sent earlier.
---@param id string
---@param opts? { timeout?: pix.Duration }
---@return pix.Message
function pix.mail.wait(id, opts) end

--- Withdraws a message that is still queued.
---@param id string
---@return pix.Message
function pix.mail.cancel(id) end

---@alias pix.Mode "steer"|"follow_up"|"now"

---@class pix.Message
---@field id string
---@field session string
---@field from? string The sending session's id.
---@field mode pix.Mode
---@field state "queued"|"accepted"|"delivered"|"answered"|"failed"|"aborted"|"cancelled"
---@field answer? string
---@field reason? string Why it ended without an answer.
---@field created_at string
---@field updated_at string

--# Tasks

--- Runs functions at once, and returns their results in order. A failure cancels the others.
---@param fns (fun(): any)[]
---@return any[]
function pix.all(fns) end

--- Runs functions at once until one ends, and cancels the others.
---@param fns (fun(): any)[]
---@return any result
---@return integer position
function pix.race(fns) end

--- Runs a function. If it takes too long, cancels it and raises a `timeout` error.
---@param seconds pix.Duration
---@param fn fun(): any
---@return any ...
function pix.timeout(seconds, fn) end

--- Waits, and lets everything else go on.
---@param seconds pix.Duration
function pix.sleep(seconds) end

--# JSON

pix.json = {}

--- Writes a value as JSON.
---@param value any
---@param opts? { pretty?: boolean }
---@return string
function pix.json.encode(value, opts) end

--- Reads JSON. Null becomes `pix.null`.
---@param text string
---@return any
function pix.json.decode(text) end

--- Marks a table as a list, so that it is `[]` when empty.
---@param items? any[]
---@return any[]
function pix.array(items) end

--# People

pix.ui = {}

--- Shows a notice in Pi, or on stderr.
---@param text string
---@param level? "info"|"warning"|"error"
function pix.ui.notify(text, level) end

--- Draws rows as a table that fits the terminal, without control characters and empty columns.
---@param rows table<string, pix.Cell>[]
---@param columns (string|pix.Column)[]
---@return string
function pix.ui.table(rows, columns) end

--- How long ago a time was, such as `5m`.
---@param time? string RFC 3339.
---@return string?
function pix.ui.age(time) end

---@class pix.Column
---@field key string
---@field title? string The key in capitals unless given.
---@field right? boolean Align it to the right.
---@field shrink? boolean It may be cut or dropped to fit.

---@alias pix.Cell string|number|boolean|{ text?: string, style?: "bold"|"dim"|"red"|"green"|"yellow"|"cyan" }
