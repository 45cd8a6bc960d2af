//! The ids under which clouds and gateways offer a model. Only what wraps a name is taken off, never a part of it.

/// What Bedrock puts before a name, after a region such as `us.`.
const BEDROCK_MAKERS: [&str; 2] = ["anthropic.", "openai."];

/// From the id as it is down to the model's plain name. An earlier one may have a price of its own, as a region has.
pub fn of(id: &str) -> Vec<&str> {
    let steps: [fn(&str) -> Option<&str>; 6] = [
        without_context_size,
        without_gateway,
        without_bedrock_prefix,
        without_bedrock_version,
        without_vertex_version,
        without_date,
    ];
    let mut spellings = vec![id];
    for step in steps {
        spellings.extend(step(spellings[spellings.len() - 1]));
    }
    spellings
}

/// The same for all ids of one model. Some gateways write `claude-sonnet-4.5` for `claude-sonnet-4-5`.
pub fn plain_name(id: &str) -> String {
    of(id).pop().unwrap_or(id).to_lowercase().replace('.', "-")
}

fn without_context_size(id: &str) -> Option<&str> {
    id.strip_suffix("[1m]")
}

/// Also the start of an ARN, and of a Vertex path.
fn without_gateway(id: &str) -> Option<&str> {
    Some(id.rsplit_once('/')?.1)
}

fn without_bedrock_prefix(id: &str) -> Option<&str> {
    let (region, name) = BEDROCK_MAKERS.iter().find_map(|maker| id.split_once(maker))?;
    (region.is_empty() || region.ends_with('.')).then_some(name)
}

/// `-v1` and `-v2:0`. Other makers' models have versions in their names, such as `deepseek-v4`.
fn without_bedrock_version(id: &str) -> Option<&str> {
    let (name, version) = id.rsplit_once("-v").filter(|_| id.starts_with("claude-"))?;
    version.split(':').all(is_number).then_some(name)
}

fn without_vertex_version(id: &str) -> Option<&str> {
    let (name, _) = id.rsplit_once('@').filter(|(_, version)| is_date(version) || *version == "default")?;
    without_bedrock_version(name).or(Some(name))
}

/// `-20260131` and `-2026-01-31`, and the `-latest` that Anthropic has in place of a date.
fn without_date(id: &str) -> Option<&str> {
    if let Some(name) = id.strip_suffix("-latest").filter(|_| id.starts_with("claude-")) {
        return Some(name);
    }
    let cut = |length: usize| id.split_at_checked(id.len().checked_sub(length)?);
    let mut endings = ["-20260131".len(), "-2026-01-31".len()].into_iter().filter_map(cut);
    endings.find(|(_, end)| end.starts_with("-20") && is_date(&end.replace('-', ""))).map(|(name, _)| name)
}

fn is_date(text: &str) -> bool {
    text.len() == 8 && is_number(text)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
