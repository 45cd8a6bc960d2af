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

--- Raises if a model has caused this call, through a tool or its shell. It catches mistakes, and is no sandbox.
---@param action string It completes the sentence "only a person can …".
function pix.require_person(action) end

--- In a script, reads the command line as a command with these parameters would. Handles `--help`.
---@param params pix.Param[]
---@param description? pix.Tiered For the help.
---@return table<string, any>
function pix.args(params, description) end

--- Raises an error that is meant for the user, so it names no line.
---@param error string|pix.Error
---@return any
function pix.error(error) end

---@class pix.Command
---@field name string Letters, digits, `_` and `-`.
---@field description? pix.Tiered For the model, and for people unless there is `help`. Lists show its first sentence.
---@field help? string For people, where `description` is written for the model.
---@field group? string Its heading in `pix help --all`: one of pix's, or your own. `Plugins` unless given.
---@field params? pix.Param[]
---@field tool? boolean Offer it to the model.
---@field writes? boolean It changes files, so only a model that has `edit` or `write` gets it.
---@field read_only? boolean It changes nothing. `pix mcp` tells agents so, and marks every other tool as destructive.
---@field replaces? boolean As a tool, it takes the place of Pi's built-in one of the same name.
---@field slash? boolean|string Offer it as `/name` in Pi, and text such as `.` as its first arguments. `/pix name` works regardless.
---@field run fun(args: table<string, any>, ctx: pix.Context): any Returns a string or a table.
---@field render? fun(value: any, ctx: pix.Context): string? The value as text, for people and models.
---@field stream? fun(args: table<string, any>, ctx: pix.Context) In a shell it takes the place of `run` and `render`, and prints as it goes, also for `--json`. For output that is too large to hold.

---@class pix.Param
---@field name string Its flag is this in kebab-case.
---@field type? "string"|"integer"|"number"|"boolean"|"duration"|"time"|"session"|"object" `string` unless given. A duration arrives in seconds, and a time as RFC 3339. A shell gives an object as JSON.
---@field help? pix.Tiered
---@field fields? pix.Param[] Those of an object. Without any, it may hold anything.
---@field positional? boolean
---@field required? boolean On a terminal, a missing session is asked for.
---@field default? any
---@field choices? any[]
---@field many? boolean It can be repeated, and arrives as a list.
---@field closed? boolean The picker and completion offer closed sessions too.
---@field complete? fun(ctx: pix.Context): string[] The values that completion offers.
---@field tool? boolean False keeps it from models.
---@field known? string[] For the positional before the last: a lone word that is none of these belongs to the last.
---@field passed_on? boolean With `many`: in a shell it takes the flags after a `--` that follows the last positional.
---@field unless? string A boolean parameter that, when given, takes this one's place.
---@field optional_with? string A parameter with which this required one may be left out.
---@field stdin? boolean In a shell, `-` or nothing reads it from standard input. After the last positional, a `-` adds standard input to it.

---@class pix.Context
---@field via "cli"|"tool"|"slash"|"key"|"call"|"event"|"request"
---@field session? pix.Session The calling session.
---@field tier? pix.Tier That of the session's model. Nil in a shell.
---@field cwd? string
---@field json boolean A shell command was given `--json`.
---@field terminal boolean A shell command prints to a terminal.

--- The context of a handler or a key, which always has a session. Only `launch` can also come from a shell.
---@class pix.SessionContext: pix.Context
---@field session pix.Session

---@alias pix.Tier "large"|"medium"|"small"

--- A text, or one for each tier that needs its own.
---@alias pix.Tiered string|{ default: string, large?: string, medium?: string, small?: string }

--- What every failure raises. It prints and concatenates as text.
---@class pix.Error
---@field kind? "failed"|"usage"|"target"|"timeout"|"limit"|"interrupted" Decides the exit code: 1, 2, 3, 124, 1, 1.
---@field message string
---@field hint? string What to do next.
---@field location? string `file:line`
---@field traceback? string The Lua calls that led to it, once it has left a command, handler or task.
---@field data? any What `--json` prints anyway, such as the message that failed.

--# Events and extension points

--- Listens to an event, in every session. Only while a plugin loads.
--- Handlers whose answer is awaited get 10 s and `session_shutdown` handlers 1 s, unless `timeout` says otherwise.
--- For `launch`, return `{ args = …, env = … }` to add arguments or variables, or edit those in the payload. The
--- arguments are Pi's, even for another harness, and cannot bring back a tool that the session may not have. If an
--- added flag limits the tools and an earlier one does too, only what both allow stays.
--- Its `id` is missing only if Pi's own `--session`, `--continue` or `--resume` among the arguments chooses the
--- session.
--- For `delegation` and `workflow`, the changes of one delegation, or of all the tasks of one backlog, come in order,
--- so each waits for the handlers of the one before, for up to 10 minutes. So does its notification, and slow work
--- belongs in a `pix.task`. If pix is killed while a handler runs, that change is handled again.
--- Such a handler has the environment of its delegate or workflow. Once that has ended, it has the environment of the
--- command that made the change, such as `pix merge`. If that command runs in another project, or a crash made the
--- change, the handler gets only basic variables such as `HOME` and `PATH`.
---@param event pix.Event
---@param fn fun(event: table<string, any>, ctx: pix.SessionContext): any
---@param opts? { timeout?: pix.Duration }
function pix.on(event, fn, opts) end

--- Binds a key such as `alt+s` or `f2` in Pi's editor. A text that `fn` returns is shown. Only while a plugin loads.
--- Your binding works while the editor has the focus, and overrides Pi's own. `/pix` lists the bound keys. You cannot
--- bind Ctrl+C, Ctrl+D, or a key that you need for typing.
---@param key string
---@param fn fun(ctx: pix.SessionContext): string?
---@param opts? { description?: string } `/pix` lists it with the description.
function pix.keymap(key, fn, opts) end

--- Raises unless pix has this version or a later one. A range such as `>=0.1, <2` works too. Call it first.
---@param version string
function pix.requires(version) end

--- Answers a request type on each session's socket. What it returns is the response's `data`. Only while a plugin loads.
---@param type string
---@param fn fun(request: table<string, any>, ctx: pix.Context): any
function pix.handle(type, fn) end

--- Adds a line to `pix doctor`. It passes with nothing or a text, and fails with `false, why` or an error. Only while a plugin loads.
---@param name string
---@param fn fun(): ((nil|boolean|string|pix.Verdict), string?)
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

