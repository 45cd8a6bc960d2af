//! `get_summary`: what a session has done since its last prompt, in a model's words.

use serde_json::{Value, json};

use super::Host;
use super::side_calls::{self, Failed, Question};
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::plugin::last_good;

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
const TASK: &str = "what was asked, what got done or decided, which files were \
    involved, what went wrong, and what is left. Quote paths, identifiers and error messages exactly.";

pub async fn summarize(host: &Host) -> Result<Value> {
    if !host.link.ask::<bool>("has_prompt", ()).await? {
        return Err(Error::failed("No messages to summarize"));
    }
    let (paths, file) = (&host.directory.paths, host.directory.paths.config_file());
    let configured = Config::load(paths)
        .or_else(|error| last_good::recall_config(paths, &file).ok_or(error))?
        .summary
        .model;
    let own = host.presence.borrow().published().session.model.clone();
    let replayed = match &configured {
        Some(model) if model != "session" && configured != own => {
            Err(Error::failed("summary.model names another model").into())
        }
        _ => replay(host).await,
    };
    let mut answer = match replayed {
        Ok(answer) => answer,
        Err(failed) => failed.made_up_by(rebuild(host, configured, own).await?),
    };
    answer["summary"] = answer["text"].clone();
    // The session-control extension gives it without the provider.
    let whole = answer["model"].take();
    let (provider, model) = whole.as_str().and_then(|model| model.split_once('/')).unzip();
    (answer["provider"], answer["model"]) = (provider.into(), model.into());
    Ok(answer)
}

async fn replay(host: &Host) -> Result<Value, Failed> {
    let prompt = format!(
        "{SYSTEM_PROMPT} No tool can be run. Summarize your work since the user's last prompt: {TASK}"
    );
    let answer = side_calls::replay(host, &Question { prompt, ..Question::default() }).await?;
    match answer["text"].as_str().is_some_and(|text| !text.trim().is_empty()) {
        true => Ok(answer),
        false => Err(Failed { error: Error::failed("the replay gave no text"), spent: answer }),
    }
}

async fn rebuild(host: &Host, configured: Option<String>, own: Option<String>) -> Result<Value> {
    let (prompt, is_named) = (format!("Summarize the exchange above: {TASK}"), configured.is_some());
    let mut failure = None;
    for model in models(host, configured, own).await? {
        let request =
            json!({ "model": model, "isNamed": is_named, "system": SYSTEM_PROMPT, "prompt": prompt });
        match side_calls::call_model(host, "summarize", request).await.map_err(|failed| failed.error) {
            Ok(answer) => return Ok(answer),
            Err(error) => failure = Some(format!("{model}: {error}")),
        }
    }
    Err(Error { hint: failure, ..Error::failed("Summarization failed") })
}

/// The models to try, in order.
async fn models(host: &Host, configured: Option<String>, own: Option<String>) -> Result<Vec<String>> {
    let wanted = candidates(configured.as_deref(), own.as_deref());
    if wanted.is_empty() {
        return Err(Error::failed("No model available for summarization"));
    }
    let available: Vec<String> = host.link.ask("models", ()).await?;
    let mut usable: Vec<_> =
        wanted.iter().map(|model| model.to_string()).filter(|model| available.contains(model)).collect();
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
            // The conversation goes to no other company than the one that has it.
            let is_sibling =
                |model: &&'a str| Some(*model) != own && provider(model) == own.and_then(provider);
            CHEAP_MODELS.iter().copied().filter(is_sibling).chain(own).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sessions_provider_is_asked_unless_another_is_named() {
        assert_eq!(candidates(None, Some("openai/big")), ["openai/gpt-6-luna", "openai/big"]);
        assert_eq!(candidates(None, Some("local/small")), ["local/small"]);
        assert_eq!(candidates(None, None), [""; 0]);
        assert_eq!(candidates(Some("session"), Some("openai/big")), ["openai/big"]);
        assert_eq!(candidates(Some("a/b"), Some("openai/big")), ["a/b"]);
    }
}
