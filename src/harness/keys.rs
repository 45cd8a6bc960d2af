//! The names of keys, as Pi's keybindings write them.

const MODIFIERS: [&str; 4] = ["ctrl", "alt", "super", "shift"];
const NAMED: &str =
    "escape enter tab space backspace delete insert home end pageup pagedown up down left right";
/// Pi quits by the first two. Most terminals send the others for Backspace, Tab, Enter and Escape.
const NEEDED_BY_PI: [&str; 8] =
    ["ctrl+c", "ctrl+d", "ctrl+h", "ctrl+i", "ctrl+j", "ctrl+m", "ctrl+[", "alt+["];

/// One spelling for each key. It refuses those that a person needs for typing.
pub fn normalise(typed: &str) -> Result<String, String> {
    let lower = typed.to_lowercase();
    let mut parts: Vec<_> = lower.split('+').map(str::trim).collect();
    let base = match parts.pop().unwrap_or_default() {
        "esc" => "escape",
        "return" => "enter",
        base => base,
    };
    let is_function_key = (1..=12).any(|number| base == format!("f{number}"));
    let is_character = matches!(base.as_bytes(), [byte] if byte.is_ascii_graphic());
    if !(is_function_key || is_character || NAMED.split(' ').any(|name| name == base))
        || parts.iter().any(|part| !MODIFIERS.contains(part))
    {
        return Err(format!("`{typed}` is no key. Write it like `ctrl+g`, `ctrl+shift+up`, `alt+1` or `f2`"));
    }
    let modifiers: Vec<_> = MODIFIERS.into_iter().filter(|modifier| parts.contains(modifier)).collect();
    let key = [&modifiers[..], &[base]].concat().join("+");
    let types_text = modifiers.is_empty() || (modifiers == ["shift"] && (is_character || base == "space"));
    if (types_text && !is_function_key) || NEEDED_BY_PI.contains(&key.as_str()) {
        return Err(format!("Pi's editor needs `{typed}`. Choose another key, with ctrl or alt"));
    }
    Ok(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_one_spelling() {
        let keys = ["Shift + Ctrl + G", "alt+Return", "F2", "shift+up"].map(|key| normalise(key).unwrap());
        assert_eq!(keys, ["ctrl+shift+g", "alt+enter", "f2", "shift+up"]);
    }

    #[test]
    fn what_is_no_key_or_is_needed_for_typing_is_refused() {
        for key in
            ["<C-g>", "ctrl-g", "ctrl+", "", "cmd+k", "f13", "g", "shift+g", "enter", "ctrl+c", "ctrl+m"]
        {
            assert!(normalise(key).is_err(), "{key}");
        }
    }
}
