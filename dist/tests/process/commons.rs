//! Getting into the commons, and staying there: the command, its link, and the stream.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use scripted::{Browser, Owner, Run, eventually, process};

/// Makes a test of `$check` for each browser.
macro_rules! in_both_browsers {
    ($check:ident) => {
        mod $check {
            #[test]
            fn chromium() {
                super::$check(scripted::Engine::Chromium);
            }

            #[test]
            fn firefox() {
                super::$check(scripted::Engine::Firefox);
            }
        }
    };
}
pub(crate) use in_both_browsers;

pub fn figure(name: &str) -> String {
    format!(".figure[data-name={name}]")
}

/// A command as the agent in a seat would run it.
pub fn as_seat(owner: &Owner, name: &str, arguments: &[&str]) -> Run {
    let (seat, binding) = (owner.seat(name).unwrap(), owner.binding());
    owner
        .json_run(arguments)
        .env("HERDR_PANE_ID", seat["paneId"].as_str().unwrap())
        .env("HERDR_SOCKET_PATH", binding["socketPath"].as_str().unwrap())
}

#[track_caller]
pub fn assert_clean(page: &Browser) {
    assert_eq!(page.errors(), Vec::<String>::new());
}

/// Another test's service would take the usual port while this one is down.
pub fn with_a_port_of_its_own() -> Owner {
    let owner = Owner::scripted();
    owner.write(owner.state().join("port"), "0");
    owner
}

#[test]
fn the_command_opens_a_browser_or_prints_the_link() {
    let owner = Owner::scripted();
    let printed = owner.clankie(&["commons"]).success().stdout;
    let start = format!(
        "{}/#ticket=",
        owner.json(&["status"])["url"].as_str().unwrap()
    );
    assert!(
        printed.starts_with(&start) && printed.lines().count() == 1,
        "{printed}"
    );

    let browser = owner.write("browser", "#!/bin/sh\necho \"$1\" > ~/opened\n");
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    let with = |browser: &str, arguments: &[&str]| {
        let run = owner.run("clankie").args(arguments).env("BROWSER", browser);
        run.output().success().stdout
    };
    let (browser, opened) = (browser.to_str().unwrap(), owner.home().join("opened"));
    assert!(with(browser, &["commons", "--print"]).starts_with(&start));
    assert!(with("no-such-browser", &["commons"]).starts_with(&start));
    assert!(!opened.exists());
    assert_eq!(with(browser, &["commons"]), "");
    let file = eventually("the link's file", || {
        fs::read_to_string(&opened).ok().filter(|it| !it.is_empty())
    });
    assert_eq!(
        fs::metadata(file.trim()).unwrap().permissions().mode() & 0o077,
        0
    );
    let page = owner.browser(scripted::Engine::Chromium);
    page.open(&format!("file://{}", file.trim()));
    page.wait_for("[data-link=live]");

    owner.hire("ada");
    let refused = as_seat(&owner, "ada", &["commons"]).output().exits(1);
    assert_eq!(refused.json()["reason"], "owner_only");
}

#[test]
fn a_link_works_once_and_many_tabs_share_one_stream() {
    let owner = Owner::scripted();
    let page = owner.commons();
    page.wait_for_text("#empty", "Nobody is here yet");
    let link = owner.commons_link();
    page.open_tab(&link);
    page.wait_for("[data-link=live]");
    assert_eq!(page.run("return location.hash + document.cookie"), "");

    let other = owner.browser(scripted::Engine::Chromium);
    other.open(&link);
    other.wait_for_text("#locked", "clankie commons");
    other.open(&owner.commons_link());
    other.wait_for("[data-link=live]");
    drop(other);

    // A seventh stream would wait for ever for a connection.
    for _ in 2..7 {
        page.open_tab(link.split('#').next().unwrap());
        page.wait_for("[data-link=live]");
    }
    owner.hire("ada");
    page.wait_for(&figure("ada"));
    page.close_other_tabs();
    owner.hire("bo");
    page.wait_for(&figure("bo"));
}

