//! `get_summary`: what a session has done since its last prompt, in a model's words.

use serde_json::{Value, json};

use super::Host;
use crate::bridge::frames::TextMessage;
use crate::config::Config;
use crate::error::{Error, Result};

const CHEAP_MODELS: &[&str] = &[
    "anthropic/claude-haiku-5-5",
    "anthropic/claude-haiku-4-5",
    "openai-codex/gpt-6-luna",
    "openai-codex/gpt-5.1-codex-mini",
    "openai/gpt-6-luna",
    "google/gemini-flash-lite-latest",
];

const SYSTEM_PROMPT: &str =
    "You report on a coding agent's work to someone who has not seen it. Be brief and exact.";
const TASK: &str = "Summarize the exchange above: what was asked, what got done or decided, which files were \
    involved, what went wrong, and what is left. Quote paths, identifiers and error messages exactly.";

pub async fn summarize(host: &Host) -> Result<Value> {
    let messages: Vec<TextMessage> = host.link.ask("since_last_prompt", ()).await?;
    if messages.is_empty() {
        return Err(Error::failed("No messages to summarize"));
    }
    let exchange: String = messages
        .iter()
        .map(|message| format!("<{0}>\n{1}\n</{0}>\n", message.role, message.content))
        .collect();
    let prompt = format!("{exchange}\n{TASK}");
    let mut failure = None;
    for model in models(host).await? {
        let request = json!({ "model": model, "system": SYSTEM_PROMPT, "prompt": prompt });
        match host.link.call::<String>("complete", request).await {
            Ok(summary) => {
                return Ok(json!({ "summary": summary, "model": model.split_once('/').map(|(_, id)| id) }));
            }
            Err(error) => failure = Some(format!("{model}: {error}")),
        }
    }
    Err(Error { hint: failure, ..Error::failed("Summarization failed") })
}

/// The models to try, in order.
async fn models(host: &Host) -> Result<Vec<String>> {
    let own = host.presence.borrow().standing().session.model.clone();
    let configured = Config::load(&host.directory.paths)?.summary.model;
    let wanted = candidates(configured.as_deref(), own.as_deref());
    if wanted.is_empty() {
        return Err(Error::failed("No model available for summarization"));
    }
    let mut usable: Vec<String> = host.link.ask("usable_models", &wanted).await?;
    if usable.is_empty() {
        return Err(Error::failed("No API key available for summarization model").hint(format!(
            "Pi cannot use {}. Set `model` under [summary] in config.toml.",
            wanted[wanted.len() - 1]
        )));
    }
    // One cheap model, and the session's should that fail.
    let mut is_first = true;
    usable.retain(|model| std::mem::take(&mut is_first) || Some(model) == own.as_ref());
    Ok(usable)
}

fn candidates<'a>(configured: Option<&'a str>, own: Option<&'a str>) -> Vec<&'a str> {
    match configured {
        Some("session") => own.into_iter().collect(),
        Some(model) => vec![model],
        None => {
            let provider = |model: &'a str| model.split('/').next();
            let mut models: Vec<_> =
                CHEAP_MODELS.iter().copied().filter(|model| Some(*model) != own).collect();
            // The session's provider has seen the conversation already.
            models.sort_by_key(|model| provider(model) != own.and_then(provider));
            models.extend(own);
            models
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sessions_provider_comes_first_and_its_model_last() {
        let models = candidates(None, Some("openai/big"));
        assert_eq!((models[0], models[models.len() - 1]), ("openai/gpt-6-luna", "openai/big"));
        assert_eq!(candidates(Some("session"), Some("openai/big")), ["openai/big"]);
        assert_eq!(candidates(Some("a/b"), Some("openai/big")), ["a/b"]);
    }
}
