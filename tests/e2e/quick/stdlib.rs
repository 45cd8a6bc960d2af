//! The standard library, from the shell.

use serde_json::json;

use crate::world::*;

#[test]
fn tasks_run_side_by_side_and_end_with_their_call() {
    let world = World::new();
    let meet = "local a, b
        return pix.json.encode(pix.all({
          function() a = true repeat pix.sleep(0.01) until b return 1 end,
          function() b = true repeat pix.sleep(0.01) until a return 2 end }))";
    assert_eq!(world.eval(meet), "[1,2]");
    assert_eq!(
        world.eval("pix.race({ function() pix.sleep(600) end, function() return 'won' end })"),
        "won\t2"
    );
    assert_eq!(world.eval("pix.task(function() pix.sleep(0.01) return 1, 2 end):wait()"), "1\t2");
    assert_eq!(
        world.eval("pix.task(function() pix.sleep(0.01) print('late') end) return 'first'"),
        "first\nlate"
    );
    assert_eq!(world.eval("local n, t = 0 t = pix.every(0.01, function() n = n + 1 print(n) if n == 2 then t:cancel() end end)"), "1\n2");
    world
        .pix(&[
            "eval",
            "pix.timeout(0.01, function() pix.task(function() pix.sleep(600) end) pix.sleep(600) end)",
        ])
        .fails(124, "timed out");
    let cancelled = "pcall(pix.timeout, 0.01, function() pix.every(0.01, function() end) pix.sleep(600) end) return 'ended'";
    assert_eq!(world.eval(cancelled), "ended");
    assert_eq!(
        world.eval("local t = pix.task(function() error('x') end) pix.sleep(0.01) return (pcall(t.wait, t))"),
        "false"
    );
    world
        .pix(&["eval", "local _ = pix.task(function() error('unseen') end)"])
        .fails(1, "a task failed: eval:1: unseen");
    let generator = "local s = '' for v in coroutine.wrap(function() for i = 1, 3 do pix.sleep(0.001) coroutine.yield(i) end end) do s = s .. v end return s";
    assert_eq!(world.eval(generator), "123");
}

#[test]
fn exec_takes_words_input_a_folder_and_an_environment() {
    let world = World::new();
    let code = r#"pix.exec({ 'sh', '-c', 'cat; pwd; echo "$1 $A ${LANG-unset}" >&2; exit 3', 'sh', '$(x) *' },
        { stdin = 'in ', cwd = '~', env = { A = 'a', LANG = false } })"#;
    let expected = json!({ "ok": false, "code": 3, "stdout": format!("in {}\n", world.home.display()), "stderr": "$(x) * a unset\n" });
    assert_eq!(world.json(&["eval", code]), expected);
    assert_eq!(world.eval("#pix.exec({ 'cat' }, { stdin = ('\\255'):rep(1e6) }).stdout"), "1000000");
    world.pix(&["eval", "pix.exec({ 'no-such-program' })"]).fails(1, "eval:1: cannot run no-such-program");
    world.pix(&["eval", "pix.exec({ 'yes' })"]).fails(1, "64 MiB");
    world.pix(&["eval", "pix.exec({ 'sleep', 600 }, { timeout = 0.05 })"]).fails(124, "sleep timed out");
    assert_eq!(world.eval("pix.become({ 'pwd' }, { cwd = '~' })"), world.home.display().to_string());
}

#[test]
fn fs_and_the_scratchpad() {
    let world = World::new();
    let code = r"pix.fs.write('a/b/c', '\xff1') pix.fs.append('a/b/c', '2') pix.fs.rename('a/b/c', 'a/d') pix.fs.mkdir('a/e/f')
        assert(pix.fs.read('a/d') == '\xff12' and pix.fs.stat('nothing') == nil and not pcall(pix.fs.remove, 'a'))
        return table.concat(pix.fs.list('a')), pix.fs.stat('a/d').size, pix.fs.remove('a', { recursive = true }), pix.fs.exists('a')";
    assert_eq!(world.eval(code), "bde\t3\ttrue\tfalse");
    world.pix(&["eval", "pix.fs.read('nothing')"]).fails(1, "project/nothing: No such file");
    let scratchpad = |id: &str| {
        Running::start(world.command("pix").args(["eval", "pix.scratchpad()"]).env("PI_SESSION_ID", id), b"")
            .finish()
            .ok()
    };
    assert!(scratchpad("a") == scratchpad("a") && scratchpad("a") != scratchpad("b"));
    assert!(std::path::Path::new(&scratchpad("a")).is_dir());
}