--- What `pix.config` would be in another folder, whose project may have settings of its own.
--- `needs` names a key that must not be missed. The call then raises if that key seems misspelt, or if a project's
--- file has a syntax error, or sets the key and is not trusted to.
---@param folder string
---@param options? { needs?: string, plugin?: string } With `plugin`, the settings are another plugin's.
---@return table<string, any>
---@return string[] problems Why some of that project's settings do not apply.
---@return table<string, any> projects_own What a trusted `.pix/config.toml` in that very folder sets.
function pix.config_in(folder, options) end

---@alias pix.Event "session_start"|"session_shutdown"|"input"|"user_bash"|"before_agent_start"|"agent_start"|"turn_start"|"context"|"tool_call"|"tool_result"|"turn_end"|"agent_settled"|"model_select"|"session_before_compact"|"session_before_fork"|"session_before_switch"|"session_tree"|"status"|"session_change"|"message"|"launch"|"delegation"|"workflow"|"delegation_effect"

---@class pix.Verdict
---@field status "ok"|"warning"|"error"
---@field message string
---@field hint? string

--# The plugin's own session

pix.session = {}

--- The tools that the model has. Like all of `pix.session`, it raises in a shell.
---@return string[] active
---@return string[] all Also those that are off.
function pix.session.tools() end

--- Chooses the tools that the model has. If the session lacks one, it sets the others and raises.
--- Like the other changes to the session, it stays after the plugin is unloaded. To have it in place for the first
--- prompt, make it in a `session_start` handler, before it waits for anything else. A tool that Pi's `--tools` or
--- `--exclude-tools` left out cannot be turned on.
---@param names string[]
function pix.session.set_tools(names) end

--- Names the session.
---@param name string
function pix.session.set_name(name) end

--- Changes the session's model. Pi's default stays as it is.
---@param model string `provider/id`
function pix.session.set_model(model) end

--- Changes the thinking level.
---@param level "off"|"minimal"|"low"|"medium"|"high"|"xhigh"|"max"
---@return string level The nearest that the model has.
function pix.session.set_thinking(level) end

--- What this plugin last set on the conversation's branch, or on the way to the entry `at`.
---@param key string
---@param opts? { at?: string }
---@return any
function pix.session.get_state(key, opts) end

--- Keeps a value of up to 1 MiB in the session's file, where it follows `/tree` and `/fork`. The model does not see it.
---@param key string
---@param value any
function pix.session.set_state(key, value) end

--- Moves this Pi to a new session, once the calling command or handler has returned and Pi is idle.
---@param opts? pix.Move
function pix.session.new(opts) end

--- The same for a fork: from before a prompt as `/fork` does, from any other entry, or else from the present one.
---@param entry? string An `id` from `pix.sessions.messages`.
---@param opts? pix.Move
function pix.session.fork(entry, opts) end

---@class pix.Move
---@field name? string The new session's.
---@field prompt? string Starts a run there.
---@field editor_text? string Waits in its editor.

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

--- Where a session stands, by its id. One that is `stopping` takes no messages, and can be woken once it has closed.
---@param id string
---@return "starting"|"running"|"stopping"|"closed"
function pix.sessions.state(id) end

--- Waits until a session has no run, no dialog and no mail left.
---@param target pix.Target
---@param opts? { timeout?: pix.Duration }
---@return pix.Session
function pix.sessions.wait(target, opts) end

--- An iterator over the starts, changes and ends of all sessions or of one, as `pix events` prints them. It never ends.
---@param target? pix.Target
---@return fun(): pix.Change
function pix.sessions.events(target) end

--- Resumes a closed session in the background, unless it runs. With `cwd`, a session that has no file yet starts empty.
---@param target pix.Target
---@param opts? pix.Launch
---@return pix.Session
function pix.sessions.wake(target, opts) end

--- After an upgrade of pix, writes its new bridge, so that a session's next reload moves it to the new version.
---@return boolean changed
function pix.sessions.renew_bridge() end

--- The `id` for a later `spawn` with these options, so that mail can wait for the session. Codex chooses its own, and makes an empty session for it.
---@param opts pix.Launch
---@param is_trial? boolean Only refuse what could not start.
---@return string
function pix.sessions.new_id(opts, is_trial) end

--- Starts a session in the background, as `pix spawn` does, and returns the session once it is reachable.
--- With the `id` of one that runs or is starting, it returns that one.
---@param opts? pix.Launch
---@return pix.Session
function pix.sessions.spawn(opts) end

--- Turns this shell command into the session's Pi, with the flags that it last had, and so does not return.
--- The session is closed, or runs without a terminal. It is then stopped first, once it is idle.
---@param target pix.Target
---@param opts? pix.Launch
function pix.sessions.become(target, opts) end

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

--- A session's active branch. A target that is a table with a `file` is read from that file.
---@param target pix.Target
---@param opts? pix.Extent
---@return pix.Said[]
function pix.sessions.messages(target, opts) end

--- An iterator over the same. It holds one message at a time, so it suits a session of any size.
---@param target pix.Target
---@param opts? pix.Extent
---@return fun(): pix.Said?
function pix.sessions.read(target, opts) end

--- Like `read`, and then each new message as it is written. It never ends.
---@param target pix.Target
---@param opts? pix.Extent
---@return fun(): pix.Said
function pix.sessions.follow(target, opts) end

--- The program and arguments that open a closed session in its harness. Run them in the session's folder.
--- If pix has only a kept copy of the transcript, this puts it back.
---@param target pix.Target
---@return string[]
function pix.sessions.resume_command(target) end

--- Removes the copies that pix keeps of a session, as `pix gc --forget` does. `remaining` has the harness's own files.
---@param target pix.Target
---@param opts? { dry_run?: boolean }
---@return { session: pix.Session, files: string[], remaining: string[] }
function pix.sessions.forget(target, opts) end

--- Sums cost and tokens, as `pix stats` does.
---@param opts? pix.Filter
---@return pix.Stats
function pix.sessions.stats(opts) end

--- Brings the index up to date, or builds it anew, and describes it. The other functions catch up by themselves.
---@param opts? { rebuild?: boolean }
---@return { sessions: integer, rebuilt: boolean, files_read: integer, bytes_read: integer, problems: string[], folders: string[], file: string, kept: { transcripts: integer, bytes: integer, folder: string } }
function pix.sessions.index(opts) end

---@class pix.Change
---@field type "start"|"change"|"end"
---@field initial boolean It was running before the stream began.
---@field session pix.Session

