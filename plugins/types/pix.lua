---@meta
-- The Lua API. Editors complete from this file, and docs/lua-api.md is generated from it.

---@class pix
---@field version string pix's version.
---@field config table<string, any> This plugin's or script's table `[plugins.NAME]` in config.toml.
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
---@field description? string For the model, and for people unless there is `help`. Lists show its first sentence.
---@field help? string For people, where `description` is written for the model.
---@field group? string Its heading in `pix --help`: one of pix's, or your own. `Plugins` unless given.
---@field params? pix.Param[]
---@field tool? boolean Offer it to the model.
---@field slash? boolean|string Offer it as `/name` in Pi, and text such as `.` as its first arguments. `/pix name` works regardless.
---@field run fun(args: table<string, any>, ctx: pix.Context): any Returns a string or a table.
---@field render? fun(value: any, ctx: pix.Context): string? The value as text, for people and models.

---@class pix.Param
---@field name string Its flag is this in kebab-case.
---@field type? "string"|"integer"|"number"|"boolean"|"duration"|"time"|"session" `string` unless given. A duration arrives in seconds, and a time as RFC 3339.
---@field help? string
---@field positional? boolean
---@field required? boolean On a terminal, a missing session is asked for.
---@field default? any
---@field choices? any[]
---@field many? boolean It can be repeated, and arrives as a list.
---@field closed? boolean The picker and completion offer closed sessions too.
---@field complete? fun(ctx: pix.Context): string[] The values that completion offers.
---@field unless? string A boolean parameter that, when given, takes this one's place.
---@field stdin? boolean In a shell, `-` or nothing reads it from standard input. After the last positional, a `-` adds standard input to it.

---@class pix.Context
---@field via "cli"|"tool"|"slash"|"call"|"event"|"request"
---@field session? pix.Session The calling session.
---@field cwd? string
---@field json boolean A shell command was given `--json`.
---@field terminal boolean A shell command prints to a terminal.

--- What every failure raises. It prints and concatenates as text.
---@class pix.Error
---@field kind? "failed"|"usage"|"target"|"timeout"|"limit"|"interrupted" Decides the exit code: 1, 2, 3, 124, 1, 1.
---@field message string
---@field hint? string What to do next.
---@field location? string `file:line`
---@field data? any What `--json` prints anyway, such as the message that failed.

--# Events and extension points

--- Listens to an event, in every session. Only while a plugin loads.
--- Handlers whose answer is awaited get 10 s and `session_shutdown` handlers 1 s, unless `timeout` says otherwise.
---@param event pix.Event
---@param fn fun(event: table<string, any>, ctx: pix.Context): any
---@param opts? { timeout?: pix.Duration }
function pix.on(event, fn, opts) end

--- Answers a request type on each session's socket. What it returns is the response's `data`. Only while a plugin loads.
---@param type string
---@param fn fun(request: table<string, any>, ctx: pix.Context): any
function pix.handle(type, fn) end

--- Adds a line to `pix doctor`. It passes with nothing or a text, and fails with `false, why` or an error. Only while a plugin loads.
---@param name string
---@param fn fun(): (nil|boolean|string|pix.Verdict), string?
---@param opts? { timeout?: pix.Duration }
function pix.check(name, fn, opts) end

--- Puts a value in the session's `fields`, or removes it with nil. `priority` and `work` go to those fields of the session.
---@param key string
---@param value any
---@return boolean shown False in a shell, which is no session.
function pix.publish(key, value) end

--- Declares the keys of the plugin's table in config.toml, so that wrong ones are reported. Returns their values.
---@param params pix.Param[]
---@return table<string, any>
function pix.settings(params) end

---@alias pix.Event "session_start"|"session_shutdown"|"input"|"before_agent_start"|"agent_start"|"tool_call"|"tool_result"|"turn_end"|"agent_settled"|"session_before_compact"|"status"|"message"|"launch"

