//! That a long past costs nothing: a thread of many entries, and a large transcript.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::json;

use super::delivery::transcript;
use super::{Bench, median, ms, timed_send};

const LONG: &str = "00000000-0000-4000-8000-000000000001";
const LARGE: &str = "00000000-0000-4000-8000-000000000002";

pub fn run(bench: &mut Bench) {
    let owner = bench.owner().build();
    owner.up();

    // The entries come in as turns that the owner typed into the pane, two for each turn.
    let entries = bench.arguments.entries;
    owner.json(&["hire", "long", "--", "--session-id", LONG]);
    timed_send(&owner, "long", 0);
    let turns = entries.div_ceil(2);
    append_turns(&transcript(&owner, LONG), LONG, turns, "");
    let behind = timed_send(&owner, "long", 1);
    bench.row(&format!("reading {turns} typed turns"), &ms(behind), "", "");
    let thread = owner.json(&["thread", "long"]);
    let newest = thread["entries"]
        .as_array()
        .and_then(|entries| entries.last()?["id"].as_u64());
    assert!(
        newest >= Some(entries as u64),
        "the thread lacks the turns that were typed"
    );
    let page = median(bench.runs(), |_| {
        let page = owner.clankie(&["thread", "long"]).success();
        assert!(page.stdout.contains("answer-1"));
        page.took
    });
    bench.time(
        &format!("thread, latest page of {entries} entries"),
        page,
        20,
    );

    let size = bench.arguments.transcript_mb;
    append_turns(
        &transcript(&owner, LARGE),
        LARGE,
        size * 10,
        &"x".repeat(100_000),
    );
    owner.json(&["hire", "large", "--", "--resume", LARGE]);
    owner.hire("empty");
    let times: Vec<_> = (0..bench.runs())
        .map(|number| ["empty", "large"].map(|name| timed_send(&owner, name, number)))
        .collect();
    let [empty, large] = [0, 1].map(|seat| median(times.len(), |run| times[run][seat]));
    let name = format!("send --wait, transcript of {size} MB");
    bench.overhead(&name, large, ("an empty one", empty), 5);
    let [empty, large] = times[0];
    bench.row(
        "  its first message",
        &ms(large),
        &format!("an empty one took {}", ms(empty)),
        "",
    );
}

/// Adds whole turns in Claude's format, each with `padding` in an attachment.
fn append_turns(file: &Path, session: &str, turns: usize, padding: &str) {
    fs::create_dir_all(file.parent().expect("a transcript is in a folder")).unwrap();
    let mut file = BufWriter::new(
        File::options()
            .create(true)
            .append(true)
            .open(file)
            .unwrap(),
    );
    let mut parent = None;
    for turn in 0..turns {
        let records = [
            json!({"type": "user", "promptId": format!("prompt-{turn}"), "origin": {"kind": "human"},
                "message": {"role": "user", "content": format!("Question {turn}")}}),
            json!({"type": "attachment", "attachment": {"type": "file", "content": padding}}),
            json!({"type": "assistant", "message": {"id": format!("msg_{turn}"), "role": "assistant",
                "content": [{"type": "text", "text": format!("Reply {turn}")}],
                "stop_reason": "end_turn"}}),
            json!({"type": "system", "subtype": "turn_duration"}),
        ];
        for (index, mut record) in records.into_iter().enumerate() {
            let id = format!("record-{turn}-{index}");
            record["parentUuid"] = parent.replace(id.clone()).into();
            record["uuid"] = id.into();
            record["sessionId"] = session.into();
            record["isSidechain"] = false.into();
            file.write_all(format!("{record}\n").as_bytes()).unwrap();
        }
    }
    file.flush().unwrap();
}