---@class pix.Launch
---@field harness? pix.Harness Pi unless given.
---@field layer? string The window layer, as for `pix spawn --window`.
---@field split? "right"|"below" Beside the caller, instead of in a window of its own.
---@field position? table From `pix.window.position`: where it was before.
---@field window? string The window's name, if not the session's.
---@field tmux_session? string The tmux session for the window. It is made if need be.
---@field name? string The session's and the window's.
---@field cwd? string
---@field args? string[] More arguments for the program.
---@field env? table<string, string> Added to the caller's environment.
---@field id? string The new session's id. For Codex, one from `new_id`.
---@field parent? string The id of the session that it is a delegate of, and whose guards and tool limits it gets.
---@field agent? string For `launch` handlers to see.
---@field budget? number In dollars, for a new session.
---@field fork? string A session file to start from a copy of.
---@field project? string The folder that `cwd` is a copy of. It is trusted if that one is.

---@class pix.Filter
---@field cwd? string Sessions in this folder or below it, in any worktree of its repository.
---@field project? string Sessions whose repository or folder has this name.
---@field same_project_as? string Sessions in that folder's repository, or outside one in that very folder.
---@field harness? pix.Harness Its sessions alone, even if it is not installed.
---@field file? string For `list`: the sessions that edited or read it.
---@field session? string One session.
---@field since? pix.Duration How long ago, a local date, or RFC 3339.
---@field before? pix.Duration Likewise.
---@field limit? integer For `list` and `search`.
---@field all? boolean For `list` and `search`.
---@field live? boolean For `list`. It then does without the index.
---@field roles? pix.Role[] For `search`.
---@field tools? boolean For `search`: tool output too.
---@field per_session? integer For `search`: at most so many hits of one session, and no two alike.
---@field by? pix.Grouping|pix.Grouping[] For `stats`: one or two.
---@field roll_up? boolean For `stats`: a delegate's cost counts as its parent's.

---@alias pix.Grouping "day"|"week"|"month"|"model"|"project"|"session"|"harness"

--- A harness's id: `pi`, `claude` or `codex`. A record from a later pix may have another.
---@alias pix.Harness string

---@class pix.Extent
---@field last? integer Only the last so many messages. Tool output does not count.
---@field at? string From this entry to the end of its branch. Eight characters of its id are enough.
---@field tools? boolean With tools' arguments, diffs and output.

--- `custom` is what extensions inject, and `tool` the paths and commands of tool calls.
---@alias pix.Role "user"|"assistant"|"custom"|"summary"|"name"|"tool"|"tool_output"

---@class pix.Hit
---@field session string Its id; `short_id`, `harness`, `name`, `title`, `cwd` and `project` are the session's too.
---@field short_id string
---@field harness pix.Harness
---@field name? string
---@field title? string
---@field cwd? string
---@field project? string
---@field host? string The other machine that it is on.
---@field entry? string The entry's id in the file of the session, or of one of its subagents.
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
---@field calls pix.ToolCall[]
---@field tool? string Whose output it is.
---@field error? string

---@class pix.ToolCall
---@field name string
---@field subject string Its commands and paths, or else its arguments as JSON.
---@field edits? string[] The files that it asks to change.
---@field arguments? table With `tools`.
---@field diff? string With `tools`: its changes, each line after `-`, `+` or a space.

---@class pix.Stats
---@field by pix.Grouping
---@field then_by? pix.Grouping
---@field total pix.Sum
---@field rows pix.Sum[]

---@class pix.Sum
---@field key? string A row's date, week, month, model, folder, session id or harness.
---@field label? string The same for people.
---@field then_key? string Those of the second grouping.
---@field then_label? string
---@field cost number
---@field estimated? boolean Some of the cost was worked out from tokens and list prices.
---@field unpriced? string[] The models whose tokens are counted, but not their cost.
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
---@field harness pix.Harness The program that runs it.
---@field name? string
---@field cwd? string
---@field project? string In a list: the repository that its folder belongs to, or else that folder.
---@field touched? "edited"|"read" In a list for a `file`.
---@field estimated? boolean Its cost was worked out from tokens and list prices.
---@field unpriced? string[] The models that the estimate leaves out.
---@field live boolean
---@field status "idle"|"working"|"needs_you"|"closed"|"unknown" `unknown` under the session-control extension alone.
---@field detail? string The running tools, the open dialog's title, or why the last run failed.
---@field dialog? pix.Dialog The one that it waits in.
---@field budget? { of: string, limit: number, spent: number, stopped?: string } Of those that cover it, the one with the least left. `stopped` says why it holds the session up.
---@field waiting? { reason: string, until?: string } Its provider has refused for now, and its harness or pix will try again.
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
---@field last_answer? string The start of its last reply, while it runs.
---@field has_price? boolean Whether Pi knows what its model costs, while it runs.
---@field uncounted? string Why pix cannot tell what it spends. Under a budget it then takes no messages.
---@field messages integer
---@field cost number In dollars.
---@field tokens pix.Tokens
---@field started_at? string RFC 3339.
---@field updated_at? string RFC 3339.
---@field parent? string The id of the session that it was forked from, or is a delegate or subagent of.
---@field subagent boolean It runs for another extension or a tool of its `parent`, and a message could spoil its result.
---@field terminal? pix.Terminal
---@field fields table<string, any> What plugins publish.

--- Its title and message are cut at 32,000 characters, and its options at 500.
---@class pix.Dialog
---@field id string
---@field kind "confirm"|"select"|"input"|"editor"|"custom" `pix answer` answers the first three.
---@field title? string
---@field message? string For an input, its placeholder.
---@field options? string[]
---@field is_cut? boolean Some of it was too long for the record. pix can then refuse it, and cannot approve it.

---@class pix.Work
---@field kind string `watch`, `delegation`, `message`, or a plugin's own.
---@field id? string
---@field text string At most 1,000 characters.

--- Where a session or a program runs. It also has what its layer's `detect` returned, and variables such as `REX_BLOCK`
--- and `KITTY_WINDOW_ID`, in lower case, where they are set.
---@class pix.Terminal
---@field layer? string `tmux`, `none`, or a plugin's. Nil in a terminal that no layer knows.
---@field marker? string If pix opened the window. It tells that from a later one with the same id.
---@field keeper? table Outside tmux, pix's own process in a window that it opened.
---@field tmux_socket? string
---@field tmux_server? integer The server's pid.
---@field tmux_pane? string
---@field tmux_window? string If pix opened it.
---@field tmux_marker? string The same as `marker`.
---@field [string] any

--# Windows

pix.window = {}

