//! Does at build time what would slow Pi's start and every command: it compiles the built-in Lua, and lays the binary out.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use mlua::Lua;

const PRELUDE: &str = "src/lua/prelude.lua";
const STARTUP_CODE: &str = "link/startup_code.txt";

fn main() -> mlua::Result<()> {
    // The embedded folders are not Rust source, so Cargo must be told to watch them.
    for folder in ["help", "plugins", "scripts", "src/harness/pi/extension", PRELUDE, STARTUP_CODE] {
        println!("cargo::rerun-if-changed={folder}");
    }
    let compiled = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("plugins");
    let _ = fs::remove_dir_all(&compiled);
    let (lua, mut digest) = (Lua::new(), DefaultHasher::new());
    let prelude = lua.load(fs::read(PRELUDE)?).set_name("=pix").into_function()?;
    fs::write(compiled.with_file_name("prelude.luac"), prelude.dump(false))?;
    compile(&lua, Path::new(""), &compiled, &mut digest)?;
    // Tells a cache of declarations that another build of the same version wrote it.
    println!("cargo::rustc-env=PIX_PLUGINS_DIGEST={:x}", digest.finish());
    Ok(link_for_a_quick_start(&compiled.with_file_name("startup.ld"))?)
}

/// docs/performance.md has what each of these saves.
fn link_for_a_quick_start(script: &Path) -> io::Result<()> {
    let setting = |name| env::var(name).unwrap_or_default();
    if setting("CARGO_CFG_TARGET_OS") != "linux" {
        return Ok(());
    }
    if setting("CARGO_CFG_TARGET_ENV") == "gnu" && !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        // At a fixed address, the loader need not rewrite the pointers in the binary's tables.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // The unwinder is one library fewer to load. glibc stays shared, or it could not look up host names as the system does.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    // A linker that the user has chosen, such as mold, may not understand the script.
    let has_other_linker =
        ["fuse-ld", "ld-path"].iter().any(|flag| setting("CARGO_ENCODED_RUSTFLAGS").contains(flag));
    if setting("PROFILE") == "release" && !has_other_linker {
        let names = fs::read_to_string(STARTUP_CODE)?;
        let rule = |name| format!("*(.text.{name}* .text.unlikely.{name}*)\n");
        let rules: String = names.lines().filter(|line| !line.starts_with('#')).map(rule).collect();
        fs::write(script, format!("SECTIONS {{ .text.hot : {{\n{rules}}} }} INSERT BEFORE .text;\n"))?;
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}

fn compile(lua: &Lua, folder: &Path, compiled: &Path, digest: &mut DefaultHasher) -> mlua::Result<()> {
    fs::create_dir_all(compiled.join(folder))?;
    for entry in fs::read_dir(Path::new("plugins").join(folder))? {
        let entry = entry?;
        let name = folder.join(entry.file_name());
        if entry.path().is_dir() && name != Path::new("types") && name != Path::new("examples") {
            compile(lua, &name, compiled, digest)?;
        } else if name.extension().is_some_and(|ending| ending == "lua") {
            let source = fs::read(entry.path())?;
            digest.write(&source);
            // As `File::label` names it.
            let chunk = lua.load(source).set_name(format!("@builtin:{}", name.display()));
            fs::write(compiled.join(name), chunk.into_function()?.dump(false))?;
        }
    }
    Ok(())
}
