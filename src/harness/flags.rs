//! Reads another program's command line, in which a flag's value is the next word or follows `=`.

/// Each flag with the words up to the next one.
pub fn grouped(args: &[String]) -> Vec<(&str, Vec<&str>)> {
    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    for word in args.iter().take_while(|word| *word != "--") {
        if word.starts_with("--") {
            let (flag, value) =
                word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value)));
            groups.push((flag, value.into_iter().collect()));
        } else if let Some((flag, rest)) = word.split_at_checked(2).filter(|_| word.starts_with('-')) {
            let value = Some(rest.trim_start_matches('=')).filter(|value| !value.is_empty());
            groups.push((flag, value.into_iter().collect()));
        } else if let Some((_, values)) = groups.last_mut() {
            values.push(word);
        }
    }
    groups
}

/// Takes a flag and its value out of `args`.
pub fn take(args: &mut Vec<String>, flag: &str) -> Option<String> {
    let at = args.iter().position(|word| word == flag).filter(|at| at + 1 < args.len())?;
    args.drain(at..at + 2).next_back()
}

/// The `inherited` flags that `args` lack, and then `args`.
pub fn joined(inherited: &[String], args: &[String]) -> Vec<String> {
    inherited.iter().filter(|flag| !args.contains(flag)).chain(args).cloned().collect()
}

#[cfg(test)]
pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(Into::into).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_value_is_found() {
        assert_eq!(
            grouped(&words("run --a=1 -b2 -c=3 --d 4 5 --e -- --f")),
            [
                ("--a", vec!["1"]),
                ("-b", vec!["2"]),
                ("-c", vec!["3"]),
                ("--d", vec!["4", "5"]),
                ("--e", vec![])
            ]
        );
    }
}
