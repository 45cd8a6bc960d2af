//! Joins a module of the bridge with those that it imports. Each file costs Pi's loader a millisecond at every start.
//!
//! It reads only what the formatter writes: `import { … } from "…";` at the start of a line.
//! The modules then share one scope, so their top-level names must differ.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
struct Joined<'a> {
    visited: BTreeSet<&'a str>,
    /// The names that are taken from each package.
    packages: BTreeMap<&'a str, BTreeSet<&'a str>>,
    code: String,
}

/// Keeps the entry's first line first.
pub fn with_imports<'a>(entry: &'a str, source: fn(&str) -> &'a str) -> String {
    let mut joined = Joined::default();
    joined.add(entry, source);
    let mut whole = format!("{}\n\n", source(entry).lines().next().unwrap_or_default());
    for (package, names) in joined.packages {
        whole += &format!("import {{ {} }} from \"{package}\";\n", Vec::from_iter(names).join(", "));
    }
    whole + &joined.code
}

impl<'a> Joined<'a> {
    fn add(&mut self, module: &'a str, source: fn(&str) -> &'a str) {
        if !self.visited.insert(module) {
            return;
        }
        let mut pieces = source(module).split("\nimport ");
        let mut code = format!("\n{}\n", pieces.next().unwrap_or_default());
        for piece in pieces {
            let (statement, rest) = piece.split_once("\";").unwrap_or((piece, ""));
            code += rest;
            let Some((names, from)) = statement.strip_prefix('{').and_then(|s| s.split_once("} from \""))
            else {
                continue;
            };
            let values =
                names.split(',').map(str::trim).filter(|name| !name.is_empty() && !name.starts_with("type "));
            match from.strip_prefix("./") {
                Some(neighbour) => self.add(neighbour, source),
                None => self.packages.entry(from).or_default().extend(values),
            }
        }
        self.code += &code;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::pi::bridge::install;

    #[test]
    fn imports_come_once_and_before_their_use() {
        let source = |name: &str| match name {
            "a.ts" => {
                "// A\nimport { x, type T } from \"p\";\nimport { b } from \"./b.ts\";\nimport type { C } from \"./c.ts\";\na();\n"
            }
            "b.ts" => "// B\nimport {\n  x,\n  y,\n} from \"p\";\nimport { a } from \"./a.ts\";\nb();\n",
            _ => panic!("{name} has only types"),
        };
        let joined = with_imports("a.ts", source);
        let lines: Vec<_> = joined.lines().filter(|line| !line.is_empty()).collect();
        assert_eq!(lines, ["// A", "import { x, y } from \"p\";", "// B", "b();", "// A", "a();"]);
    }

    #[test]
    fn the_bridge_can_share_one_scope() {
        let joined = with_imports("index.ts", install::source);
        let mut names = BTreeSet::new();
        for line in joined.lines().filter(|line| !line.starts_with(' ')) {
            let mut words =
                line.split([' ', '(', '<', ':']).filter(|word| !["export", "async"].contains(word));
            if let Some("const" | "let" | "function" | "class" | "type" | "interface") = words.next() {
                assert!(names.insert(words.next().unwrap()), "another module has this name: {line}");
            }
        }
        assert!(names.contains("Bridge") && !names.contains("Sharing"));
        for module in install::SOURCE.files().filter_map(|file| file.contents_utf8()) {
            for statement in module.split("\nimport ").skip(1).filter_map(|piece| piece.split(';').next()) {
                let is_plain = statement.starts_with('{') && !statement.contains(" as ");
                assert!(is_plain || statement.starts_with("type "), "cannot join `import {statement}`");
            }
        }
    }
}