--- The window that this code runs in, or nil if nothing is known of it.
---@return pix.Terminal?
function pix.window.here() end

--- The names of all window layers.
---@return string[]
function pix.window.layers() end

--- Runs a program in a new tab or split of the caller's layer, with the caller's environment. No shell sees `argv`.
--- The window closes with the program, and takes the focus only with `focus`.
---@param opts { argv: string[], cwd?: string, env?: table<string, string>, name?: string, split?: "right"|"below", focus?: boolean, layer?: string }
---@return pix.Terminal
function pix.window.open(opts) end

--- `dead` is still on screen after its program, `gone` was closed, and `lost` went with its whole layer.
--- It raises if the layer cannot be asked.
---@param terminal pix.Terminal
---@return "open"|"dead"|"gone"|"lost"
function pix.window.state(terminal) end

--- Brings a window to the front.
---@param terminal pix.Terminal
---@return boolean is_shown False if no terminal is attached to its multiplexer.
function pix.window.focus(terminal) end

--- The command that shows a window in this terminal, for `pix.become`. Nil where `focus` is the way there.
---@param terminal pix.Terminal
---@return string[]?
function pix.window.attach_command(terminal) end

--- Closes a window that pix opened, and never another that has its id.
---@param terminal pix.Terminal
---@return boolean was_there
function pix.window.close(terminal) end

--- Titles a window's tab. Nil gives the earlier title back.
---@param terminal pix.Terminal
---@param title string?
function pix.window.title(terminal, title) end

--- The text on a window's screen. Without a terminal, it is the program's stderr.
---@param terminal pix.Terminal
---@return string
function pix.window.capture(terminal) end

--- Where a window is among its layer's tabs and splits, to store and to give to `pix.sessions.wake`. Only tmux tells.
---@param terminal pix.Terminal
---@return table?
function pix.window.position(terminal) end

