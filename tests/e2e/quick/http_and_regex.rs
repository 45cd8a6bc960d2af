//! `pix.http` and the webhook on a loopback server, and `pix.regex`.

use serde_json::json;

use crate::world::*;

#[test]
fn requests_carry_their_method_headers_and_bytes() {
    let (world, server) = (World::new(), WebServer::start());
    let request =
        |call: &str| world.json(&["eval", &format!("pix.http.{}", call.replace("URL", &server.url))]);
    let response = request("post('URL/hook', { json = { a = 1 }, headers = { Title = 'T' } })");
    assert_eq!(
        [&response["ok"], &response["body"], &response["headers"]["x-seen"]],
        [&json!(true), &json!("{\"a\":1}"), &json!("a, b")]
    );
    let seen = server.wait_for_request().to_lowercase();
    ["post /hook", "content-type: application/json", "title: t"]
        .iter()
        .for_each(|part| assert_has(&seen, part));
    assert_eq!(request(r"request('URL/', { method = 'put', body = '\xff\0' }).body == '\xff\0'"), true);
    assert_eq!(request("get('URL/status/404').status"), 404);
    assert_eq!(request("get('URL/moved').status"), 200);

    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let code = format!("pix.http.get('http://{}/secret', {{ timeout = 0.1 }})", silent.local_addr().unwrap());
    assert!(!world.pix(&["eval", &code]).fails(124, "127.0.0.1 did not answer").stderr.contains("secret"));
    world.pix(&["eval", "pix.http.get('file:///none')"]).fails(2, "no web address");
}

#[test]
fn a_session_that_needs_you_calls_the_webhook() {
    let (world, server) = (World::new(), WebServer::start());
    world.config(&format!("[plugins.notify]\nwebhook = '{}/topic'", server.url));
    let host = world.scripted_host(1);
    host.stdout.wait_for("short_id");
    host.feed(state_frame("Push? ü").to_string());
    let request = server.wait_for_request();
    assert!(request.starts_with("POST /topic") && request.ends_with("Pi scripted: needs you"), "{request}");
}

#[test]
fn regular_expressions_match_and_replace() {
    let world = World::new();
    for (call, expected) in [
        (r"{ pix.regex.match('k=7', [[(\w)=(x)?(\d)]]) }", json!(["k", "", "7"])),
        (r"pix.regex.match('ÄRGER', [[(?i)är\p{L}+]])", json!("ÄRGER")),
        ("pix.regex.match('a', 'b') == nil", json!(true)),
        (r"pix.regex.all('a1 \xff b2', [[\w\d]])", json!(["a1", "b2"])),
        (r"pix.regex.all('a1 b2', [[(\w)(\d)]])", json!([["a", "1"], ["b", "2"]])),
        (r"{ pix.regex.replace('a1 b2', [[(\w)(\d)]], '${2}$$') }", json!(["1$ 2$", 2])),
        (r"pix.regex.replace('a b', [[\w]], function(w) return w == 'a' and '$1' end)", json!("$1 b")),
        ("pix.regex.match('1+1', pix.regex.escape('1+1'))", json!("1+1")),
    ] {
        assert_eq!(world.json(&["eval", call]), expected, "{call}");
    }
    world.pix(&["eval", "pix.regex.match('a', '(')"]).fails(1, "unclosed group");
}
