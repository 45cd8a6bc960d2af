// Generated from ../../wire/frames.rs. Do not edit.

export type Protocol = 1;

export type Activity = "idle" | "running" | "busy";

/**
 * What a program that pix starts has to check or to set by itself, since no flag does it.
 */
export type Carried = { endpoint?: Endpoint | null,
/**
 * It had guards from its project, which Pi loads only while it trusts that.
 */
needs_trust: boolean, taken_tools: Array<string>, held_calls: Array<string>, reading_tools: Array<string>,
/**
 * Where it writes why it does not start: a line with the reason, and then the advice.
 */
refusal_file?: string | null, };

export type ContextUse = {
/**
 * Unknown right after a compaction.
 */
tokens?: number | null, window: number, percent?: number | null, };

/**
 * What the plugins add to Pi.
 */
export type Declarations = { tools: Array<ToolDeclaration>, commands: Array<SlashDeclaration>,
/**
 * The events of Pi that a plugin listens to.
 */
events: Array<string>,
/**
 * The plugins that check tool calls, for the next host to know.
 */
guards: Array<string>,
/**
 * The events that must not go on without the host.
 */
guarded: Array<string>, keys: Array<string>,
/**
 * The model's tier. A restarted host keeps it, so that the tools' text and the prompt cache hold.
 */
tier?: Tier | null, };

/**
 * A message for the session.
 */
export type Delivery = { id: MessageId, text: string, mode: Mode,
/**
 * The activities in which the session may take it.
 */
when: Array<Activity>,
/**
 * What the session's count of hops becomes. None leaves it.
 */
hops?: number | null, };

/**
 * A question that a session has for a person.
 */
export type Dialog = { id: string,
/**
 * `confirm`, `select` and `input` can be answered from elsewhere, and `editor` and `custom` cannot.
 */
kind: string, title?: string | null, message?: string | null, options?: Array<string> | null, };

/**
 * Where a session's requests go.
 */
export type Endpoint = {
/**
 * The model or the provider that the address is for.
 */
of: string,
/**
 * The part of the address that is no secret.
 */
shown: string,
/**
 * Of the whole address.
 */
digest: string, };

/**
 * A call (`id` and `method`), a notification (`method` alone) or a reply (`id` alone).
 */
export type Frame = { id?: number, method?: string, params?: unknown, result?: unknown, error?: string,
/**
 * When the caller stops waiting, in Unix milliseconds. From then on, the call must not be carried out.
 */
deadline?: number, };

/**
 * What the plugins need from the bridge, which remembers it for a host that replaces an earlier one.
 */
export type Handover = { stuck: Array<Stuck>,
/**
 * The plugins with a `tool_call` handler.
 */
guards: Array<string>, model: ModelFacts,
/**
 * None for the session's first host.
 */
tier?: Tier | null, };

export type Hello = { protocol: number,
/**
 * None from an attendant.
 */
bridge?: Installed | null, instance: string, pid: number, mode: string, command: Array<string>, state: LiveState,
/**
 * What happened to the messages that earlier hosts handed over.
 */
mail: Array<MailReport>,
/**
 * Pi's `session_start` event.
 */
start: object, started: Limits,
/**
 * The session whose extension runs this one as a subagent.
 */
owner?: SessionId | null,
/**
 * The budget that pix started this Pi with, as JSON.
 */
terms?: string | null, handover: Handover, };

/**
 * What the bridge keeps an eye on, so that an idle host need not wake.
 */
export type HostFiles = {
/**
 * The host itself replaces this one all the time.
 */
record: string, lasting: Array<string>, };

export type Installed = { folder: string, revision?: string | null, };

/**
 * The running program describes itself in this form, and its host stores the latest description.
 */
