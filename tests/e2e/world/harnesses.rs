//! Real Claude Code and Codex on the scripted model, and ccusage to check the sums.

use std::process::Command;

use serde_json::{Value, json};

use super::{Running, World};

impl World {
    /// The model is their proxy too, and it forwards nothing, so neither reaches beyond this machine.
    fn other_harness(&self, program: &str) -> Command {
        let (mut command, model) = (self.command(program), format!("http://127.0.0.1:{}", self.model().port));
        command.envs(["HTTPS_PROXY", "https_proxy", "ANTHROPIC_BASE_URL"].map(|name| (name, &model)));
        command.envs([
            ("ANTHROPIC_AUTH_TOKEN", "dummy"),
            ("SCRIPTED_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
        ]);
        command
    }

    /// `program` is Claude Code, or a command that starts it.
    pub fn with_claude(&self, program: &str) -> Command {
        self.other_harness(program)
    }

    /// Runs one prompt, and returns the result with its `session_id`.
    #[track_caller]
    pub fn claude(&self, args: &[&str], prompt: &str) -> Value {
        let mut command = self.other_harness("claude");
        command
            .args("-p --output-format json --permission-mode acceptEdits --model claude-opus-5-5".split(' '))
            .args(args);
        Running::start(&mut command, prompt.as_bytes()).finish().json()
    }

    /// `program` is Codex, or a command that starts it.
    pub fn with_codex(&self, program: &str) -> Command {
        let config = format!(
            r#"model = "gpt-6.3-astra"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            projects.{} = {{ trust_level = "trusted" }}

            [model_providers.scripted]
            name = "scripted"
            base_url = "http://127.0.0.1:{}/v1"
            wire_api = "responses"
            env_key = "SCRIPTED_KEY""#,
            json!(self.home.join("project")),
            self.model().port
        );
        self.write(".codex/config.toml", &config);
        self.other_harness(program)
    }

    /// Runs one prompt, and returns the session's id.
    #[track_caller]
    pub fn codex(&self, args: &[&str], prompt: &str) -> String {
        let mut command = self.with_codex("codex");
        command
            .args(["exec", "--json", "--skip-git-repo-check", "-s", "danger-full-access"])
            .args(args)
            .arg(prompt);
        let events = Running::start(&mut command, b"").finish().ok();
        super::text(&serde_json::from_str::<Value>(events.lines().next().unwrap()).unwrap()["thread_id"])
    }

    fn ccusage_totals(&self, harness: &str) -> Value {
        let mut command = self.command("ccusage");
        Running::start(command.args([harness, "daily", "--offline", "--json"]), b"").finish().json()["totals"]
            .take()
    }

    pub fn ccusage_dollars(&self, harness: &str) -> f64 {
        let totals = self.ccusage_totals(harness);
        totals["totalCost"].as_f64().or(totals["costUSD"].as_f64()).unwrap()
    }

    /// The token totals by ccusage, under pix's names for them.
    pub fn ccusage(&self, harness: &str) -> Value {
        let totals = self.ccusage_totals(harness);
        json!({
            "input": totals["inputTokens"],
            "output": totals["outputTokens"],
            "cache_read": totals["cacheReadTokens"],
            "cache_write": totals["cacheCreationTokens"],
        })
    }
}
