//! The loopback port: who is let in, and whether its description is whole.

use std::collections::BTreeSet;
use std::fs;

use scripted::{Owner, Response, install};
use serde_json::json;

struct Port<'a> {
    owner: &'a Owner,
    url: String,
    /// The header with the token file's token.
    bearer: String,
}

impl Port<'_> {
    fn of(owner: &Owner) -> Port<'_> {
        let url = owner.json(&["up"])["url"].as_str().unwrap().to_owned();
        let token = fs::read_to_string(owner.state().join("token")).unwrap();
        let bearer = format!("Authorization: Bearer {token}");
        Port { owner, url, bearer }
    }

    fn call(&self, method: &str, route: &str, headers: &[&str], body: &str) -> Response {
        let url = format!("{}{route}", self.url);
        self.owner.http(method, &url, headers, body)
    }

    fn trade(&self, link: &str, headers: &[&str]) -> Response {
        let ticket = json!({"ticket": link.split_once("/#ticket=").unwrap().1});
        self.call("POST", "/v1/commons/session", headers, &ticket.to_string())
    }

    /// Each method and path of openapi.json.
    fn described(&self) -> BTreeSet<(String, String)> {
        let document = self.call("GET", "/v1/openapi.json", &[&self.bearer], "");
        let document = document.json();
        let mut routes = BTreeSet::new();
        for (path, methods) in document["paths"].as_object().unwrap() {
            let methods = methods.as_object().unwrap().keys();
            routes.extend(methods.map(|method| (method.to_uppercase(), path.clone())));
        }
        routes
    }
}

#[track_caller]
fn assert_refused(response: &Response, status: u16, reason: &str) {
    let failure = response.json();
    assert_eq!(
        (response.status, &failure["reason"]),
        (status, &json!(reason))
    );
    assert_eq!(failure["outcome"], "failed");
    assert_ne!(failure["fix"].as_str().unwrap(), "");
}

fn filled(path: &str) -> String {
    let path = path.replace("{file}", "main.js");
    path.replace(['{', '}'], "")
}

#[test]
fn only_the_page_and_health_need_no_token() {
    let owner = Owner::scripted();
    let port = Port::of(&owner);
    let mut open = Vec::new();
    for (method, path) in port.described() {
        match port.call(&method, &filled(&path), &[], "") {
            refusal if refusal.status == 401 => assert_refused(&refusal, 401, "unauthorized"),
            _ => open.push(format!("{method} {path}")),
        }
    }
    let expected = [
        "GET /",
        "GET /commons/{file}",
        "GET /health",
        "GET /v1/commons/proof",
        "GET /v1/commons/visit",
        "POST /v1/commons/session",
        "POST /v1/commons/tickets",
    ];
    assert_eq!(open, expected);

    let token = port.bearer.rsplit(' ').next().unwrap();
    for wrong in [
        "Authorization: Bearer ",
        &port.bearer[..port.bearer.len() - 1],
        &format!("Authorization: Basic {token}"),
        &format!("Cookie: token={token}"),
    ] {
        assert_refused(
            &port.call("GET", "/v1/fleet", &[wrong], ""),
            401,
            "unauthorized",
        );
    }
    for outside in [
        "/commons/../v1/fleet",
        "/commons/..%2Fv1%2Ffleet",
        "/commons/tsconfig.json",
    ] {
        assert_refused(&port.call("GET", outside, &[], ""), 404, "unknown_route");
    }
    assert_eq!(
        port.call("GET", "/v1/fleet", &[&port.bearer], "").status,
        200
    );
    let garbled = port.call("POST", "/v1/fleet/seats", &[&port.bearer], "{");
    assert_refused(&garbled, 400, "invalid_request");
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let owner = Owner::scripted();
    let port = Port::of(&owner);
    let number = port.url.rsplit(':').next().unwrap();
    for foreign in [
        format!("Host: clankie.invalid:{number}"),
        "Host: 127.0.0.1".to_owned(),
        format!("Origin: http://clankie.invalid:{number}"),
        format!("Origin: {}0", port.url),
        "Origin: http://localhost".to_owned(),
        "Origin: null".to_owned(),
    ] {
        for (method, route) in [
            ("GET", "/"),
            ("GET", "/health"),
            ("POST", "/v1/down"),
            ("OPTIONS", "/v1/fleet"),
        ] {
            let response = port.call(method, route, &[&port.bearer, &foreign], "");
            assert_refused(&response, 403, "foreign_origin");
            assert_eq!(response.header("access-control-allow-origin"), None);
        }
    }
    for own in [
        format!("Host: localhost:{number}"),
        format!("Origin: {}", port.url),
    ] {
        assert_eq!(
            port.call("GET", "/v1/fleet", &[&port.bearer, &own], "")
                .status,
            200
        );
    }

    let page = port.call("GET", "/", &[], "");
    let policy = page.header("content-security-policy").unwrap();
    for rule in [
        "default-src 'none'",
        "script-src 'self';",
        "frame-ancestors 'none'",
    ] {
        assert!(policy.contains(rule), "{policy}");
    }
    assert!(!policy.contains("unsafe"), "{policy}");
    assert_eq!(page.header("x-content-type-options"), Some("nosniff"));
}