---@class pix.Verdict
---@field status "ok"|"warning"|"error"
---@field message string
---@field hint? string

--# Sessions

pix.sessions = {}

--- Lists the running sessions, then closed ones by their last activity: 20 of those unless `all` or `limit` is given.
---@param opts? pix.Filter
---@return pix.Session[]
function pix.sessions.list(opts) end

--- The one session that a target names. Running ones are tried first.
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

--- An iterator over the starts, changes and ends of all sessions or of one, as `pix events` prints them. It never ends.
---@param target? pix.Target
---@return fun(): pix.Change
function pix.sessions.events(target) end

--- Resumes a closed session in a tmux window, unless it runs. With `cwd`, a session that has no file yet starts empty.
---@param target pix.Target
---@param opts? pix.Launch
---@return pix.Session
function pix.sessions.wake(target, opts) end

--- Starts Pi in a tmux window, as `pix spawn` does, and returns the session once it is reachable.
---@param opts? pix.Launch
---@return pix.Session
function pix.sessions.spawn(opts) end

--- Aborts a session's run and ends its Pi, by signals if it does not respond.
--- With `if_unused`, it waits for the session to settle instead, and leaves one in which a person has typed.
---@param target pix.Target
---@param opts? { if_unused?: boolean }
---@return pix.Session? closed Nil if it stays.
function pix.sessions.stop(target, opts) end

--- Searches all history, as `pix search` does. The best hits come first, 20 unless `all` or `limit` is given.
---@param query string
---@param opts? pix.Filter
---@return pix.Hit[]
function pix.sessions.search(query, opts) end

--- A session's active branch. `tools` adds tools' arguments and output, which `last` does not count.
--- A target that is a table with a `file` is read from that file.
---@param target pix.Target
---@param opts? { last?: integer, tools?: boolean }
---@return pix.Said[]
function pix.sessions.messages(target, opts) end

--- An iterator over the same, and then over each new message as it is written. It never ends.
---@param target pix.Target
---@param opts? { last?: integer, tools?: boolean }
---@return fun(): pix.Said
function pix.sessions.follow(target, opts) end

--- Sums cost and tokens, as `pix stats` does.
---@param opts? pix.Filter
---@return { by: string, total: pix.Sum, rows: pix.Sum[] }
function pix.sessions.stats(opts) end

--- Brings the index up to date, or builds it anew, and describes it. The other functions catch up by themselves.
---@param opts? { rebuild?: boolean }
---@return { sessions: integer, rebuilt: boolean, files_read: integer, bytes_read: integer, problems: string[], folders: string[], file: string }
function pix.sessions.index(opts) end

---@class pix.Change
---@field type "start"|"change"|"end"
---@field initial boolean It was running before the stream began.
---@field session pix.Session

---@class pix.Launch
---@field window? string The window's name, if not the session's.
---@field tmux_session? string The tmux session for the window. It is made if need be.
---@field name? string The session's and the window's.
---@field cwd? string
---@field args? string[] More arguments for Pi.
---@field env? table<string, string> Added to the caller's environment.
---@field id? string The new session's id.
---@field parent? string The id of the session that it is a delegate of.
---@field agent? string For `launch` handlers to see.
---@field fork? string A session file to start from a copy of.
---@field project? string The folder that `cwd` is a copy of. It is trusted if that one is.

---@class pix.Filter
---@field cwd? string Sessions in this folder or below it.
---@field project? string Sessions whose folder has this name.
---@field session? string One session.
---@field since? pix.Duration How long ago, a local date, or RFC 3339.
---@field before? pix.Duration Likewise.
---@field limit? integer For `list` and `search`.
---@field all? boolean For `list` and `search`.
---@field live? boolean For `list`. It then does without the index.
---@field roles? pix.Role[] For `search`.
---@field tools? boolean For `search`: tool output too.
---@field by? "day"|"model"|"project"|"session" For `stats`.
---@field roll_up? boolean For `stats`: a delegate's cost counts as its parent's.

