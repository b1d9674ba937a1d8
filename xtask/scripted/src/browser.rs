//! A page in a real browser: headless Chromium, driven over WebDriver.

use serde_json::{Value, json};

use crate::model::list;
use crate::run::{PATIENCE, within};
use crate::{Owner, Running, eventually, install};

/// WebDriver's codes for keys that have no character.
pub mod key {
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const RIGHT: &str = "\u{e014}";
    pub const TAB: &str = "\u{e004}";
}

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

#[derive(Clone, Copy, PartialEq)]
pub enum Pointer {
    Mouse,
    Finger,
}

/// Elements are named by CSS selectors, and each action waits for its element to show.
pub struct Browser<'a> {
    owner: &'a Owner,
    session: String,
    _driver: Running,
}

impl Owner {
    /// Opens the commons, as `clankie commons` links to it, in a window of 1280 by 900.
    #[track_caller]
    pub fn commons(&self) -> Browser<'_> {
        let browser = Browser::start(self);
        browser.open(&self.commons_link());
        browser.wait_for("body[data-link=live]");
        browser
    }

    #[track_caller]
    pub fn commons_link(&self) -> String {
        let link = self.json(&["commons"]);
        link["url"].as_str().expect("a link").to_owned()
    }
}

impl<'a> Browser<'a> {
    #[track_caller]
    fn start(owner: &'a Owner) -> Browser<'a> {
        let driver = install::find("chromedriver").expect(
            "this test needs Chromium and chromedriver on PATH: \
             `apt-get install chromium chromium-driver`, or `brew install google-chrome chromedriver`",
        );
        let driver = owner.run(driver).args(&["--port=0"]).start();
        let port: u16 = eventually("chromedriver to listen", || {
            let said = driver.stdout();
            let (_, rest) = said.split_once("successfully on port ")?;
            rest.split_once('.')?.0.parse().ok()
        });
        let mut arguments = vec![
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--force-prefers-reduced-motion",
            "--window-size=1280,900",
        ];
        // Chromium's sandbox refuses to start for root.
        arguments.extend(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        let mut options = json!({"args": arguments});
        // Without it, the driver looks for Chrome.
        if let Some(chromium) = install::find("chromium") {
            options["binary"] = json!(chromium);
        }
        let mut browser = Browser {
            owner,
            session: format!("http://127.0.0.1:{port}/session"),
            _driver: driver,
        };
        let wanted = json!({
            "goog:chromeOptions": options,
            "goog:loggingPrefs": {"browser": "SEVERE"},
            "timeouts": {"script": PATIENCE.as_millis() as u64},
        });
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", session["sessionId"].as_str().expect("a session"));
        browser
    }

    fn try_post(&self, command: &str, body: Value) -> Result<Value, String> {
        let url = format!("{}{command}", self.session);
        let response = self.owner.http("POST", &url, &[], &body.to_string());
        let value = response.json()["value"].take();
        match response.status {
            200 => Ok(value),
            _ => Err(format!("{command} failed: {}", value["message"])),
        }
    }

    #[track_caller]
    fn post(&self, command: &str, body: Value) -> Value {
        match self.try_post(command, body) {
            Ok(value) => value,
            Err(error) => panic!("{error}"),
        }
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    /// Opens a tab, which later commands go to.
    #[track_caller]
    pub fn open_tab(&self, url: &str) {
        self.post("/window", self.post("/window/new", json!({"type": "tab"})));
        self.open(url);
    }

    /// Closes every tab but the current one.
    #[track_caller]
    pub fn close_other_tabs(&self) {
        let url = |command| format!("{}{command}", self.session);
        let get = |command| self.owner.http("GET", &url(command), &[], "").json()["value"].take();
        let (current, all) = (get("/window"), get("/window/handles"));
        for other in list(&all).iter().filter(|it| **it != current) {
            self.post("/window", json!({"handle": other}));
            self.owner.http("DELETE", &url("/window"), &[], "");
        }
        self.post("/window", json!({"handle": current}));
    }

    #[track_caller]
    pub fn reload(&self) {
        self.post("/refresh", json!({}));
    }

    /// Gives the page the screen of a phone, 390 by 780, with touch.
    #[track_caller]
    pub fn become_phone(&self) {
        let screen = json!({"width": 390, "height": 780, "deviceScaleFactor": 1, "mobile": true});
        let command = json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": screen});
        self.post("/goog/cdp/execute", command);
    }

    /// Runs the body of a function in the page, and gives what it returns or resolves to.
    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.post("/execute/sync", json!({"script": script, "args": []}))
    }

    /// Waits until a JavaScript expression is truthy, and gives its value.
    #[track_caller]
    pub fn until(&self, expression: &str) -> Value {
        let ask = || Some(self.run(&format!("return ({expression}) || null")));
        match within(PATIENCE, || ask().filter(|value| !value.is_null())) {
            Some(value) => value,
            None => panic!(
                "gave up waiting for {expression}\nerrors: {:?}\nthe page: {}",
                self.errors(),
                self.run("return document.body.innerText")
            ),
        }
    }

    /// Waits until an element shows, and gives WebDriver's reference to it.
    #[track_caller]
    pub fn wait_for(&self, selector: &str) -> Value {
        self.wait_for_text(selector, "")
    }

    /// Waits until an element shows with this text in it.
    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, text: &str) -> Value {
        self.until(&format!(
            "[...document.querySelectorAll({})].find(it => it.checkVisibility() && it.textContent.includes({}))",
            json!(selector),
            json!(text)
        ))
    }

    /// How many elements match, at this moment.
    #[track_caller]
    pub fn count(&self, selector: &str) -> u64 {
        let script = format!(
            "return document.querySelectorAll({}).length",
            json!(selector)
        );
        self.run(&script).as_u64().expect("a count")
    }

    #[track_caller]
    fn on(&self, element: &Value, command: &str, body: Value) {
        let id = element[ELEMENT].as_str().expect("an element");
        self.post(&format!("/element/{id}/{command}"), body);
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.on(&self.wait_for(selector), "click", json!({}));
    }

    /// Clicks the button with this text, once it is enabled. An open dialog's comes first.
    #[track_caller]
    pub fn press(&self, label: &str) {
        let button = self.until(&format!(
            "[...(document.querySelector('dialog[open]') ?? document).querySelectorAll('button:enabled')]\
             .find(it => it.checkVisibility() && it.textContent === {})",
            json!(label)
        ));
        self.on(&button, "click", json!({}));
    }

    /// Types at the end of a field.
    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.on(&self.wait_for(selector), "value", json!({"text": text}));
    }

