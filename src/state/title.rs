//! What to call a session or a message that has no name: the first line of what the person asked for.

const CHARACTERS: usize = 200;

/// None for a blank prompt.
pub fn of(prompt: &str) -> Option<String> {
    let text = Some(request_in(prompt)).filter(|request| !request.is_empty()).unwrap_or(prompt);
    let line = text.trim_start().lines().next()?;
    Some(line.chars().take(CHARACTERS).collect::<String>().trim_end().to_owned())
}

/// Programs put their context before a request, as blocks such as `<skill name="x">…</skill>` that end a line.
pub fn request_in(prompt: &str) -> &str {
    std::iter::successors(Some(prompt.trim_start()), |text| after_block(text)).last().unwrap_or(prompt)
}

fn after_block(text: &str) -> Option<&str> {
    let (tag, _) = text.strip_prefix('<')?.split_once([' ', '>', '\n'])?;
    // People write tags too, but plain ones such as `<task>`.
    (tag.contains(['_', '-']) || ["skill", "file"].contains(&tag)).then_some(())?;
    let (_, after) = text.split_once(&format!("</{tag}>"))?;
    (after.is_empty() || after.starts_with(['\n', '\r'])).then(|| after.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_before_a_request_is_no_title() {
        for (prompt, title) in [
            ("<skill name=\"a\">\nsteps\n</skill>\n\n<file name=\"b\">\nx\n</file>\nfix it\nnow", "fix it"),
            ("<b>Fix</b> this", "<b>Fix</b> this"),
            ("<task>Fix it</task>\nThanks!", "<task>Fix it</task>"),
            ("<only_context>a</only_context>", "<only_context>a</only_context>"),
            ("<T> is not closed\nhere", "<T> is not closed"),
        ] {
            assert_eq!(of(prompt).unwrap(), title);
        }
        assert_eq!(of(" \n"), None);
    }
}
