//! What limits a Codex session: its sandbox, its approval policy and its mode, which its server tells, and its settings.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::command_line::Arguments;
use crate::base::confinement::Confinement;
use crate::base::{files, text};
use crate::harness::endpoint;
use crate::state::session_limits::{Endpoint, Limits};

const FULL_ACCESS: &str = "dangerFullAccess";
const WORKSPACE: &str = "workspaceWrite";
const READ_ONLY: &str = "readOnly";

/// From the server's answer to `thread/resume`, with the keys that `thread/settings/update` takes.
pub fn mode_in(resumed: &Value) -> Map<String, Value> {
    // A profile of the user's own can say more than a sandbox policy can.
    let profile = resumed["activePermissionProfile"]["id"].as_str().filter(|id| !id.starts_with(':'));
    let mode = json!({
        "sandboxPolicy": resumed["sandbox"],
        "permissions": profile,
        "approvalPolicy": resumed["approvalPolicy"],
        "approvalsReviewer": resumed["approvalsReviewer"],
        "collaborationMode": resumed["collaborationMode"]["mode"],
    });
    mode.as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

fn sandbox_of(mode: &Map<String, Value>) -> Option<&str> {
    mode.get("sandboxPolicy")?["type"].as_str()
}

pub fn is_narrowed(mode: &Map<String, Value>) -> bool {
    sandbox_of(mode) == Some(READ_ONLY) || mode.get("collaborationMode").is_some_and(|mode| mode == "plan")
}

/// So that it has the right sandbox from the start. `changes` makes it exact.
pub fn flags_for_delegate(parent: &Limits) -> Vec<String> {
    match sandbox_of(&parent.mode).filter(|_| !parent.mode.contains_key("permissions")) {
        Some(READ_ONLY) => vec!["--sandbox=read-only".into()],
        Some(WORKSPACE) => vec!["--sandbox=workspace-write".into()],
        _ => Vec::new(),
    }
}

/// The settings that give a session its parent's mode, and keep it out of what is confined. None loosens a sandbox
/// beyond the parent's.
pub fn changes(
    own: &Map<String, Value>,
    parents: &Map<String, Value>,
    confinement: Option<&Confinement>,
    model: &str,
) -> Map<String, Value> {
    let mut wanted = parents.clone();
    if sandbox_of(parents) == Some(FULL_ACCESS) {
        // Only a person starts a session without a sandbox, or one that need never ask.
        wanted.retain(|key, value| key != "sandboxPolicy" && *value != "never");
    }
    let has_profile = wanted.contains_key("permissions")
        || (own.contains_key("permissions") && !wanted.contains_key("sandboxPolicy"));
    let policy = wanted.get("sandboxPolicy").or(own.get("sandboxPolicy"));
    if let Some(tighter) =
        confinement.zip(policy).and_then(|(confinement, policy)| confined(policy, confinement))
    {
        wanted.insert("sandboxPolicy".into(), tighter);
    }
    wanted.retain(|key, value| own.get(key) != Some(value) && !(has_profile && key == "sandboxPolicy"));
    match wanted.shift_remove("collaborationMode") {
        Some(mode) if mode == "plan" => {
            wanted
                .insert("collaborationMode".into(), json!({ "mode": mode, "settings": { "model": model } }));
        }
        _ => {}
    }
    wanted
}

/// The settings that a person's flags ask for, where the session does not have them yet.
pub fn asked_for(own: &Map<String, Value>, arguments: &Arguments) -> Map<String, Value> {
    let profiles = [
        ("read-only", READ_ONLY, ":read-only"),
        ("workspace-write", WORKSPACE, ":workspace"),
        ("danger-full-access", FULL_ACCESS, ":danger-full-access"),
    ];
    let is_due = |(flag, kind, _): &(&str, &str, _)| {
        arguments.sandbox.as_deref() == Some(flag) && sandbox_of(own) != Some(kind)
    };
    let wanted = [
        ("permissions", profiles.into_iter().find(is_due).map(|(.., profile)| profile)),
        ("approvalPolicy", arguments.approval.as_deref()),
        ("approvalsReviewer", arguments.reviewer.as_deref()),
    ];
    let setting = |(key, value): (&str, Option<&str>)| Some((key.to_owned(), json!(value?)));
    wanted.into_iter().filter_map(setting).filter(|(key, value)| own.get(key) != Some(value)).collect()
}

/// The setting that lets a session write to these folders too. A read-only sandbox stays so, and a profile of the
/// user's own is left alone.
pub fn granting(own: &Map<String, Value>, folders: &[PathBuf]) -> Map<String, Value> {
    let policy = own
        .get("sandboxPolicy")
        .filter(|_| sandbox_of(own) == Some(WORKSPACE) && !own.contains_key("permissions"));
    let Some(mut policy) = policy.cloned() else { return Map::new() };
    let roots = policy["writableRoots"].as_array().cloned().unwrap_or_default();
    let missing: Vec<_> =
        folders.iter().map(|folder| json!(folder)).filter(|root| !roots.contains(root)).collect();
    let is_due = !missing.is_empty();
    policy["writableRoots"] = [roots, missing].concat().into();
    is_due.then(|| ("sandboxPolicy".to_owned(), policy)).into_iter().collect()
}

/// Codex can only grant folders, so one that has anything protected in it is not granted.
fn confined(policy: &Value, confinement: &Confinement) -> Option<Value> {
    let mut policy = match policy["type"].as_str()? {
        WORKSPACE => policy.clone(),
        FULL_ACCESS => {
            let roots: Vec<_> = confinement.writable.iter().filter(|path| path.is_dir()).collect();
            json!({ "type": WORKSPACE, "networkAccess": true, "writableRoots": roots })
        }
        _ => return None,
    };
    if let Some(roots) = policy["writableRoots"].as_array_mut() {
        roots.retain(|root| root.as_str().is_some_and(|root| confinement.allows_all_of(root.as_ref())));
    }
    for (key, folder) in [("excludeSlashTmp", "/tmp".into()), ("excludeTmpdirEnvVar", std::env::temp_dir())] {
        policy[key] = (policy[key] == true || !confinement.allows_all_of(&folder)).into();
    }
    Some(policy)
}

/// A resumed session keeps its provider, whose address is in Codex's settings.
pub fn endpoint(home: &Path, provider: &str) -> Endpoint {
    let written = text::decode(&fs::read(home.join("config.toml")).unwrap_or_default());
    let settings: Value = toml::from_str(&written).unwrap_or_default();
    let mut addresses = vec![("base_url", &settings["model_providers"][provider]["base_url"])];
    if provider == "openai" {
        addresses.extend(["openai_base_url", "chatgpt_base_url"].map(|key| (key, &settings[key])));
    }
    let given =
        addresses.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value.as_str()?.to_owned())));
    endpoint::of(provider, &given.collect::<Vec<_>>())
}

