//! Claude Code's settings files, as far as they decide its endpoint, its rules, its retention, and whether pix's
//! hooks run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::base::{files, json, text};
use crate::harness::{endpoint, flags};
use crate::state::session_limits::Endpoint;

const PROJECT_FILES: [(&str, &str); 2] =
    [("project", ".claude/settings.json"), ("local", ".claude/settings.local.json")];
const MANAGED_FILES: [&str; 2] = [
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
];
const RETENTION: &str = "cleanupPeriodDays";
const OTHER_PLATFORMS: &str = "BEDROCK VERTEX FOUNDRY MANTLE GATEWAY ANTHROPIC_AWS ANTHROPIC_GOOGLE_CLOUD";
const OTHER_ADDRESSES: [&str; 3] =
    ["ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_VERTEX_PROJECT_ID", "ANTHROPIC_UNIX_SOCKET"];
const USUAL_ADDRESS: &str = "https://api.anthropic.com";

/// Those that a session with these flags reads, each overriding the ones before it.
pub struct Settings(Vec<Value>);

impl Settings {
    pub fn read(home: &Path, cwd: &Path, args: &[String]) -> Self {
        let groups = flags::grouped(args);
        let value_of = |wanted| {
            groups
                .iter()
                .rfind(|(flag, _)| *flag == wanted)
                .map(|(_, values)| values.first().copied().unwrap_or_default())
        };
        let is_read = |source: &str| {
            value_of("--restricted").is_none()
                && value_of("--setting-sources")
                    .is_none_or(|list| list.split(',').any(|one| one.trim() == source))
        };
        let files = [("user", home.join("settings.json"))]
            .into_iter()
            .chain(PROJECT_FILES.map(|(source, file)| (source, cwd.join(file))));
        let mut all: Vec<_> =
            files.filter(|(source, _)| is_read(source)).filter_map(|(_, file)| read(&file)).collect();
        all.extend(
            value_of("--settings")
                .and_then(|given| json::parse(given.as_bytes()).ok().or_else(|| read(&cwd.join(given)))),
        );
        all.extend(MANAGED_FILES.iter().filter_map(|file| read(file.as_ref())));
        Self(all)
    }

    /// This process's variables, as the settings change them.
    pub fn environment(&self) -> BTreeMap<String, String> {
        let own = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let set = self.0.iter().filter_map(|settings| settings["env"].as_object()).flatten();
        let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        own.chain(set.map(|(name, value)| (name.clone(), as_text(value)))).collect()
    }

    pub fn endpoint(&self) -> Endpoint {
        let decides = |(name, value): &(String, String)| {
            let is_platform = name
                .strip_prefix("CLAUDE_CODE_USE_")
                .is_some_and(|rest| OTHER_PLATFORMS.split(' ').any(|one| one == rest));
            let is_address = (name.starts_with("ANTHROPIC_") && name.ends_with("BASE_URL"))
                || OTHER_ADDRESSES.contains(&&**name);
            (is_platform || is_address)
                && !matches!(value.trim_end_matches('/'), "" | "0" | "false" | USUAL_ADDRESS)
        };
        endpoint::of("anthropic", &self.environment().into_iter().filter(decides).collect::<Vec<_>>())
    }

    /// The setting that keeps pix's hooks from running.
    pub fn against_hooks(&self) -> Option<&'static str> {
        let last = |key: &str| self.0.iter().rev().find_map(|settings| settings[key].as_bool());
        let is_pix = |(name, _): &(&String, _)| name.starts_with("pix@");
        let plugin = self
            .0
            .iter()
            .rev()
            .find_map(|settings| settings["enabledPlugins"].as_object()?.iter().find(is_pix));
        let is_off = plugin.is_some_and(|(_, is_on)| *is_on == false).then_some("enabledPlugins");
        let environment = self.environment();
        let is_set =
            |name: &&str| environment.get(*name).is_some_and(|value| !matches!(&**value, "" | "0" | "false"));
        let variable =
            ["PIX_DISABLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"].into_iter().find(is_set);
        ["disableAllHooks", "allowManagedHooksOnly"]
            .into_iter()
            .find(|key| last(key) == Some(true))
            .or(is_off)
            .or(variable)
    }
}

fn read(file: &Path) -> Option<Value> {
    serde_json::from_str(&text::decode(&fs::read(file).ok()?)).ok()
}

/// How many days transcripts stay, if the user or their organisation has said so.
pub fn retention_days(home: &Path) -> Option<u32> {
    // The organisation's come first: from its server, from a file, and from the files beside that one.
    let managed = MANAGED_FILES
        .map(Path::new)
        .into_iter()
        .flat_map(|file| files::list(&file.with_extension("d")).into_iter().rev().chain([file.to_owned()]));
    let mut files =
        [home.join("remote-settings.json")].into_iter().chain(managed).chain([home.join("settings.json")]);
    files.find_map(|file| retention_in(&file))
}

pub fn project_has_retention(cwd: &Path) -> bool {
    PROJECT_FILES.iter().any(|(_, file)| retention_in(&cwd.join(file)).is_some())
}

/// Where a file names a period that Claude Code cannot read or refuses, it deletes nothing.
fn retention_in(file: &Path) -> Option<u32> {
    let content = text::decode(&fs::read(file).ok()?).to_string();
    let settings =
        content.contains(&format!("\"{RETENTION}\"")).then(|| serde_json::from_str::<Value>(&content))?;
    let days = settings.ok().and_then(|settings| settings[RETENTION].as_f64()).filter(|days| *days >= 1.0);
    Some(days.map_or(u32::MAX, |days| days as u32))
}

/// The folder's settings that may forbid something.
pub fn rule_files(home: &Path, cwd: &Path) -> Vec<PathBuf> {
    let forbids = |settings: Value| {
        let parts = [
            &settings["permissions"]["deny"],
            &settings["permissions"]["ask"],
            &settings["hooks"],
            &settings["sandbox"],
        ];
        parts.iter().any(|part| part.as_array().is_some_and(|list| !list.is_empty()) || part.is_object())
    };
    let files = PROJECT_FILES.map(|(_, file)| cwd.join(file)).into_iter();
    files.filter(|file| *file != home.join("settings.json") && read(file).is_some_and(forbids)).collect()
}