#[test]
fn a_ticket_buys_one_token_which_outlives_a_restart() {
    let owner = Owner::scripted();
    let port = Port::of(&owner);
    let link = owner.commons_link();
    let as_token = format!("Authorization: Bearer {}", link.split_once('=').unwrap().1);
    assert_refused(
        &port.call("GET", "/v1/fleet", &[&as_token], ""),
        401,
        "unauthorized",
    );
    assert_refused(&port.trade(&link, &["Origin: null"]), 403, "foreign_origin");

    let session = port.trade(&link, &[]);
    assert_eq!(session.header("set-cookie"), None);
    assert_eq!(session.header("cache-control"), Some("no-store"));
    let bearer = format!(
        "Authorization: Bearer {}",
        session.json()["token"].as_str().unwrap()
    );
    assert_ne!(bearer, port.bearer);
    assert_refused(&port.trade(&link, &[]), 401, "unauthorized");

    assert_eq!(owner.json(&["restart"])["url"], port.url);
    assert_eq!(port.call("GET", "/v1/fleet", &[&bearer], "").status, 200);

    // Another program takes the port, where an open page would hand it the token.
    owner.json(&["down"]);
    let _taken = std::net::TcpListener::bind(port.url.trim_start_matches("http://"));
    let moved = Port::of(&owner);
    assert_ne!(moved.url, port.url);
    assert_refused(
        &moved.call("GET", "/v1/fleet", &[&bearer], ""),
        401,
        "unauthorized",
    );
}

#[test]
fn openapi_and_the_manual_list_every_route() {
    let owner = Owner::scripted();
    let port = Port::of(&owner);
    let described = port.described();

    let paths: BTreeSet<_> = described.iter().map(|(_, path)| path.clone()).collect();
    let manual = fs::read_to_string(install::workspace().join("docs/http.md")).unwrap();
    for path in &paths {
        for method in ["GET", "POST", "PUT", "DELETE"] {
            let route = format!("{method} {path}");
            let is_described = described.contains(&(method.to_owned(), path.clone()));
            assert_eq!(
                manual.contains(&format!("`{route}`")),
                is_described,
                "{route} in docs/http.md"
            );
            // Two of these never end, and the other ends the service. Other tests use them.
            if is_described
                && ["/v1/fleet/events", "/v1/fleet/changes", "/v1/down"].contains(&path.as_str())
            {
                continue;
            }
            let response = port.call(method, &filled(path), &[&port.bearer], "");
            let is_served = !response.body.contains(r#""reason":"unknown_route""#);
            assert_eq!(is_served, is_described, "{route}");
        }
    }
}

#[test]
fn a_worker_is_refused_exactly_the_owners_operations() {
    let owner = Owner::scripted();
    owner.write(owner.settings(), "[workers]\nmay = ['tasks']");
    let port = Port::of(&owner);
    owner.hire("ada");
    let pane = format!(
        "X-Clankie-Pane: {}",
        owner.seat("ada").unwrap()["paneId"].as_str().unwrap()
    );
    let socket = format!(
        "X-Clankie-Socket: {}",
        owner.binding()["socketPath"].as_str().unwrap()
    );
    let protocol = format!(
        "X-Clankie-Protocol: {}",
        owner.json(&["status"])["protocol"]
    );
    let workers = [
        vec![&*port.bearer, &pane, &socket],
        vec![
            &*port.bearer,
            "X-Clankie-Origin: laptop",
            "X-Clankie-From: lead",
            &protocol,
        ],
    ];
    let document = port
        .call("GET", "/v1/openapi.json", &[&port.bearer], "")
        .json();
    let mut refused = BTreeSet::new();
    for (method, path) in port.described() {
        let operation = &document["paths"][&path][method.to_lowercase()];
        let name = operation["operationId"].as_str().unwrap();
        // The streams never end, and the other would end the service.
        if ["StreamFleet", "StreamChanges", "StopService"].contains(&name) {
            continue;
        }
        let is_owners = operation["x-access"] == "owner" || operation["x-access"] == "leader";
        for headers in &workers {
            for path in [
                filled(&path),
                path.replace("{seat}", "bo@box").replace(['{', '}'], ""),
            ] {
                let response = port.call(&method, &path, headers, "");
                assert_eq!(
                    response.status == 403,
                    is_owners,
                    "{method} {path}: {}",
                    response.body
                );
            }
        }
        refused.extend(is_owners.then_some(name));
    }
    let guarded = "AddHost AnswerDialog FetchMail Forget MakePageUrl Merge PressKeys Prune RemoveHost RunCommand SettleMail";
    assert!(
        refused.is_superset(&guarded.split(' ').collect()),
        "{refused:?}"
    );
}