/// Those of each folder from `cwd` up to the top of its repository.
pub fn rule_files(home: &Path, cwd: &Path) -> Vec<PathBuf> {
    let depth = cwd.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let folders =
        cwd.ancestors().take(depth + 1).map(|folder| folder.join(".codex")).filter(|folder| folder != home);
    let files_in = |folder: PathBuf| {
        files::list(&folder.join("rules"))
            .into_iter()
            .chain(["config.toml", "hooks.json"].map(|name| folder.join(name)))
    };
    folders.flat_map(files_in).filter(|file| file.is_file()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode(sandbox: Value, approval: &str, mode: &str) -> Map<String, Value> {
        mode_in(
            &json!({ "sandbox": sandbox, "approvalPolicy": approval, "collaborationMode": { "mode": mode } }),
        )
    }

    #[test]
    fn a_delegate_gets_its_parents_mode_but_never_its_full_access() {
        let (full, workspace) = (json!({ "type": FULL_ACCESS }), json!({ "type": WORKSPACE }));
        let (open, planning) =
            (mode(full, "never", "default"), mode(workspace.clone(), "on-request", "plan"));
        let expected = json!({
            "sandboxPolicy": workspace,
            "approvalPolicy": "on-request",
            "collaborationMode": { "mode": "plan", "settings": { "model": "m" } },
        });
        assert_eq!(json!(changes(&open, &planning, None, "m")), expected);
        assert_eq!(json!(changes(&planning, &open, None, "m")), json!({}));
    }

    #[test]
    fn confinement_only_takes_away() {
        let confinement = Confinement {
            writable: vec!["/".into()],
            protected: vec!["/work/app".into()],
            ..Confinement::default()
        };
        let policy = |sandbox| {
            changes(&mode(sandbox, "never", "default"), &Map::new(), Some(&confinement), "m")
                .get("sandboxPolicy")
                .cloned()
        };
        assert_eq!(policy(json!({ "type": READ_ONLY })), None);
        let narrowed =
            policy(json!({ "type": WORKSPACE, "networkAccess": false, "writableRoots": ["/work", "/data"] }))
                .unwrap();
        assert_eq!(
            [&narrowed["networkAccess"], &narrowed["writableRoots"]],
            [&json!(false), &json!(["/data"])]
        );
        assert_eq!(policy(json!({ "type": FULL_ACCESS })).unwrap()["type"], WORKSPACE);
    }
}