--- `custom` is what extensions inject, and `tool` the paths and commands of tool calls.
---@alias pix.Role "user"|"assistant"|"custom"|"summary"|"name"|"tool"|"tool_output"

---@class pix.Hit
---@field session string Its id; `short_id`, `name`, `title` and `cwd` are the session's too.
---@field short_id string
---@field name? string
---@field title? string
---@field cwd? string
---@field host? string The other machine that it is on.
---@field entry? string The entry's id in the session's file.
---@field role pix.Role
---@field at? string
---@field snippet string
---@field highlights integer[][] The matches in the snippet, as pairs of byte offsets from 0, the end excluded.

---@class pix.Said
---@field id? string
---@field role pix.Role
---@field at? string
---@field timestamp? integer Pi's own, in Unix milliseconds.
---@field text string
---@field images integer
---@field model? string
---@field calls { name: string, subject: string, arguments?: table }[]
---@field tool? string Whose output it is.
---@field error? string

---@class pix.Sum
---@field key? string A row's date, model, folder or session id.
---@field label? string The same for people.
---@field cost number
---@field tokens pix.Tokens
---@field cache_hit_rate? number Cache reads as a share of all input.

---@alias pix.Tokens { input: integer, output: integer, cache_read: integer, cache_write: integer }

--- A name, an id, four or more characters from either end of an id, `.`, or a session or any table with its id.
---@alias pix.Target string|pix.Session|{ id: string }

--- Seconds, or text such as `30s`, `5m`, `2h` and `7d`.
---@alias pix.Duration number|string

---@class pix.Session
---@field id string
---@field short_id string A short target that names it alone.
---@field name? string
---@field cwd? string
---@field live boolean
---@field status "idle"|"working"|"needs_you"|"closed"|"unknown" `unknown` under the session-control extension alone.
---@field detail? string The running tools, the open dialog's title, or why the last run failed.
---@field status_at? string When the status last changed.
---@field settled boolean No run, no dialog, and no mail that would start a run.
---@field unseen boolean Its last run ended while nobody looked.
---@field context? { tokens?: integer, window: integer, percent?: number } How full its context is.
---@field work pix.Work[] What will wake it.
---@field priority? integer From 0, the most urgent, to 3.
---@field loaded_at? string When Pi last loaded its extensions.
---@field host? string The other machine that it is on. Only commands set it.
---@field pid? integer Pi's. In the news of its end, this, `mode` and `terminal` say which Pi that was.
---@field mode? "tui"|"rpc"|"print"|"json" Pi's, while it runs.
---@field model? string `provider/id`
---@field thinking? string The thinking level, while it runs.
---@field file? string
---@field title? string The first prompt's first line.
---@field messages integer
---@field cost number In dollars.
---@field tokens pix.Tokens
---@field started_at? string RFC 3339.
---@field updated_at? string RFC 3339.
---@field parent? string The id of the session that it was forked from, or is a delegate of.
---@field terminal? pix.Terminal
---@field fields table<string, any> What plugins publish.

---@class pix.Work
---@field kind string `watch`, `delegation`, `message`, or a plugin's own.
---@field id? string
---@field text string At most 1,000 characters.

--- It also has variables such as `REX_BLOCK` and `KITTY_WINDOW_ID`, in lower case, where they are set.
---@class pix.Terminal
---@field tmux_socket? string
---@field tmux_pane? string
---@field tmux_window? string If pix opened it.
---@field tmux_marker? string Tells a pane that pix opened from a later one with the same id.

--# Models and tmux

pix.models = {}

--- The models that Pi has credentials for, as `provider/id`. Outside a session this may have to start Pi.
---@return string[]
function pix.models.list() end

--- Raises, with advice, unless Pi can use the model.
---@param model string `provider/id`
function pix.models.check(model) end

