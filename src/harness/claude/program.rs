//! Claude Code as a program that pix installs itself in, starts and attends.

use std::env;
use std::path::PathBuf;
use std::rc::Rc;

use async_trait::async_trait;
use serde_json::Value;

use super::folder::{FOLDER, ID};
use super::inbox::Record;
use super::session::Session;
use super::settings::Settings;
use super::{limits, plugin, runs, tool_call};
use crate::base::binary;
use crate::base::confinement::{self, Confinement};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::process_table;
use crate::harness::flags;
use crate::harness::history::item::Item;
use crate::harness::live::event::RunEvent;
use crate::harness::live::standing::Reports;
use crate::harness::live::{AttendedSession, Hook, HookWait, Live, Program};
use crate::state::session::SessionId;
use crate::state::session_limits::{Endpoint, Limits};

/// Claude Code puts this before each shell line that it runs.
const PREFIX_VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// It sets this for hooks and MCP servers, and not for the model's shell.
const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// Of hooks' events. The attendant has no use for them.
const LARGE_FIELDS: [&str; 3] = ["prompt", "tool_response", "last_assistant_message"];

pub struct ClaudeCode;

fn settings_here(paths: &Paths, args: &[String]) -> Settings {
    Settings::read(&FOLDER.here(paths), &env::current_dir().unwrap_or_default(), args)
}

#[async_trait(?Send)]
impl Program for ClaudeCode {
    fn events_in(&self, line: &[u8], item: Option<&Item>) -> Vec<RunEvent> {
        item.map(|item| RunEvent::Said(item.clone().into()))
            .into_iter()
            .chain(runs::events_in(line))
            .collect()
    }

    async fn attach(
        &self,
        paths: &Paths,
        attended: &AttendedSession,
        reports: Rc<Reports>,
    ) -> Result<Rc<dyn Live>> {
        let session = Session::attach(FOLDER.here(paths), attended, reports).await?;
        // Later sessions then have the hooks of this pix, also after an upgrade.
        plugin::renew(&plugin::folder(&FOLDER.here(paths)));
        Ok(Rc::new(session))
    }

    fn read_hook(&self, event: &Value) -> Option<Hook> {
        // `claude -p` and programs on its SDK end by themselves, and take no messages.
        if env::var("CLAUDE_CODE_ENTRYPOINT").is_ok_and(|entry| entry.starts_with("sdk")) {
            return None;
        }
        let session = AttendedSession {
            harness: ID,
            id: SessionId(event["session_id"].as_str()?.into()),
            file: event["transcript_path"].as_str().map(Into::into),
            model: event["model"].as_str().map(Into::into),
            ..AttendedSession::default()
        };
        let name = event["hook_event_name"].as_str()?;
        let wait = match name {
            "PermissionRequest" => HookWait::ForPerson,
            // The attendant must have these before it sees the end of the run or of the process.
            "PreToolUse" | "Stop" | "SessionEnd" => HookWait::Briefly,
            _ => HookWait::Never,
        };
        let needs_input = matches!(name, "PermissionRequest" | "PostToolUse");
        let is_needed = |(key, _): &(&String, &Value)| {
            !LARGE_FIELDS.contains(&key.as_str()) && (needs_input || *key != "tool_input")
        };
        let fields =
            event.as_object()?.iter().filter(is_needed).map(|(key, value)| (key.clone(), value.clone()));
        Some(Hook { session, event: Value::Object(fields.collect()), wait, is_parting: name == "SessionEnd" })
    }

    fn is_start(&self, event: &Value) -> bool {
        event["hook_event_name"] == "SessionStart"
    }

    fn limits_of_unattended(&self, paths: &Paths, event: &Value) -> Option<(SessionId, Limits)> {
        let id = event["session_id"].as_str().filter(|_| self.is_start(event))?;
        let own = process_table::ancestors().find(|pid| Record::file(&FOLDER.here(paths), *pid).exists());
        let args = own.map(process_table::arguments_of).unwrap_or_default();
        // Its other flags are for a run without a terminal.
        let Limits { flags, cwd, is_narrowed, .. } =
            limits::in_flags(args.get(1..).unwrap_or_default(), &env::current_dir().ok()?);
        let endpoint = Some(settings_here(paths, &args).endpoint());
        Some((SessionId(id.into()), Limits { flags, cwd, is_narrowed, endpoint, ..Limits::default() }))
    }

    /// Its variable for the session's id goes stale at `/clear`, and reaches programs that it did not start.
    fn caller(&self, paths: &Paths, _: Option<&Value>) -> Option<SessionId> {
        env::var_os("CLAUDE_CODE_SESSION_ID")?;
        let record =
            process_table::ancestors().find_map(|pid| Record::read(&Record::file(&FOLDER.here(paths), pid)));
        record.map(|record| record.session_id)
    }

    fn endpoint(&self, paths: &Paths, args: &[String], _: &str) -> Endpoint {
        settings_here(paths, args).endpoint()
    }

    fn why_no_tool_hook(&self, paths: &Paths, args: &[String]) -> Option<String> {
        let drops_plugins = |(flag, values): &(&str, Vec<&str>)| match *flag {
            "--setting-sources" => !values.first().is_some_and(|sources| sources.contains("user")),
            other => ["--bare", "--safe-mode", "--restricted"].contains(&other),
        };
        let flag = flags::grouped(args).into_iter().find(drops_plugins).map(|(flag, _)| flag);
        if let Some(cause) = flag.or_else(|| settings_here(paths, args).against_hooks()) {
            return Some(format!("`{cause}` switches pix's hooks off"));
        }
        let is_there = plugin::renew(&plugin::folder(&FOLDER.here(paths)));
        (!is_there).then(|| "pix's plugin is missing, and `pix install claude` writes it again".into())
    }

    /// Its own sandbox is left as the user has it. Switching that on would cut the network off, and on Linux it puts
    /// files into the folder on which `git add -A` fails.
    fn confining(
        &self,
        paths: &Paths,
        args: &[String],
        confinement: &Confinement,
    ) -> Result<Vec<(String, String)>> {
        if !confinement.covers_shell {
            return Ok(Vec::new());
        }
        let own_prefix = settings_here(paths, args).environment().remove(PREFIX_VARIABLE);
        match own_prefix.filter(|prefix| !prefix.is_empty() && !prefix.ends_with(confinement::FLAG)) {
            Some(_) => Err(Error::failed(format!("pix needs {PREFIX_VARIABLE}, which is set already"))),
            None => confinement::check(confinement),
        }
        .map_err(confinement::without_shell)?;
        let prefix = format!("{} {}", binary::own(paths).display(), confinement::FLAG);
        Ok(vec![(PREFIX_VARIABLE.into(), prefix)])
    }

    fn about_confinement(&self) -> &'static str {
        "the same, through its hook and its shell prefix"
    }

    fn is_running_own_helper(&self) -> bool {
        self.project_of_hook().is_some()
    }

    fn project_of_hook(&self) -> Option<PathBuf> {
        env::var_os(PROJECT_VARIABLE).filter(|folder| !folder.is_empty()).map(Into::into)
    }

    fn tool_call(&self, event: &Value) -> Option<(SessionId, Value)> {
        Some((
            SessionId(event["session_id"].as_str().unwrap_or_default().into()),
            tool_call::in_pis_words(event)?,
        ))
    }

    fn verdict(&self, event: &Value, outcome: &Value) -> Option<Value> {
        tool_call::verdict(event, outcome)
    }
}
