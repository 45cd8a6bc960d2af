//! `pix mcp`: offers the plugins' tools to any agent, as an MCP server on stdin and stdout.

mod transport;
pub mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, SubscriptionFilter,
    Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio::task::{LocalSet, spawn_local};

use self::worker::{Listing, Outcome, Worker, WorkerRequest};
use crate::base::error::{Context, Error, Result};
use crate::base::watch::Watcher;
use crate::base::{self, log, signals};
use crate::client::attendant;
use crate::client::sessions::{Caller, Directory};
use crate::harness::{self, installed, skill};
use crate::lua::shell::tools::ToolDeclaration;
use crate::state::session::Harness;

/// An unknown caller's messages count as one chain, until it has sent none for this long.
const CHAIN_BREAK: Duration = Duration::from_secs(300);

/// An agent may give up on a call that is silent. So progress goes out after such a pause, which grows with the wait.
const SHORTEST_SILENCE: Duration = Duration::from_secs(1);
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

struct Server {
    directory: Directory,
    harness: Option<Harness>,
    /// None until the plugins have loaded.
    tools: watch::Receiver<Option<Vec<ToolDeclaration>>>,
    /// The length of an unknown caller's chain, and when it last grew.
    chain: Mutex<(u32, Instant)>,
}

pub fn run(directory: &Directory, harness: Option<Harness>) -> Result<()> {
    let serving = async {
        let (publisher, tools) = watch::channel(None);
        spawn_local(follow_plugins(directory.clone(), publisher));
        spawn_local(scout(directory.clone(), harness));
        let server =
            Server { directory: directory.clone(), harness, tools, chain: Mutex::new((0, Instant::now())) };
        let running = server.serve(transport::Stdio::open()).await;
        let running =
            running.context(|| "`pix mcp` is for an agent to start, and no agent spoke to it".into())?;
        running.waiting().await.map(drop).context(|| "the MCP server failed".into())
    };
    signals::run_until_signal(LocalSet::new().run_until(serving))?
}

async fn scout(directory: Directory, harness: Option<Harness>) -> Option<()> {
    let (paths, harness) = (&directory.paths, harness?);
    // Each of its sessions starts this server, so this follows an upgrade of pix.
    harness::traits(harness).folder.inspect(|folder| skill::renew(&folder.here(paths)));
    let found = |attended| {
        if installed::is_on_here(paths, harness) {
            attendant::start_if_missing(paths, &attended).unwrap_or_else(log::failure);
        }
    };
    harness::program_of(harness)?.scout(paths, &found).await.ok()
}

async fn follow_plugins(directory: Directory, publisher: watch::Sender<Option<Vec<ToolDeclaration>>>) {
    let mut watcher = Watcher::new();
    loop {
        let worker = Worker { paths: &directory.paths, caller: directory.caller.as_ref(), cwd: None };
        let listing = worker
            .run::<Listing>(&WorkerRequest::List, |_| {})
            .await
            .inspect_err(|error| log::failure(error.clone()));
        let Listing { tools, watched } = listing.unwrap_or_else(|_| Listing::none(&directory.paths));
        publisher.send_if_modified(|known| known.replace(tools.clone()).as_ref() != Some(&tools));
        watcher.watch(watched);
        watcher.changed().await;
    }
}

impl Server {
    fn caller(&self, context: &RequestContext<RoleServer>) -> Option<Caller> {
        match self.harness.and_then(harness::program_of) {
            Some(program) => {
                program.caller(&self.directory.paths, Some(&json!(context.meta))).map(Caller::of)
            }
            None => Caller::from_env(&self.directory.paths),
        }
    }

    /// One server may work for many sessions, each in a folder of its own.
    fn folder_of(&self, caller: Option<&Caller>) -> Option<PathBuf> {
        self.directory.address_of(caller?).ok()?.session().cwd.clone().filter(|cwd| cwd.is_dir())
    }

    /// Returns its length before this call.
    fn extend_chain(&self, has_sent: bool) -> u32 {
        let mut chain = self.chain.lock().unwrap_or_else(PoisonError::into_inner);
        let length = if chain.1.elapsed() < CHAIN_BREAK { chain.0 } else { 0 };
        if has_sent {
            *chain = (length + 1, Instant::now());
        }
        length
    }

    async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<String> {
        let caller = self.caller(context);
        let request = WorkerRequest::Call {
            name: request.name.into(),
            args: request.arguments.unwrap_or_default(),
            hops: self.extend_chain(false),
        };
        let worker = Worker {
            paths: &self.directory.paths,
            caller: caller.as_ref(),
            cwd: self.folder_of(caller.as_ref()),
        };
        let (notes, mut noted) = mpsc::unbounded_channel();
        let reporting = async {
            let (started, mut count) = (Instant::now(), 0.0);
            let mut next_note = async || {
                let pause = (started.elapsed() / 60).clamp(SHORTEST_SILENCE, LONGEST_SILENCE);
                let still_waiting = |_| Some(format!("Still at it after {} s", started.elapsed().as_secs()));
                tokio::time::timeout(pause, noted.recv()).await.unwrap_or_else(still_waiting)
            };
            while let Some((note, token)) = next_note().await.zip(context.meta.get_progress_token()) {
                count += 1.0;
                let _ = context
                    .peer
                    .notify_progress(ProgressNotificationParam::new(token, count).with_message(note))
                    .await;
            }
        };
        let working = worker.run::<Outcome>(&request, move |note: String| _ = notes.send(note));
        let Outcome { text, has_sent } = tokio::join!(working, reporting).0?;
        self.extend_chain(has_sent);
        text
    }

    /// Yields at each change after the first listing.
    fn changes(&self) -> watch::Receiver<Option<Vec<ToolDeclaration>>> {
        let mut tools = self.tools.clone();
        tools.mark_unchanged();
        tools
    }

    async fn listed(&self) -> Vec<ToolDeclaration> {
        let mut tools = self.tools.clone();
        tools.wait_for(Option::is_some).await.ok().and_then(|tools| tools.clone()).unwrap_or_default()
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("pix", base::VERSION))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |ToolDeclaration { name, description, parameters, is_read_only }| {
            let marks = ToolAnnotations::new().read_only(is_read_only).destructive(!is_read_only);
            Tool::new(name, description, Arc::new(parameters)).with_annotations(marks)
        };
        Ok(ListToolsResult::with_all_items(self.listed().await.into_iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let outcome = context.ct.run_until_cancelled(self.call(request, &context)).await;
        Ok(match outcome.unwrap_or_else(|| Err(Error::failed("the call was cancelled"))) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.explain())]),
        }
        .into())
    }

    /// Clients of the protocol's older versions hear of changes unasked.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.listed().await;
        let mut changes = self.changes();
        tokio::spawn(async move {
            while changes.changed().await.is_ok() && context.peer.notify_tool_list_changed().await.is_ok() {}
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        self.listed().await;
        let mut changes = self.changes();
        let telling = async {
            while changes.changed().await.is_ok() {
                let _ = context.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            () = telling => {}
            () = context.cancelled() => {}
        }
        Ok(())
    }
}