pix.tmux = {}

--- The socket of the tmux server that this runs in.
---@return string?
function pix.tmux.socket() end

--- Runs one tmux command, and returns its output. A `;` is no separator, but tmux still expands formats where it does.
---@param args string[]
---@param opts? { socket?: string }
---@return string
function pix.tmux.run(args, opts) end

--- Looks for a session's pane. It raises if tmux cannot be asked.
---@param terminal pix.Terminal
---@return "open"|"dead"|"gone"
function pix.tmux.state(terminal) end

--- Closes a pane that pix opened, and never another that has its id.
---@param terminal pix.Terminal
---@return boolean was_there
function pix.tmux.kill(terminal) end

--# Other machines

pix.remote = {}

--- The machines in config.toml, or none while this serves another machine.
---@return string[]
function pix.remote.hosts() end

--- Runs `pix --json ARGS` on another machine, and returns the value. It never asks for a password.
---@param machine string
---@param args string[]
---@param opts? { timeout?: pix.Duration }
---@return any
function pix.remote.call(machine, args, opts) end

--- An iterator over the values that such a command prints. It ends with the command or the connection.
---@param machine string
---@param args string[]
---@return fun(): any
function pix.remote.stream(machine, args) end

--# Talk

--- Sends a message. Returns once it is stored, or with `wait` once it is answered.
--- The mode is `steer`, or `follow_up` with `wait`. Cancelling a wait withdraws a message that is still queued.
---@param target pix.Target
---@param text string
---@param opts? pix.SendOptions
---@return pix.Message
function pix.send(target, text, opts) end

--- Sends a request of the wire protocol, and returns its `data`. It gives up after five minutes unless told otherwise.
---@param target pix.Target
---@param record { type: string, [string]: any }
---@param opts? { timeout?: pix.Duration }
---@return any
function pix.request(target, record, opts) end

pix.mail = {}

--- The unfinished messages and the latest 20, or all, in order of arrival.
---@param target? pix.Target Only those to this session.
---@param opts? { all?: boolean }
---@return pix.Message[]
function pix.mail.list(target, opts) end

--- A message as it stands.
---@param id string
---@return pix.Message?
function pix.mail.get(id) end

--- Waits for the answer to a message that was sent earlier, and if need be for its session to start.
---@param id string
---@param opts? { timeout?: pix.Duration }
---@return pix.Message
function pix.mail.wait(id, opts) end

--- Withdraws a message that is still queued.
---@param id string
---@return pix.Message
function pix.mail.cancel(id) end

---@alias pix.Mode "steer"|"follow_up"|"now"

---@class pix.SendOptions
---@field mode? pix.Mode
---@field wait? boolean
---@field timeout? pix.Duration
---@field anonymous? boolean Do not say which session it is from.
---@field queue? boolean A closed session gets it at its next start. A target that is a table need not exist yet.
---@field wake? boolean A closed session is resumed in the background.
---@field id? string Sending again under the same id returns the first message.
---@field expires? pix.Duration Cancel it if it is still queued by then.
---@field is_hop? boolean False exempts it from the hop limit, and leaves the recipient's count as it is.

---@class pix.Message
---@field id string
---@field session string
---@field from? string The sending session's id.
---@field mode pix.Mode
---@field state "queued"|"accepted"|"delivered"|"answered"|"failed"|"aborted"|"cancelled"
---@field answer? string
---@field reason? string Why it ended without an answer.
---@field title? string The first line of its text.
---@field hops? integer How many messages between sessions led to it, itself included.
---@field created_at string
---@field updated_at string
---@field expires_at? string

--# Replay

pix.replay = {}

--- Makes a side call in a session: its last request again, with the prompt appended. It gives up after ten minutes.
--- Where that cannot be replayed, it is rebuilt from the transcript, or with `fallback = false` it raises why.
---@param target pix.Target
---@param prompt string
---@param opts? pix.SideCallOptions
---@return pix.SideCall
function pix.replay.ask(target, prompt, opts) end