export type Limits = {
/**
 * The flags that choose its tools, guards, rules and prompts.
 */
flags: Array<string>,
/**
 * Flags whose values may be secrets. Only the running program tells them, and they are never stored.
 */
secret_flags: Array<string>,
/**
 * The names of those that may be limits.
 */
withheld: Array<string>,
/**
 * The names of the others.
 */
left_out: Array<string>,
/**
 * Tools that it would offer, had not a flag, a setting or an extension switched them off.
 */
taken_tools: Array<string>,
/**
 * The made-up calls that a guard holds back in its present mode. Each name starts with the tool's.
 */
held_calls: Array<string>,
/**
 * Tools that only read, which it has and a session does not have by default.
 */
reading_tools: Array<string>,
/**
 * The extensions that can block a tool call or change its result. None if that is not known.
 */
guards?: Array<string>, project_extensions: Array<string>, cwd: string, endpoint?: Endpoint,
/**
 * It may do less than a session that was started without flags.
 */
is_narrowed: boolean, };

export type LiveState = { activity: Activity,
/**
 * The title of the dialog that is open.
 */
dialog?: string | null,
/**
 * The rest of it, unless an extension has opened it past the bridge.
 */
question?: Dialog | null,
/**
 * The run is working on a prompt that a person typed.
 */
is_typed: boolean, tool?: string | null, failure?: string | null,
/**
 * In a run: why the harness is about to try again. After one: why that has failed, if its provider is the cause.
 */
refusal?: Refusal | null, unseen: boolean, loaded_at?: string,
/**
 * A steering message waits for the running tools to end.
 */
steered: boolean, hops: number, trusts?: boolean | null, session: SessionFacts, };

export type MailReport = { ids: Array<MessageId>, state: Progress, text?: string | null,
/**
 * Why the model ended the answer.
 */
stop_reason?: string | null, };

export type MessageId = string;

export type Mode = "steer" | "follow_up" | "now";

/**
 * From a model's entry in the catalogue.
 */
export type ModelFacts = {
/**
 * `provider/id`
 */
name: string, context_window?: number | null,
/**
 * In dollars for a million tokens.
 */
output_price?: number | null, };

export type Progress = "offered" | "admitted" | "returned" | "delivered" | "answered" | "failed" | "aborted";

export type Refusal = { kind: RefusalKind,
/**
 * The harness's own error.
 */
reason: string,
/**
 * When the limit resets, or the harness tries again.
 */
until?: string,
/**
 * The harness will try again without a prompt.
 */
goes_on: boolean, };

export type RefusalKind = "limit" | "unreachable" | "account";

export type SessionFacts = { id: SessionId, name?: string | null, cwd: string, model?: string | null, thinking?: string | null, context?: ContextUse | null, file?: string | null,
/**
 * The session that it is a delegate of.
 */
delegator?: SessionId | null,
/**
 * The file that it was forked from.
 */
parent?: string | null, title?: string | null, last_answer?: string | null, has_price?: boolean | null,
/**
 * Why pix cannot tell what it spends, and what to do about that.
 */
uncounted?: string | null, messages: number, cost: number, tokens: Tokens, started_at: number, updated_at: number, };

export type SessionId = string;

/**
 * How long a session has shown no sign of life, and what may explain that. The session gives both in one
 * answer. If the host looked the tool up afterwards, a long one that had just ended would look like a stall.
 */
export type Silence = { seconds: number, tool?: string | null, refusal?: Refusal | null, };

export type SlashDeclaration = { name: string, description: string,
/**
 * What the typed words follow: the name, and any fixed arguments.
 */
head: string, };

export type Stuck = { plugin: string,
/**
 * The plugin's file and a digest of its content.
 */
version?: string | null, was_loading: boolean, };

export type Tier = "large" | "medium" | "small";

export type Tokens = { input: number, output: number, cache_read: number, cache_write: number, };

export type ToolDeclaration = { name: string, description: string, parameters: Record<string, unknown>,
/**
 * Only for a model that can write files itself.
 */
writes: boolean,
/**
 * It takes the place of Pi's built-in tool of that name.
 */
replaces: boolean, };

/**
 * The host's reply to `hello`.
 */
export type Welcome = { short_id: string,
/**
 * The bridge must keep its reports for the next host.
 */
is_mail_unstored: boolean, files: HostFiles, };
