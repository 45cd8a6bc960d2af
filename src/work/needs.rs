//! Whether an environment can stand in for the one that a delegation was given, whose keys pix never stores.

use std::ffi::OsString;

use xxhash_rust::xxh3::xxh3_64;

use super::rules::Needs;
use crate::window::environment::{self, PROGRAM_FLAGS_VARIABLE};

pub type Variables = [(OsString, OsString)];

/// A variable holds a key if its name has one of these words.
const KEY_WORDS: [&str; 4] = ["KEY", "APIKEY", "TOKEN", "CREDENTIALS"];
/// Shells and desktops give these to some terminals only.
const NO_KEYS: [&str; 3] = ["STARSHIP_SESSION_KEY", "XDG_ACTIVATION_TOKEN", "VSCODE_GIT_IPC_AUTH_TOKEN"];
/// Parts of the names that choose a provider's server, a login or a harness's settings.
const ADDRESS_PARTS: [&str; 13] = [
    "BASE_URL",
    "API_BASE",
    "_ENDPOINT",
    "_USE_BEDROCK",
    "_USE_VERTEX",
    "_USE_FOUNDRY",
    "AWS_PROFILE",
    "AZURE_OPENAI_RESOURCE_NAME",
    "GOOGLE_CLOUD_PROJECT",
    "CLOUDFLARE_GATEWAY_ID",
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "PI_CODING_AGENT_DIR",
];

pub fn of(variables: &Variables) -> Needs {
    let mut needs = Needs::default();
    for (name, value) in variables.iter().filter(|(_, value)| !value.is_empty()) {
        let text = name.to_string_lossy().into_owned();
        if name == PROGRAM_FLAGS_VARIABLE {
            needs.keys.push(text);
        } else if environment::is_about_terminal(name) || environment::is_about_session(name) {
        } else if ADDRESS_PARTS.iter().any(|part| text.contains(part)) {
            needs.addresses.insert(text, format!("{:016x}", xxh3_64(value.as_encoded_bytes())));
        } else if text.split('_').any(|word| KEY_WORDS.contains(&word)) && !NO_KEYS.contains(&&*text) {
            needs.keys.push(text);
        }
    }
    needs.keys.sort();
    needs
}

/// Why an environment that has `offered` will not do. A session that has started has its flags stored.
pub fn shortfall(needs: &Needs, offered: &Needs, has_started: bool) -> Option<String> {
    let mut lacking: Vec<_> =
        needs.keys.iter().filter(|key| !offered.keys.contains(key)).map(String::as_str).collect();
    let lacks_flags = lacking.extract_if(.., |key| *key == PROGRAM_FLAGS_VARIABLE).count() > 0;
    let mut names = needs.addresses.keys().chain(offered.addresses.keys());
    if let Some(name) = names.find(|name| needs.addresses.get(*name) != offered.addresses.get(*name)) {
        Some(format!("{name} has changed, so its requests could go elsewhere"))
    } else if !lacking.is_empty() {
        Some(format!("its environment lacks {} now", lacking.join(", ")))
    } else {
        (lacks_flags && !has_started)
            .then(|| "the flags after `--` are lost, as pix does not store them".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(variables: &str) -> Needs {
        let pairs = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        of(&pairs.map(|(name, value)| (name.into(), value.into())).collect::<Vec<_>>())
    }

    #[test]
    fn another_environment_needs_the_same_keys_and_addresses() {
        let first = needs("A_API_KEY=secret A_BASE_URL=http://me:secret@a KITTY_PUBLIC_KEY=1 MONKEY=1");
        assert!(!format!("{first:?}").contains("secret"));
        let why = |variables| shortfall(&first, &needs(variables), false).unwrap_or_default();
        assert_eq!(why("A_API_KEY=rotated A_BASE_URL=http://me:secret@a B_TOKEN=more"), "");
        assert_eq!(why("A_API_KEY= A_BASE_URL=http://me:secret@a"), "its environment lacks A_API_KEY now");
        for other in ["A_API_KEY=1", "A_API_KEY=1 A_BASE_URL=http://b"] {
            assert!(why(other).starts_with("A_BASE_URL has changed"));
        }
        assert!(why("A_API_KEY=1 A_BASE_URL=http://me:secret@a B_BASE_URL=x").starts_with("B_BASE_URL"));
    }

    #[test]
    fn flags_are_needed_only_for_the_first_start() {
        let first = needs(&format!("{PROGRAM_FLAGS_VARIABLE}=[]"));
        assert_eq!(
            [false, true].map(|started| shortfall(&first, &needs(""), started).is_some()),
            [true, false]
        );
    }
}