--- A session's last request, or with `body = false` only the facts about it. It raises if there is none to replay.
---@param target pix.Target
---@param opts? { body?: boolean }
---@return pix.Capture
function pix.replay.capture(target, opts) end

--- Appends the messages of the request `tail` to a capture. Bodies are JSON text. With too little room, it raises a `limit` error.
---@param capture { api: string, body: string }
---@param tail string
---@param opts? { max_tokens?: integer }
---@return string
function pix.replay.extend(capture, tail, opts) end

--- The same for a fork's request `own`. It keeps its cache markers, and adds its tools that are not in `baseline`.
---@param capture { api: string, body: string }
---@param own string
---@param baseline? string[] The tools of the fork's first request; otherwise this is taken to be the first.
---@return string
function pix.replay.fork(capture, own, baseline) end

---@class pix.SideCallOptions
---@field exchanges? { question: string, answer: string }[] Earlier ones, for the model to see.
---@field max_tokens? integer The most tokens for the answer, from 1,024.
---@field through? integer Replay only if the capture reaches the message of this time, in Unix milliseconds.
---@field fallback? boolean
---@field timeout? pix.Duration

---@class pix.SideCall
---@field text string
---@field replayed boolean
---@field reason? string Why it was not.
---@field tokens pix.Tokens
---@field cost number
---@field model string
---@field stop_reason "stop"|"length"|"toolUse"

---@class pix.Capture
---@field api string
---@field model string
---@field thinking string
---@field session string The id by which gateways route it.
---@field covers? { role: string, timestamp: integer } The last message in it.
---@field body string

--# Pi's RPC protocol

pix.rpc = {}

--- Runs one of Pi's RPC commands in a session, and returns its response's `data`. It raises Pi's error.
--- It gives up after five minutes unless told otherwise.
---@param target pix.Target
---@param command { type: string, [string]: any }
---@param opts? { timeout?: pix.Duration }
---@return any data
---@return string? session The id of the session that `new_session`, `fork`, `clone` or `switch_session` leads to.
function pix.rpc.call(target, command, opts) end

--- An iterator over a session's events from now on, as Pi's RPC mode prints them. It ends when the session closes.
---@param target pix.Target
---@return fun(): table<string, any>?
function pix.rpc.events(target) end

--- Runs prompts back to back, as `pix prompt` does. A timeout or a cancellation withdraws or stops them.
--- `input` and `files` go before the first. `on_record` gets each line of Pi's JSON mode, as text.
---@param target pix.Target
---@param prompts string[]
---@param opts? { input?: string, files?: string[], wake?: boolean, timeout?: pix.Duration }
---@param on_record? fun(json: string)
---@return pix.JobOutcome
function pix.rpc.prompt(target, prompts, opts, on_record) end

--- The last prompt's reply, if it had one.
---@class pix.JobOutcome
---@field texts string[] Its blocks of text.
---@field stop_reason? string Pi's: `stop`, `length`, `error`, `aborted` and so on.
---@field error_message? string
---@field errors string[] What extensions threw meanwhile.

--# Tasks

--- Starts a function beside its caller. It ends if the call is cancelled or fails, or with its plugin.
--- One that is `lasting` outlives both, with the old code, and ends only by itself, by `cancel` or with the process.
---@param fn fun(): any
---@param opts? { lasting?: boolean }
---@return pix.Task
function pix.task(fn, opts) end

--- The seconds until a cron expression next matches, in local time.
---@param expression string
---@return number
function pix.cron_delay(expression) end

--- Calls a function again and again. At the top of a plugin, it ticks in every session and not in the shell.
---@param seconds pix.Duration
---@param fn fun()
---@return pix.Task
function pix.every(seconds, fn) end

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