in_both_browsers!(a_bookmark_works_after_a_restart_and_gives_another_program_nothing);
fn a_bookmark_works_after_a_restart_and_gives_another_program_nothing(engine: scripted::Engine) {
    let owner = with_a_port_of_its_own();
    let page = owner.commons_in(engine);
    page.open_tab("about:blank");
    page.close_other_tabs();
    let url = owner.json(&["restart"])["url"].as_str().unwrap().to_owned();
    // This is all that the page of a program which took the port could find.
    page.open(&format!("{url}/commons/icon.svg"));
    let found = page.run(
        "return new Promise(done => { indexedDB.open('clankie.1.key').onsuccess = ({target}) => {
            target.result.transaction('clankie.1.key').objectStore('clankie.1.key').getAll().onsuccess = ({target}) =>
                done([localStorage.length, sessionStorage.length, document.cookie, target.result.map(it => it.extractable)]) } })",
    );
    assert_eq!(found, serde_json::json!([0, 0, "", [false]]));
    page.open(&format!("{url}/#/tasks"));
    page.wait_for("[data-link=live][data-view=tasks]");

    // Such a page may stay open until the service is back, and use the key there.
    page.open_tab(&format!("{url}/commons/icon.svg"));
    let visit = "async () => {
        const { ticket } = await (await fetch('/v1/commons/tickets', { method: 'POST' })).json();
        const signature = await (await (await import('/commons/signing.js')).signer())(ticket);
        return `/v1/commons/visit?${new URLSearchParams({ ticket, signature, view: '' })}` }";
    let fetched = page.run(&format!(
        "return ({visit})().then(fetch).then(it => [it.status, it.redirected])"
    ));
    assert_eq!(fetched, serde_json::json!([404, false]));
    page.run(&format!(
        "return ({visit})().then(it => {{ window.held = open(it) }})"
    ));
    page.until("window.held.closed");

    // Its program cannot ask in a browser's place, unless it runs as the owner.
    let link_for = |path: &str, user: u32| {
        let mut curl = std::process::Command::new("curl");
        curl.env_clear();
        curl.args(["-sw", "%{redirect_url}", "-H", "Sec-Fetch-Dest: document"]);
        let shown = curl
            .arg(format!("{url}{path}"))
            .current_dir("/")
            .uid(user)
            .output();
        String::from_utf8(shown.unwrap().stdout).unwrap()
    };
    let signed = || {
        page.run(&format!("return ({visit})()"))
            .as_str()
            .unwrap()
            .to_owned()
    };
    let (me, none) = (rustix::process::getuid(), format!("{url}/#ticket=&view="));
    assert!(link_for(&signed(), me.as_raw()).len() > none.len());
    assert_eq!(
        link_for(&signed().replace("signature=", "signature=0"), me.as_raw()),
        none
    );
    if me.is_root() {
        assert_eq!(link_for(&signed(), 65_534), none);
    }
}

#[test]
fn the_page_outlives_the_service_and_misses_nothing() {
    let owner = with_a_port_of_its_own();
    owner.hire("ada");
    owner.send("ada", "@@gate:go @@say:meanwhile");
    let page = owner.commons();
    page.click(".row[data-name=ada]");
    page.wait_for(".entry[data-state=delivered]");
    page.fill(".composer textarea", "half a thought");

    process::signal(owner.service_pid().unwrap(), process::Signal::KILL);
    page.wait_for_text("#notice", "Reconnecting");
    page.press("Send");
    page.wait_for_text(".refusal", "service_unreachable");
    owner.open("go");
    owner.hire("bo");

    page.wait_for(&figure("bo"));
    page.wait_for_text(".entry.agent", "meanwhile");
    page.wait_for(".entry[data-state=answered]");
    assert_eq!(page.count("#notice:empty, #thread .refusal:empty"), 2);
    page.reload();
    page.until("document.querySelector('.composer textarea')?.value === 'half a thought'");
    page.press("Send");
    owner.wait_for_prompt("half a thought");
    assert_eq!(owner.prompts().len(), 2);
    assert_clean(&page);
}

#[test]
fn a_program_that_takes_the_port_gets_no_token() {
    use std::io::{BufRead, BufReader, Write};

    let owner = with_a_port_of_its_own();
    owner.hire("ada");
    let page = owner.commons();
    page.wait_for(&figure("ada"));
    let token = page.run("return sessionStorage.getItem('clankie.1.token')");
    let url = owner.json(&["status"])["url"].take();
    owner.json(&["down"]);
    let port =
        std::net::TcpListener::bind(url.as_str().unwrap().trim_start_matches("http://")).unwrap();
    let (heard, requests) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut client in port.incoming().flatten() {
            let heard = heard.clone();
            // A browser opens some connections ahead of any request.
            std::thread::spawn(move || {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                _ = heard.send(lines.take_while(|it| !it.is_empty()).collect::<String>());
                _ = client.write_all(
                    b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\nconnection: close\r\n\r\n{}",
                );
            });
        }
    });
    page.wait_for_text("#locked", "clankie commons");
    let requests: String = requests.try_iter().collect();
    assert!(
        requests.contains("/proof") && !requests.contains(token.as_str().unwrap()),
        "{requests}"
    );
    assert!(
        page.run("return sessionStorage.getItem('clankie.1.token')")
            .is_null()
    );
}
