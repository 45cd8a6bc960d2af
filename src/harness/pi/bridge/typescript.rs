//! Generates `../extension/frames.ts`, the bridge's types, from the Rust ones. `UPDATE_DOCS=1` rewrites it.

use std::any::TypeId;
use std::collections::{BTreeMap, HashSet};
use std::{env, fs};

use ts_rs::{Config, TS, TypeVisitor};

use crate::harness::wire::frames::{Declarations, Delivery, Frame, Hello, PROTOCOL, Silence, Welcome};
use crate::state::session_limits::Carried;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/harness/pi/extension/frames.ts");

/// Gathers a type and all that it refers to.
struct Declared {
    config: Config,
    seen: HashSet<TypeId>,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declared {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_some() && self.seen.insert(TypeId::of::<T>()) {
            let code = format!("\n{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            self.by_name.insert(T::ident(&self.config), code);
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn the_bridges_types_are_generated_from_the_frames() {
    let config = Config::new().with_large_int("number");
    let mut declared = Declared { config, seen: HashSet::new(), by_name: BTreeMap::new() };
    declared.visit::<Frame>();
    declared.visit::<Hello>();
    declared.visit::<Welcome>();
    declared.visit::<Carried>();
    declared.visit::<Delivery>();
    declared.visit::<Silence>();
    declared.visit::<Declarations>();
    let types: String = declared.by_name.into_values().collect();
    let lines: Vec<_> = types.lines().map(str::trim_end).collect();
    let code = format!(
        "// Generated from ../../wire/frames.rs. Do not edit.\n\nexport type Protocol = {PROTOCOL};\n{}\n",
        lines.join("\n")
    );
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(FILE, &code).unwrap();
    }
    assert!(fs::read_to_string(FILE).unwrap() == code, "run: UPDATE_DOCS=1 cargo test --lib typescript");
}