    /// Presses keys, wherever the focus is.
    #[track_caller]
    pub fn keys(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let strokes: Vec<Value> = keys.chars().flat_map(stroke).collect();
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes});
        self.post("/actions", json!({"actions": [keyboard]}));
    }

    #[track_caller]
    pub fn drag(&self, pointer: Pointer, from: &str, to: &str) {
        let go = |origin, x| json!({"type": "pointerMove", "origin": origin, "x": x, "y": 0});
        // A finger holds still first, or it would scroll.
        let (kind, hold) = match pointer {
            Pointer::Mouse => ("mouse", 0),
            Pointer::Finger => ("touch", 1500),
        };
        let steps = json!([
            go(self.wait_for(from), 0),
            {"type": "pointerDown", "button": 0},
            {"type": "pause", "duration": hold},
            go(json!("pointer"), 20),
            go(self.wait_for(to), 0),
            {"type": "pointerUp", "button": 0},
        ]);
        let parameters = json!({"pointerType": kind});
        let hand =
            json!({"type": "pointer", "id": kind, "parameters": parameters, "actions": steps});
        self.post("/actions", json!({"actions": [hand]}));
    }

    /// Exceptions and policy violations since the last call. A refused request is not one.
    #[track_caller]
    pub fn errors(&self) -> Vec<String> {
        let log = self.post("/se/log", json!({"type": "browser"}));
        let errors = list(&log).iter().filter(|it| it["source"] != "network");
        errors.map(|it| it["message"].to_string()).collect()
    }
}