#[test]
fn the_store_is_per_plugin_durable_and_atomic_across_processes() {
    let world = World::new();
    let count = "for _ = 1, 25 do pix.store.update('n', function(n) return (n or 0) + 1 end) end";
    for counter in (0..8).map(|_| world.start(&["eval", count])).collect::<Vec<_>>() {
        counter.finish().ok();
    }
    world.eval("pix.store.set('a%', { list = pix.array(), none = pix.null }) pix.store.set('ab', false) pix.store.set('x', 1)");
    assert_eq!(world.json(&["eval", "pix.store.list('a%')"]), json!({ "a%": { "list": [], "none": null } }));
    assert_eq!(
        world.eval(
            "pix.store.delete('x') return pix.store.get('n'), pix.store.get('ab'), pix.store.get('x') == nil"
        ),
        "200\tfalse\ttrue"
    );
    world.plugin("other", "pix.command({ name = 'peek', run = function() return pix.store.list() end })");
    assert_eq!(world.json(&["eval", "pix.call('peek')"]), json!({}));
}

#[test]
fn a_wrong_argument_names_the_line_the_function_and_the_argument() {
    let world = World::new();
    for (call, said) in [
        ("pix.sleep('soon')", "pix.sleep: bad argument `seconds`: expected a duration"),
        ("pix.send('a')", "pix.send: bad argument `text`: expected a string, got nil"),
        ("pix.send('a', 'b', { wiat = true })", "pix.send: bad argument `opts.wiat`: unknown field"),
        ("pix.send('a', 'b', { mode = 'soon' })", "pix.send: bad argument `opts.mode`: unknown value `soon`"),
        ("pix.exec('ls -l')", "pix.exec: bad argument `argv`: expected a table, got string"),
        ("pix.all({ print, 2 })", "pix.all: bad argument `fns[2]`: expected a function, got integer"),
        ("pix.fs.read({})", "pix.fs.read: bad argument `path`: expected a string, got table"),
        ("pix.store.set('k', { 1, x = 2 })", "pix.store.set: bad argument `value`: a table with both"),
        ("pix.args({ { name = 'a', type = 'text' } })", "pix.args: bad argument `params[1].type`"),
        ("pix.on('agent_start', print)", "pix.on can only be called while a plugin loads"),
        ("io.write(true) and 1", "bad argument #1 to 'write'"),
        ("error({ code = 7 })", "{\"code\":7}"),
        ("require('absent').x", "module 'absent' not found; tried"),
    ] {
        world.write("project/s.lua", &format!("local function f()\n  return {call}\nend\nreturn f()"));
        world.pix(&["run", "s.lua"]).fails(1, &format!("s.lua:2: {said}"));
    }
}

#[test]
fn a_script_runs_by_its_first_line_with_declared_arguments() {
    let world = World::new();
    let script = world.home.join("project/tool");
    let source = "#!/usr/bin/env -S pix run
        local args = pix.args({ { name = 'files', positional = true, many = true }, { name = 'dry_run', type = 'boolean' } })
        pix.log.debug('hidden') pix.log.warn('about', args.files)
        return args";
    world.write_executable(&script, source);
    let run = |args: &[&str]| Running::start(world.command("env").arg(&script).args(args), b"").finish();
    let outcome = run(&["a", "--dry-run", "b", "--json"]);
    assert_eq!(outcome.json(), json!({ "files": ["a", "b"], "dry_run": true }));
    assert_eq!(outcome.stderr, "warning: about [\"a\",\"b\"]\n");
    run(&["--wet-run"]).fails(2, "--dry-run");
}

#[test]
fn questions_and_progress_use_the_terminal() {
    let world = World::new();
    let code = "pix.ui.progress('working', 1, 4) repeat pix.sleep(0.01) until pix.fs.exists('go')
        pix.fs.write('said', tostring(pix.ui.confirm('Sure?')) .. pix.ui.select('Which?', { 'aa', 'bb' }) .. pix.ui.input('Name'))";
    let shell = world.pane(&["pix", "eval", code]);
    shell.wait_for("25% working");
    world.write("project/go", "");
    assert!(!shell.wait_for("Sure?").contains("working"));
    shell.press("y");
    shell.wait_for("bb");
    shell.press("Down");
    shell.press("Enter");
    shell.wait_for("Name");
    shell.enter("zed");
    assert_eq!(shell.exit_code(), 0);
    assert_eq!(world.eval("pix.fs.read('said')"), "truebbzed");
    world.pix(&["eval", "pix.ui.confirm('Sure?')"]).fails(1, "without a terminal");
}

#[test]
fn a_function_of_pix_can_be_removed_before_its_first_use() {
    assert_eq!(World::new().eval("pix.fs.list = nil print(pix.fs.list, type(pix.fs.read))"), "nil\tfunction");
}
