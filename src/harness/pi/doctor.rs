//! Checks the bridge, and checks Pi by starting it with the bridge's probe, `extension/probe.ts`.

use std::cmp::Ordering;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, io};

use serde::Deserialize;

use super::bridge::install::{self, Manifest};
use crate::base::children::{self, Program};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::{text, waiting};
use crate::state::session_state::START_WAIT;
use crate::ui::check::Check;
use crate::window::environment;

const TESTED: [u32; 2] = [1, 11];
const INSTALL_ADVICE: &str = "With Node 22.19 or newer, run: npm install -g @earendil-works/pi-coding-agent";

#[derive(Deserialize)]
struct Probed {
    /// What pix cannot do with this Pi.
    missing: Vec<String>,
    loads_bridge: bool,
}

pub async fn check(paths: &Paths) -> Vec<Check> {
    let version = match version_of_pi() {
        Ok(version) => version,
        Err(error) => {
            let is_missing = error.kind() == io::ErrorKind::NotFound;
            let problem =
                if is_missing { "not found on PATH".into() } else { format!("does not run: {error}") };
            return vec![Check::error("pi", problem, INSTALL_ADVICE), bridge(paths, true)];
        }
    };
    // The bridge's own check reports one that is missing or outdated.
    let probed = if install::is_current(&paths.bridge()) { Some(probe(paths).await) } else { None };
    let loads_bridge = !matches!(probed, Some(Ok(Probed { loads_bridge: false, .. })));
    vec![
        judge(&version, probed.map(|probed| probed.map(|probed| probed.missing))),
        bridge(paths, loads_bridge),
    ]
}

fn bridge(paths: &Paths, is_loaded: bool) -> Check {
    let (folder, advice) = (paths.bridge(), "Run `pix install`, then /reload in open sessions.");
    let place = paths.abbreviate(&folder);
    let real = |path: &Path| path.canonicalize().ok();
    match Manifest::read(&folder) {
        None => Check::error("bridge", format!("not installed in {place}"), advice),
        Some(Manifest { binary, .. }) if !binary.exists() => {
            Check::error("bridge", format!("it starts {}, which is gone", binary.display()), advice)
        }
        Some(Manifest { binary, .. })
            if real(&binary) != env::current_exe().ok().and_then(|own| real(&own)) =>
        {
            Check::warning("bridge", format!("it starts another pix, {}", binary.display()), advice)
        }
        Some(_) if !install::is_current(&folder) => {
            Check::error("bridge", format!("{place} is outdated or edited"), advice)
        }
        Some(_) if !is_loaded => Check::error(
            "bridge",
            format!("Pi's settings switch {place} off"),
            "Switch it on with `pi config`.",
        ),
        Some(_) if environment::is_pix_disabled() => {
            Check::warning("bridge", "turned off by PIX_DISABLE=1", "Unset it before starting Pi.")
        }
        Some(_) => Check::ok("bridge", place),
    }
}

fn judge(version: &str, missing: Option<Result<Vec<String>>>) -> Check {
    let [major, minor] = TESTED;
    let order = version.split('.').take(2).map_while(|part| part.parse::<u32>().ok()).cmp(TESTED);
    let (standing, advice) = match order {
        Ordering::Less => {
            (format!("{version} is older than {major}.{minor}, which some commands need"), "Run `pi update`.")
        }
        Ordering::Equal => (version.to_owned(), "Reinstall Pi."),
        Ordering::Greater => {
            (format!("{version} is newer than the tested {major}.{minor}"), "Look for a newer pix.")
        }
    };
    match missing {
        Some(Err(error)) => Check::error("pi", format!("{standing}; {error}"), advice),
        Some(Ok(missing)) if !missing.is_empty() => Check::warning(
            "pi",
            format!("{standing}; it lacks what pix needs for:\n- {}", missing.join("\n- ")),
            advice,
        ),
        Some(Ok(_)) if order.is_gt() => {
            Check::warning("pi", format!("{standing}, but has the internals that pix uses"), advice)
        }
        _ if order.is_eq() => Check::ok("pi", standing),
        _ => Check::warning("pi", standing, advice),
    }
}

/// Without the user's other extensions, which may start servers or commit files.
async fn probe(paths: &Paths) -> Result<Probed> {
    let bridge = paths.bridge().join("index.ts");
    let flags = "pi --mode rpc --no-session --no-approve --model pix-probe/none --no-extensions --extension";
    let argv = flags.split(' ').map(Into::into).chain([bridge.to_string_lossy().into_owned()]).collect();
    let env = ["PIX_PROBE", "PI_OFFLINE"].map(|name| (name.into(), Some("1".into()))).into();
    let running =
        tokio::time::timeout(START_WAIT, children::run(Program { argv, env, ..Program::default() }));
    let output =
        waiting::shown("Pi to start", running).await.map_err(|_| Error::failed("it does not start"))??;
    let mut lines = output.stdout.split(|byte| *byte == b'\n');
    lines.find_map(|line| serde_json::from_slice(line).ok()).ok_or_else(|| {
        let said = text::one_line(String::from_utf8_lossy(&output.stderr).trim());
        Error::failed(format!("it cannot run the bridge: {}", text::fit(&said, 500)))
    })
}

fn version_of_pi() -> io::Result<String> {
    let output = Command::new("pi").arg("--version").stdin(Stdio::null()).output()?;
    let said = if output.stdout.is_empty() { &output.stderr } else { &output.stdout };
    let said = String::from_utf8_lossy(said).trim().lines().last().unwrap_or_default().to_owned();
    if output.status.success() { Ok(said) } else { Err(io::Error::other(said)) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::check::Health;

    #[test]
    fn only_the_tested_version_with_all_its_internals_passes() {
        let verdict = |version, missing: &[&str]| {
            let check = judge(version, Some(Ok(missing.iter().map(|lack| lack.to_string()).collect())));
            (check.status, check.message)
        };
        assert_eq!(verdict("1.11.7", &[]), (Health::Ok, "1.11.7".into()));
        assert_eq!(verdict("1.9.0", &[]).0, Health::Warning);
        assert_eq!(
            verdict("1.12.0", &[]).1,
            "1.12.0 is newer than the tested 1.11, but has the internals that pix uses"
        );
        assert!(verdict("2.0.0", &["receipts"]).1.ends_with("needs for:\n- receipts"));
        assert_eq!(judge("2.0.0", Some(Err(Error::failed("no")))).status, Health::Error);
    }
}