--- Runs a function while holding a lock, which this plugin shares across all processes. A killed holder frees it.
---@param name string
---@param fn fun(): any
---@return any ...
function pix.lock(name, fn) end

--- Waits, and lets everything else go on.
---@param seconds pix.Duration
function pix.sleep(seconds) end

---@class pix.Task
---@field wait fun(self: pix.Task): any Returns the function's results, or raises its error.
---@field cancel fun(self: pix.Task)

--# Store

pix.store = {}

--- Reads what this plugin stored, in any process and at any time.
---@param key string
---@return any
function pix.store.get(key) end

--- Stores anything that can be JSON. Nil deletes.
---@param key string
---@param value any
function pix.store.set(key, value) end

--- Replaces a value with what `fn` makes of it, atomically. `fn` runs again if another process got there first.
---@param key string
---@param fn fun(old: any): any
---@return any new
function pix.store.update(key, fn) end

--- Removes a key.
---@param key string
function pix.store.delete(key) end

--- The values by key.
---@param prefix? string Only the keys that start with this.
---@return table<string, any>
function pix.store.list(prefix) end

--# System

--- Runs a program, without a shell or a terminal. Only a failure to start it, or a timeout, raises.
--- A timeout or a cancellation ends it and everything that it started. `tail` keeps only so many bytes of each output's end.
---@param argv (string|number)[]
---@param opts? { cwd?: string, env?: table<string, string|false>, stdin?: string, timeout?: pix.Duration, tail?: integer }
---@return { ok: boolean, code: integer, stdout: string, stderr: string }
function pix.exec(argv, opts) end

--- Replaces pix with a program, which gets the terminal. Only in a shell.
---@param argv string[]
---@param opts? { cwd?: string }
function pix.become(argv, opts) end

--- Clears away leftovers, as `pix gc` does.
---@param opts? { older_than?: pix.Duration, dry_run?: boolean }
---@return { files: string[], messages: integer }
function pix.gc(opts) end

--- A private temporary folder for the calling session. Shells outside any session share one.
---@return string
function pix.scratchpad() end

--- pix's folders, and Pi's.
---@return { home: string, config: string, state: string, cache: string, pi_agent: string }
function pix.paths() end

--- The present time, as RFC 3339 in UTC with milliseconds.
---@return string
function pix.now() end

--- A random UUID.
---@return string
function pix.uuid() end

pix.fs = {}

--- A file's content. Here and below, a path may start with `~`.
---@param path string
---@return string
function pix.fs.read(path) end

--- A file that a person wrote, as UTF-8 with LF line ends and without a byte order mark.
---@param path string
---@return string
function pix.fs.read_text(path) end

--- Writes a file, and makes its folders.
---@param path string
---@param content string
function pix.fs.write(path, content) end

--- Adds to a file, and makes it if need be.
---@param path string
---@param content string
function pix.fs.append(path, content) end

--- Whether anything is there.
---@param path string
---@return boolean
function pix.fs.exists(path) end

--- What is there, if anything.
---@param path string
---@return { type: "file"|"folder"|"other", size: integer, modified_at: string }?
function pix.fs.stat(path) end

--- The names in a folder, sorted.
---@param path string
---@return string[]
function pix.fs.list(path) end

--- Makes a folder and those above it.
---@param path string
function pix.fs.mkdir(path) end

--- Removes a file or an empty folder, or with `recursive` a full one.
---@param path string
---@param opts? { recursive?: boolean }
---@return boolean existed
function pix.fs.remove(path, opts) end

--- Moves a file or a folder.
---@param path string
---@param to string
function pix.fs.rename(path, to) end

pix.log = {}

--- Logs details. A shell shows them only with `PIX_DEBUG=1`.
---@param ... any
function pix.log.debug(...) end

--- Logs to `pix plugin dev` from a session, and to stderr from a shell. Tables appear as JSON.
---@param ... any
function pix.log.info(...) end