--- Adds a [window layer](windows.md#adding-a-layer). Call it while the plugin loads.
--- - `detect` runs in each session and in the caller, and may only look at variables and files. pix adds its result to
---   the session's `terminal` table, and passes that table to functions such as `focus`.
--- - `open` must run `opening.argv` as it is, with no shell. That command is pix's own launcher, which sets the folder
---   and the environment and starts the real program.
--- - The launcher stays as the program's parent. So pix can tell whether a window that it opened is still there, and
---   close it, even if your layer defines neither `state` nor `close`.
--- - If you define `capture`, a failed start reports what Pi printed. Otherwise the window stays open to show that
---   output.
--- - If you define `state`, `pix restore` can tell a tab that the user closed from one that was lost in a crash.
--- - Raise an error where your terminal cannot do something. Never fall back on the focused window, which may belong to
---   something else.
--- - A new window gets the caller's variables, except those that start with the layer's name in capitals. Those come
---   from the window itself.
---@param layer pix.WindowLayer
function pix.window_layer(layer) end

---@class pix.WindowLayer
---@field name string
---@field detect fun(): table|boolean|nil Whether this process runs in it; a table adds to its `terminal`. It must not wait.
---@field open fun(opening: pix.Opening): table? Runs `argv` in a new window, and returns the fields that find it again.
---@field multiplexer? boolean It runs inside other terminals, and so is asked before them.
---@field needs? fun(): string? What is missing for `open`. It completes the sentence "NAME needs …".
---@field state? fun(terminal: pix.Terminal): "open"|"dead"|"gone"|"lost"|nil Nil if it cannot tell.
---@field focus? fun(terminal: pix.Terminal): boolean? False if nobody is attached to see it.
---@field attach_command? fun(terminal: pix.Terminal): string[]? For a multiplexer that the caller is not in.
---@field close? fun(terminal: pix.Terminal) pix also ends the window's program itself.
---@field title? fun(terminal: pix.Terminal, title: string?)
---@field capture? fun(terminal: pix.Terminal): string

---@class pix.Opening
---@field argv string[] pix's own launcher, which sets the folder and the environment itself.
---@field name string For the tab.
---@field cwd string
---@field split? "right"|"below" Beside `from`, instead of in a tab.
---@field focus boolean If false, the focus must stay where it is.
---@field from pix.Terminal The caller's window.

--# Harnesses, models and tmux

pix.harnesses = {}

--- [Claude Code and Codex](other-agents.md#what-works-where) says which commands each stands for.
---@alias pix.Capability "answer"|"abort"|"stop"|"headless"|"tool_limits"|"budget"|"side_calls"|"fork"|"clear"|"rpc"|"reload"|"tool_guards"|"hooks"

---@class pix.HarnessInfo
---@field id pix.Harness
---@field title string What to call it in a sentence.
---@field can table<pix.Capability, boolean>
---@field lists_models boolean `pix.models` knows its models.
---@field resumes_anywhere boolean It can resume a session in another folder than the session's.
---@field splits_replies boolean It writes a remark and the tool call that follows as two messages.
---@field permission_files string[] A project's files that say what a session may do.
---@field rule_files string[] A project's other files and folders that steer a session.

--- All that this pix knows, installed or not.
---@return pix.HarnessInfo[]
function pix.harnesses.list() end

--- One that this pix does not know can do nothing.
---@param id? pix.Harness Pi unless given.
---@return pix.HarnessInfo
function pix.harnesses.get(id) end

--- Raises, with advice, unless the session's harness has the capability.
---@param target pix.Target
---@param capability pix.Capability
function pix.harnesses.require(target, capability) end

--- Whether the user has told Pi to trust a folder: in the calling session, with `/trust`, or by `defaultProjectTrust`.
---@param folder string
---@return boolean
function pix.harnesses.trusts(folder) end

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
--- With `copy_if_closed`, a closed session is asked through a copy of it, which runs only for that request.
---@param target pix.Target
---@param record { type: string, [string]: any }
---@param opts? { timeout?: pix.Duration, copy_if_closed?: boolean }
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
---@field hops? integer The count that it carries, for a report on work that was counted when it began. The limit does not apply.

---@class pix.Message
---@field id string
---@field session string
---@field from? string The sending session's id.
---@field mode pix.Mode
---@field state "queued"|"accepted"|"delivered"|"answered"|"failed"|"aborted"|"cancelled"
---@field answer? string
---@field reason? string Why it ended without an answer.
---@field stop_reason? string Why the model ended the answer, in Pi's words. With `length` it was cut off.
---@field file? string Where the session finds a text that is too large to show. Only `pix.send` returns it.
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
--- pix captures each request as it goes out, after other extensions' edits. This capture stays in Pi's memory, and
--- never reaches the disk. A replay changes only these parts of it:
--- - Messages: pix appends the last reply (unless it failed or called a tool), any `!` commands run since, and then the
---   question.
--- - Cache markers: The last message's marker moves to the reply. The tail has none of its own.
--- - The output cap: It is lowered by the tail's size, at four bytes a token. If Pi sent no cap, pix adds none.
--- - For Anthropic, if the capture ends in a user turn, the question joins that turn, and a system message after the
---   turn moves behind the question.
--- - Pi itself converts the tail to the provider's format, and sends it with the session's routing headers. The call
---   uses neither the session's Anthropic thread nor its Codex WebSocket.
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

--# Delegations

pix.delegations = {}

--- Lists delegations, the oldest first. Like `get`, it reads what is stored, and asks neither git nor any session.
---@param filter? pix.DelegationFilter
---@return pix.Delegation[]
---@return integer left_out How many `recent` has left out.
function pix.delegations.list(filter) end

--- The phase of each that is under way or has a worktree, by its session's id. It is far quicker than `list`.
---@return table<string, pix.Phase>
function pix.delegations.phases() end

--- Raises for a text that names none. For a table whose `id` has been forgotten, it returns nil.
---@param target string|{ id: string } An id, either end of one, a name or a label.
---@param opts? { details?: boolean }
---@return pix.Delegation?
function pix.delegations.get(target, opts) end

--- The delegation that a session works for, if any.
---@param session string Its id.
---@param opts? { details?: boolean }
---@return pix.Delegation?
function pix.delegations.of_session(session, opts) end

--- Returns once all that has happened so far is stored: a crash has been noticed, and a round that has ended has its answer.
---@param target? string|{ id: string } Waits for this one alone.
function pix.delegations.catch_up(target) end

--- Waits until it is at `rest`, with no round, check or retry to come. With the goal `result`, it waits until its
--- `state` is no longer `running`. It raises if a budget, a blocked queue or a refused key holds the delegate up, unless
--- `outwait_budget` is set.
---@param target string|{ id: string }
---@param opts? { goal?: "rest"|"result", outwait_budget?: boolean, timeout?: pix.Duration }
---@return pix.Delegation? delegation Nil if it has been forgotten.
function pix.delegations.wait(target, opts) end

--- For a `for` loop that has a turn whenever a delegation or a workflow has changed. Changes that come together give one turn.
---@return fun(): true
function pix.delegations.changes() end

--- Deletes its record, and leaves its session and its worktree as they are.
---@param id string
function pix.delegations.forget(id) end

---@class pix.DelegationFilter
---@field session? string Only those that this session sees.
---@field project? string Only those whose repository or folder has this name.
---@field phase? pix.Phase
---@field since? pix.Duration Only those that were under way since then, or still need a person: how long ago, a local date, or RFC 3339.
---@field recent? integer Of those that have ended and have no worktree, only the ones among the latest so many.
---@field details? boolean

---@alias pix.Phase "queued"|"blocked"|"starting"|"working"|"waiting"|"needs_you"|"checking"|"ready"|"landing"|"in_review"|"landed"|"discarded"|"done"|"failed"|"stopped"

--- [Delegation](delegation.md#phases) explains the phases, the states and the result.
---@class pix.Delegation
---@field id string
---@field short_id string
---@field session string Its session's id.
---@field name string
---@field label? string
---@field agent string Empty for a session from `pix spawn --worktree`, which has no task.
---@field harness pix.Harness
---@field parent? string
---@field workflow? string The id of the workflow that started it.
---@field task? string
---@field project? string The repository that the task was given in, or else the folder.
---@field cwd? string The checkout or the folder that the task was given in.
---@field model? string
---@field thinking? string
---@field auto_exit boolean
---@field after? string[] The ids of the delegations that it comes after.
---@field merge? boolean It is set to merge.
---@field opens_pr? boolean It is set to open a pull request.
---@field pr? pix.PullRequest
---@field debrief? pix.Debrief
---@field backlog? boolean Its `workflow` is a backlog.
---@field phase pix.Phase
---@field waits_for? "room"|"after"|"provider"|"budget"|"backlog"|"person"|"mending" While it is queued or blocked. The event `delegation` leaves it out.
---@field detail? string What it waits for, or that one tool has run for long, as words that follow its name.
---@field until? string When its provider is tried again.
---@field previous? pix.Phase Only in the event `delegation`.
---@field state "running"|"done"|"gone"|"closed"
---@field past_deadline? boolean Its deadline has ended its latest round, or that round's check.
---@field problem? string What it needs you for, what a close has left in place, or why `merge` left it out.
---@field rounds pix.Round[] The event `delegation` leaves them out.
---@field answer? string The latest round's.
---@field check? pix.CheckVerdict Likewise.
---@field result? pix.DelegationResult
---@field cost number
---@field unpriced? string[] The models that `cost` leaves out.
---@field window? string Its tmux window's id.
---@field layer? string Its window layer.
---@field file? string
---@field worktree? string
---@field branch? string
---@field changes? string What its worktree held when git was last asked.
---@field files? string[] Likewise.
---@field merged? pix.Merged
---@field kept? string The ref that has its work, after a merge or a discard.
---@field kept_files? string The folder that has the ignored files which it made or changed, after its worktree was removed.
---@field notes? string[] What was ended or went wrong as its worktree was removed.
---@field conflicts? string[] Only from `merge`: the files that stopped it.
---@field was_merged_before? boolean Only from `merge`: an earlier one had done it.
---@field would_merge? pix.Merged Only from `merge --dry-run`.
---@field fork? pix.ForkState
---@field started_at string When it was asked for. Its first round tells when it began.
---@field ended_at? string When it came to rest. Nil while it is under way.
---@field details? table With the option `details`: its whole state, for the plugin `delegate`. It may change in any release.

---@class pix.Round
---@field number integer From 1.
---@field cause "task"|"check"|"merge"|"review"|"resume"|"message"|"prompt"
---@field status? "done"|"failed"|"stopped"|"gone" Nil while it runs.
---@field answer? string Or why it has none.
---@field check? pix.CheckVerdict
---@field refusal? "limit"|"unreachable"|"account" Why its provider has ended it.
---@field cost? number What the delegation had cost by its end.
---@field started_at string
---@field ended_at? string
---@field checked_at? string

---@class pix.PullRequest
---@field url string
---@field number integer
---@field state "open"|"merged"|"closed"

--- The model's own words.
---@class pix.Debrief
---@field subject? string For a commit with all its work.
---@field follow_up_subject? string For a commit with what it has changed since a push.
---@field text string What it assumed, what it did not test, and what to read first.
---@field is_outdated? boolean It has been given more work since.

---@class pix.CheckVerdict
---@field passed boolean
---@field output string Its last 8 KiB.
---@field skipped? boolean The check was not run.

---@class pix.DelegationResult
---@field status "done"|"failed"|"stopped"
---@field text string
---@field cost number
---@field stop_reason? string With `length`, the text was cut off.
---@field changes? string The summary of its worktree's diff, when the result came.
---@field branch? string The one that its worktree was on then.
---@field check? pix.CheckVerdict

---@class pix.Merged
---@field into string The branch.
---@field commit string Its new tip.
---@field own_commit? string The one that brought this work, if others landed with it.
---@field content string The git tree of the worktree as it was merged.
---@field committed boolean The delegate had left something uncommitted.
---@field was_empty boolean The branch had all of it already.
---@field was_copied boolean The work started from commits that the branch lacks, and those have stayed out.
---@field left_out string[] The first 20 files that `setup` or the check had made or changed.

---@class pix.ForkState
---@field replayed boolean It reads its parent's prompt cache.
---@field reason? string Why not.

--- For the plugin `delegate`, and may change in any release, like the next three and the event `delegation_effect`.
--- Stores a delegation and carries out its start. Scripts use `pix.call("delegate", …)`.
---@param new table
---@param opts? { args?: string[], max_queued?: integer }
function pix.delegations.start(new, opts) end

--- Replaces a failed or stopped result. A delegate that was cut off is told to go on. One that has had later rounds gets its result from those.
---@param id string
function pix.delegations.go_on(id) end

--- Tells the rules what has happened to it. `src/work/rules/event.rs` lists the events.
---@param id string
---@param event { type: string }
function pix.delegations.report(id, event) end

--- Lets a session see a delegation of the session that the person left for it.
---@param id string
---@param session string
function pix.delegations.carry_over(id, session) end

--# Forges

--- Adds a service that holds [pull requests](pull-requests.md#another-forge). Only while a plugin loads.
---@param forge pix.Forge
function pix.forge(forge) end

pix.forges = {}

--- The names of all forges, in the order in which they are asked.
---@return string[]
function pix.forges.list() end

--- Calls one of a forge's functions. It returns nothing if the forge lacks that.
---@param name string
---@param fn string
---@param ... any
---@return any ...
function pix.forges.call(name, fn, ...) end

--- A function raises if it fails. If the error's `data` has `may_pass`, an unattended push is tried again later.
---@class pix.Forge
---@field name string
---@field detect fun(repo: pix.ForgeRepo): boolean Whether the repository is on this forge.
---@field find fun(repo: pix.ForgeRepo, wanted: pix.NewPullRequest): pix.ForgePullRequest? The open one for `owner` and `branch`.
---@field open fun(repo: pix.ForgeRepo, new: pix.NewPullRequest): pix.ForgePullRequest
---@field get fun(repo: pix.ForgeRepo, number: integer): pix.ForgePullRequest
---@field describe? fun(repo: pix.ForgeRepo, number: integer, description: string)
---@field comments? fun(repo: pix.ForgeRepo, number: integer): pix.ForgeComment[] All of them, from every page.
---@field can_write? fun(repo: pix.ForgeRepo, user: string): boolean? It is needed with `comments`. Nil if it cannot tell.
---@field failures? fun(repo: pix.ForgeRepo, commit: string): pix.ForgeFailure[] The CI runs that have failed on it.
---@field log? fun(repo: pix.ForgeRepo, failure: pix.ForgeFailure): string? pix passes its end on.
---@field issue? fun(repo: pix.ForgeRepo, number: integer): { title: string, text: string }

--- From the address of a git remote.
---@class pix.ForgeRepo
---@field host string
---@field port? string
---@field owner string
---@field name string
---@field is_ssh boolean
---@field memory table<string, string> The forge's own, kept from one poll of a pull request to the next.
---@field wait? number The forge sets it to be left alone for so many seconds.

---@class pix.NewPullRequest
---@field owner string Of the repository that has `branch`. It differs for a fork.
---@field branch string
---@field into? string Only for `open`, like the next three.
---@field title? string
---@field description? string
---@field is_draft? boolean

---@class pix.ForgePullRequest: pix.PullRequest
---@field head string Its last commit.
---@field into? string The branch that it goes into.
---@field description? string
---@field merged_as? string The commit that has merged it.

---@class pix.ForgeComment
---@field id string Unique in its pull request.
---@field author? string Without one, it is ignored.
---@field text string
---@field path? string
---@field line? integer
---@field code? string The diff up to that line.

--- It may have more fields, for `log`.
---@class pix.ForgeFailure
---@field name string
---@field summary? string
---@field [string] any

--# Workflows and budgets

--- In a workflow, runs `fn` unless an earlier attempt has finished this step, and returns its results by way of JSON.
--- Anywhere else it just calls `fn`.
---@param name string
---@param fn fun(): ...
---@return any ...
function pix.step(name, fn) end

pix.workflows = {}

--- All workflows, the oldest first.
---@return pix.Workflow[]
function pix.workflows.list() end

--- The workflow of that name. It raises if there is none.
---@param name string
---@return pix.Workflow
function pix.workflows.get(name) end

--- The workflow that this process runs.
---@return pix.Workflow?
function pix.workflows.current() end

--- Ends its process, as Ctrl+C would. A backlog starts nothing more.
---@param name string
---@return pix.Workflow
function pix.workflows.stop(name) end

--- Goes on with it in the background. With `here`, a script takes this shell command's place instead.
---@param name string
---@param opts? { here?: boolean }
---@return pix.Workflow
function pix.workflows.resume(name, opts) end

--- Deletes the record, steps and log of one that does not run.
---@param name string
---@return pix.Workflow
function pix.workflows.forget(name) end

--- A UUID that is the same each time that a step is attempted, for making an effect of your own happen once.
--- A second call with the same subject gets another. Nil outside a workflow's step.
---@param subject string
---@return string?
function pix.workflows.stable_id(subject) end

pix.backlogs = {}

--- Waits until nothing more can move in a backlog, and returns its workflow. `pix.call("backlog", …)` starts one.
---@param name string
---@param opts? { timeout?: pix.Duration }
---@return pix.Workflow
function pix.backlogs.wait(name, opts) end

--- For the plugin `delegate`, and may change in any release, like the next. A file's backlog, and the items that it has.
---@param file string Its real path.
---@return pix.Workflow?
---@return { key: string, phase?: string }[]
function pix.backlogs.of_file(file) end

--- Makes or joins a backlog, and stores its new tasks.
---@param order table
---@return pix.Workflow
function pix.backlogs.submit(order) end

---@class pix.Workflow
---@field name string
---@field id string Tells it from an earlier run of the same name.
---@field state "running"|"done"|"failed"|"stopped"|"interrupted"
---@field previous? string Only in the event `workflow`: its state before.
---@field step? string The latest to begin.
---@field error? string
---@field cost number
---@field budget? number
---@field jobs? integer Only a backlog has it: how many of its tasks work at once.
---@field script string For a backlog, its file.
---@field args string[]
---@field cwd string
---@field log string Its log's path.
---@field pid? integer While it runs.
---@field started_at string
---@field updated_at string

pix.budgets = {}

--- Today's balance, and those of the sessions and workflows that have a budget.
---@return pix.Balance[]
function pix.budgets.list() end

--- What a session or a workflow has spent, with all that is below it.
---@param target pix.Target Or a workflow's name.
---@return pix.Balance
function pix.budgets.get(target) end

--- Sets a budget, or removes it with nil. A session's tool or shell can only lower one.
---@param target pix.Target Or a workflow's name.
---@param dollars? number
---@return pix.Balance
function pix.budgets.set(target, dollars) end

---@class pix.Balance
---@field kind "session"|"workflow"|"day"
---@field id string
---@field name string
---@field limit? number
---@field spent number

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
--- With `tied`, it also ends if pix is killed. With `waits_for`, a shell command says after a second that it waits for that.
---@param argv (string|number)[]
---@param opts? { cwd?: string, env?: table<string, string|false>, stdin?: string, timeout?: pix.Duration, tail?: integer, tied?: boolean, waits_for?: string }
---@return { ok: boolean, code: integer, stdout: string, stderr: string }
function pix.exec(argv, opts) end

--- Replaces pix with a program, which gets the terminal. Only in a shell.
---@param argv string[]
---@param opts? { cwd?: string, env?: table<string, string|false>, stdin?: boolean } With `stdin = false` it gets no input, so over ssh none is read.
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

--- The seconds since 1970, with their fraction.
---@param time string RFC 3339.
---@return number
function pix.unix_time(time) end

pix.markdown = {}

--- The lines of each item of a text's top-level lists, and those of the paragraphs between the lists.
---@param text string
---@return { items: pix.MarkdownLine[][], prose: pix.MarkdownLine[] }
function pix.markdown.outline(text) end

---@class pix.MarkdownLine
---@field number integer From 1.
---@field text string As it was typed.
---@field is_verbatim boolean It is in fenced code, or in a comment.

pix.processes = {}

--- Ends the processes in a folder whose `PIX_DELEGATE` is that name, and spares editors and whatever has a terminal.
--- It also lists, and leaves alone, those there that lack the variable.
---@param folder string
---@param delegate string
---@return { pid: integer, name: string, was_ended: boolean }[]
function pix.processes.end_leftovers(folder, delegate) end

--- Whether no program listens on that TCP port of this machine.
---@param port integer
---@return boolean
function pix.processes.is_port_free(port) end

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

--- Writes a file only if nothing has that path, as taking a lock file needs.
---@param path string
---@param content string
---@return boolean created
function pix.fs.create(path, content) end

--- Adds to a file, and makes it if need be.
---@param path string
---@param content string
function pix.fs.append(path, content) end

--- Whether anything is there.
---@param path string
---@return boolean
function pix.fs.exists(path) end

--- The absolute path, with links followed as far as it exists.
---@param path string
---@return string
function pix.fs.real_path(path) end

--- What is there, if anything. With `no_follow`, a link is described instead of its target.
---@param path string
---@param opts? { no_follow?: boolean }
---@return { type: "file"|"folder"|"link"|"other", size: integer, modified_at: string }?
function pix.fs.stat(path, opts) end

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

--# HTTP

pix.http = {}

--- Makes a request. It follows redirects, and raises only if no response comes, such as after 30 s.
--- The method is GET, or POST with a body.
---@param url string
---@param opts? pix.HttpOptions
---@return pix.HttpResponse
function pix.http.request(url, opts) end

--- The same with GET.
---@param url string
---@param opts? pix.HttpOptions
---@return pix.HttpResponse
function pix.http.get(url, opts) end

--- The same with POST.
---@param url string
---@param opts? pix.HttpOptions
---@return pix.HttpResponse
function pix.http.post(url, opts) end

---@class pix.HttpOptions
---@field method? string
---@field headers? table<string, string>
---@field body? string
---@field json? any Sent as the body, with its content type.
---@field timeout? pix.Duration

---@class pix.HttpResponse
---@field ok boolean The status is from 200 to 299.
---@field status integer
---@field headers table<string, string> By names in lower case.
---@field body string At most 64 MiB.

--# Regular expressions

pix.regex = {}

--- The first match's groups, or the whole match if the pattern has none. A group that took no part is empty.
--- The syntax is that of [Rust's regex](https://docs.rs/regex), with flags such as `(?i)` and without look-around.
---@param text string
---@param pattern string
---@return string? ...
function pix.regex.match(text, pattern) end

--- Every match: a text each, or a list each if the pattern has several groups.
---@param text string
---@param pattern string
---@return any[]
function pix.regex.all(text, pattern) end

--- Replaces every match. In a text, `${1}` and `${name}` stand for groups, and `$$` for a dollar sign.
--- A function gets what `match` would return, and keeps the match by returning nothing.
---@param text string
---@param pattern string
---@param replacement string|fun(...: string): string?
---@return string
---@return integer matches
function pix.regex.replace(text, pattern, replacement) end

--- A pattern that matches exactly this text.
---@param text string
---@return string
function pix.regex.escape(text) end

--# JSON and YAML

pix.json = {}

--- Writes a value as JSON.
--- Every value that passes between Lua and pix is converted in this way:
--- - `pix.null` is `null`. In what pix passes to you, a null field reads as nil and is written back as null.
--- - `{}` is `{}`, and `pix.array()` is `[]`.
--- - Integers and floats keep their kind. Integers beyond 64 signed bits read as floats.
--- - A table that was read from an object keeps the order of its keys. Keys that you add follow, sorted.
--- - Invalid UTF-8 and a lone surrogate become U+FFFD.
--- - A table with both items and keys, a list with gaps, a cycle, a function and NaN raise an error that says where the
---   value is.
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

--- Sets the plugin's entry in Pi's footer, or removes it with nil.
--- Styles take their colours from Pi's theme.
---@param text? pix.Line
---@param style? pix.Style `dim` unless given.
---@return boolean shown False in a shell.
function pix.ui.status(text, style) end

--- Shows up to ten lines beside Pi's editor, or removes them with nil or an empty list.
---@param name string Tells the plugin's widgets apart.
---@param lines? string|pix.Line[]
---@param opts? { placement?: "aboveEditor"|"belowEditor" }
---@return boolean shown False in a shell.
function pix.ui.widget(name, lines, opts) end

--- Puts text before Pi's own title of its terminal, or removes that with nil.
---@param text string?
---@return boolean shown False in a shell.
function pix.ui.title(text) end

--- Asks Pi's terminal for a desktop notification, also through tmux and ssh. It raises in a shell.
---@param title string
---@param text string
---@param opts? { code?: "osc777"|"osc9" } Else the one that the terminal knows.
---@return boolean sent False without a terminal, and in one that notifies from Pi's own status reports.
function pix.ui.alert(title, text, opts) end

--- The text in Pi's editor. It is empty in a Pi without a terminal, and raises in a shell.
---@return string
function pix.ui.editor_text() end

--- Replaces the text in Pi's editor.
---@param text string
function pix.ui.set_editor_text(text) end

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

--- In a shell's terminal, sends the rest of the command's output through `$PAGER`, or else `less`.
function pix.ui.page() end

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

--- Text without escape codes, as lines of at most that width.
---@param text string
---@param columns integer
---@return string[]
function pix.ui.wrap(text, columns) end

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

--- A text, a text with a style, or a list of those.
---@alias pix.Line string|{ text: string, style?: pix.Style }|(string|{ text: string, style?: pix.Style })[]

---@alias pix.Cell string|number|boolean|{ text?: string, style?: pix.Style }|{ text: string, style?: pix.Style }[]

---@alias pix.Style "bold"|"dim"|"red"|"green"|"yellow"|"cyan"|"blue"|"magenta"

--# The whole screen

pix.screen = {}

--- Takes over the terminal while a function runs, and gives it back however that ends. Only in a shell.
---@param fn fun(): any
---@return any ...
function pix.screen.open(fn) end

--- Shows a view. After `resize`, it has to be drawn again.
---@param view pix.View
---@return integer height The terminal's.
---@return integer overflow How many lines of the panel do not fit.
---@return integer width
function pix.screen.draw(view) end

--- Waits for a key such as `enter`, `esc`, `up` or `ctrl+c`, for `resize`, or for `text` or `paste` and what was typed or pasted.
---@return string? key Nil once the terminal has gone.
---@return string? text
function pix.screen.read() end

--- Asks for a text on the last line, which edits as a shell's does. Escape gives nil. Drawing goes on meanwhile.
---@param label string
---@param text? string What it starts with.
---@param on_change? fun(text: string)
---@return string?
function pix.screen.input(label, text, on_change) end

---@class pix.View
---@field heading? pix.Span[]
---@field rows? pix.Span[][]
---@field selected? integer The row to highlight and keep in sight.
---@field panel? pix.Panel
---@field notice? pix.Span It wraps, on up to three lines above the footer.
---@field footer? pix.Span[]
---@field input? string What is being typed, in the footer's place.

---@class pix.Panel
---@field title string
---@field texts pix.Span[] Paragraphs, which wrap.
---@field full? boolean It takes the rows' place too.
---@field fit? boolean It takes as much of their place as it needs.
---@field scroll? integer

---@class pix.Span
---@field text? string
---@field style? pix.Style
---@field width? integer
---@field grow? integer Its share of the room that the others leave.
---@field right? boolean
---@field optional? boolean It is dropped where room is short.

--# Tests

--- Defines a test, in a `*_test.lua` file. Each one gets the plugin freshly loaded, in an empty home and folder.
--- - Each test has 30 s, a process of its own, and an empty home, folder and store. The plugin gets only the events
---   that the test fires.
--- - Messages, side calls and HTTP requests are recorded and go nowhere. Programs and files are real.
--- - To replace anything else, assign to it: `pix.exec = function() return { ok = true, stdout = "" } end`.
---@param name string
---@param fn fun(t: pix.Test)
---@param opts? { config?: table<string, any>, tier?: pix.Tier, session?: table<string, any> } The plugin's settings, the model's tier, and fields of `ctx.session`.
function pix.test(name, fn, opts) end

--- The first six functions return once the plugin has, and raise if it fails.
---@class pix.Test
---@field fire fun(event: pix.Event, payload?: table<string, any>): any Returns what the handlers' answers add up to, or nil.
---@field call fun(command: string, args?: table<string, any>): any Returns the command's value.
---@field tool fun(command: string, args?: table<string, any>): string Calls it as a model does, and returns the text.
---@field slash fun(line: string): string
---@field press fun(key: string): string
---@field request fun(record: table<string, any>): any For `pix.handle`.
---@field tick fun() Runs each timer that the plugin set while loading, once.
---@field wait_for fun(condition: (fun(): any)): any Waits up to 5 s for a task's work.
---@field answer fun(value: any) For the next dialog: true or false, an item or its position, a text, or nil for Escape.
---@field reply fun(text: string) For the next side call, or `pix.send` that waits.
---@field respond fun(response: { status?: integer, body?: string, headers?: table<string, string> }) For the next HTTP request, which otherwise gets an empty 200.
---@field same fun(got: any, expected: any) Compares tables by their content.
---@field has fun(text: any, part: string)
---@field raises fun(part: string, fn: function, ...: any)
---@field sent { target: string, text: string, opts: pix.SendOptions }[] What `pix.send` was given.
---@field asked string[] The prompts of side calls.
---@field requests table<string, any>[] The `url`, `method` and options of each HTTP request.
---@field dialogs { kind: string, title: string, detail?: string, items?: string[] }[]
---@field notices string[]
---@field status? string The footer entry.
---@field widgets table<string, string[]>
---@field editor string The editor's text. A test may set it, and also `state` and `tools`.
---@field state table<string, any> Of `pix.session.set_state`.
---@field tools string[] The active ones.
---@field session pix.Session With the name, model and thinking level that the plugin has set.
---@field fields table<string, any> What it has published.
---@field moves table<string, any>[] The `kind` (`new` or `fork`), `entry` and options of each move.
