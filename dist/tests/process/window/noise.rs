//! Seeded random keys, clicks and sizes, since upstream was written for one roomy screen.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use scripted::Owner;
use serde_json::{Value, json};

use super::{api, open};

fn event(random: &mut TestRng) -> Value {
    let mut below = |limit: u32| random.next_u32() % limit;
    let keys: Vec<char> = "vv--xzrbnpNWDXyhjklHJKL129ac[[/?gwePTV${G日"
        .chars()
        .collect();
    match below(12) {
        0 => json!({"resize": [10 + below(60), 4 + below(16)]}),
        1..=3 => json!({"key": [{"char": "b"}, 2]}),
        4..=6 => json!({"key": [{"char": keys[below(keys.len() as u32) as usize]}, 0]}),
        7 => json!({"key": [{"named": below(16)}, 0]}),
        8 => json!({"paste": "wide 日本語 ❤️ text\n"}),
        _ => json!({"mouse": [below(13), below(70), below(20), 0]}),
    }
}

#[test]
fn no_input_at_any_size_breaks_a_window() {
    let owner = Owner::scripted();
    // So that nothing typed at random is run.
    owner.write(
        ".config/herdr/config.toml",
        "[terminal]\ndefault_shell = '/bin/cat'\n",
    );
    open(&owner, &[]).close();
    let socket = owner.home().join(".config/herdr/herdr.sock");
    for seed in 0..4 {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let mut window = UnixStream::connect(&socket).unwrap();
        let params = json!({"version": 1, "cols": 60, "rows": 15});
        writeln!(
            window,
            "{}",
            json!({"id": "", "method": "window.attach", "params": params})
        )
        .unwrap();
        let mut frames = BufReader::new(window.try_clone().unwrap())
            .lines()
            .map(Result::unwrap);
        assert!(frames.next().unwrap().contains("result"));
        let mut size = json!({"resize": [60, 15]});
        for step in 0..150 {
            let events = [(); 3].map(|()| event(&mut random));
            for event in events {
                writeln!(window, "{event}").unwrap();
                size = if event["resize"].is_null() {
                    size
                } else {
                    event
                };
            }
            // A resize always brings a frame, so the states in between get drawn.
            writeln!(window, "{size}").unwrap();
            assert!(
                frames.any(|frame| frame.contains("[2J")),
                "seed {seed}, step {step}"
            );
        }
    }
    api(&owner, &["workspace", "list"]);
}