--- Logs a warning.
---@param ... any
function pix.log.warn(...) end

--- Logs an error.
---@param ... any
function pix.log.error(...) end

--# JSON and YAML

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

pix.yaml = {}

--- Reads YAML 1.2. Null becomes `pix.null`.
---@param text string
---@return any
function pix.yaml.decode(text) end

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

--- Sets the plugin's text in Pi's footer, or removes it with nil.
---@param text? string
---@return boolean shown False in a shell.
function pix.ui.status(text) end

--- Shows how far the work is: in place on a terminal, and under the tool call in Pi. Nil removes it.
---@param text? string
---@param done? number
---@param total? number
function pix.ui.progress(text, done, total) end

--- Asks yes or no. Like the other questions, it raises where nobody can answer.
---@param title string
---@param detail? string
---@return boolean
function pix.ui.confirm(title, detail) end

--- Asks for one of the items. Escape gives nil.
---@param title string
---@param items string[]
---@return string? item
---@return integer? position
function pix.ui.select(title, items) end

--- Asks for a line of text.
---@param title string
---@return string?
function pix.ui.input(title) end

--- Draws rows as a table that fits the terminal, without control characters and empty columns.
---@param rows table<string, pix.Cell>[]
---@param columns (string|pix.Column)[]
---@return string
function pix.ui.table(rows, columns) end

--- Others' text, such as a model's answer, made safe to print: a shell's terminal gets it without escape codes, and a pipe as it is.
---@param text string
---@return string
function pix.ui.printable(text) end

--- Text without escape codes, in a style if the output has colour.
---@param text string
---@param style? pix.Style
---@return string
function pix.ui.style(text, style) end

--- Text on one line, cut to a width.
---@param text string
---@param columns integer
---@return string
function pix.ui.fit(text, columns) end

--- A hint such as "Did you mean `x`?", if something known is near what was typed.
---@param typed string
---@param known string[]
---@return string?
function pix.ui.suggest(typed, known) end

--- A time in the local zone, such as `2026-01-31 14:05`.
---@param time? string RFC 3339.
---@return string?
function pix.ui.time(time) end

--- How long ago a time was, such as `5m`.
---@param time? string RFC 3339.
---@return string?
function pix.ui.age(time) end

---@class pix.Column
---@field key string
---@field title? string The key in capitals unless given.
---@field right? boolean Align it to the right.
---@field shrink? boolean It may be cut or dropped to fit.

---@alias pix.Cell string|number|boolean|{ text?: string, style?: pix.Style }

---@alias pix.Style "bold"|"dim"|"red"|"green"|"yellow"|"cyan"

--# The whole screen

pix.screen = {}

--- Takes over the terminal while a function runs, and gives it back however that ends. Only in a shell.
---@param fn fun(): any
---@return any ...
function pix.screen.open(fn) end

--- Shows a view. After `resize`, it has to be drawn again.
---@param view pix.View
---@return integer height The terminal's.
function pix.screen.draw(view) end

--- Waits for a key such as `enter`, `esc`, `up` or `ctrl+c`, for `resize`, or for `text` or `paste` and what was typed or pasted.
---@return string? key Nil once the terminal has gone.
---@return string? text
function pix.screen.read() end

---@class pix.View
---@field heading? pix.Span[]
---@field rows? pix.Span[][]
---@field selected? integer The row to highlight and keep in sight.
---@field panel? pix.Panel
---@field footer? pix.Span[]
---@field input? string What is being typed, in the footer's place.

---@class pix.Panel
---@field title string
---@field texts pix.Span[] Paragraphs, which wrap.
---@field full? boolean It takes the rows' place too.
---@field scroll? integer

---@class pix.Span
---@field text? string
---@field style? pix.Style
---@field width? integer
---@field grow? integer Its share of the room that the others leave.
---@field right? boolean
---@field optional? boolean It is dropped where room is short.
