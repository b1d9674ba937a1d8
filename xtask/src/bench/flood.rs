//! That a pane which floods does not delay another pane's echo.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use serde_json::{Value, json};

use super::Bench;

const ECHOES: usize = 200;
const FLOODS: [(&str, &str); 3] = [
    ("short lines", "yes"),
    ("random bytes", "cat /dev/urandom"),
    ("costly escapes", r#"yes "$(printf 'x\033[65535b\033[2J')""#),
];

pub fn run(bench: &mut Bench) {
    let owner = bench.owner().build();
    owner.up();
    let socket = owner.binding()["socketPath"].take();
    let call = |method: &str, params: Value| {
        let mut stream =
            UnixStream::connect(socket.as_str().unwrap_or_default()).expect("the fleet runs");
        let request = json!({ "id": "bench", "method": method, "params": params });
        stream
            .write_all(format!("{request}\n").as_bytes())
            .expect("the fleet reads");
        let line = BufReader::new(stream).lines().next().and_then(Result::ok);
        let mut reply: Value =
            serde_json::from_str(&line.unwrap_or_default()).expect("the fleet answers");
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    };
    let enter = |pane: &Value, line: &str| {
        call(
            "pane.send_text",
            json!({ "pane_id": pane, "text": format!("{line}\r") }),
        );
    };
    let shows = |pane: &Value, text: &str| {
        let wanted = json!({ "type": "substring", "value": text });
        call(
            "pane.wait_for_output",
            json!({ "pane_id": pane, "source": "visible", "match": wanted }),
        );
    };
    let open = || {
        let pane = call("workspace.create", json!({}))["root_pane"]["pane_id"].take();
        enter(&pane, "echo ready$((1))");
        shows(&pane, "ready1");
        pane
    };

    let quiet = open();
    for (round, (name, command)) in FLOODS.into_iter().enumerate() {
        let loud = open();
        enter(&loud, command);
        let program = command.split(' ').next().unwrap_or_default();
        scripted::until("the flood to start", || {
            let info = call("pane.process_info", json!({ "pane_id": loud }));
            info["process_info"]["foreground_processes"][0]["name"] == program
        });
        let mut times: Vec<_> = (0..ECHOES)
            .map(|number| {
                let begun = Instant::now();
                enter(&quiet, &format!("echo {round}-$(({number}))."));
                shows(&quiet, &format!("{round}-{number}."));
                begun.elapsed()
            })
            .collect();
        times.sort();
        bench.time(
            &format!("echo beside a flood of {name}, p99"),
            times[ECHOES * 99 / 100 - 1],
            20,
        );
        call("pane.close", json!({ "pane_id": loud }));
    }
}
