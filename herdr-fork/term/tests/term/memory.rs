//! What a screen keeps on the heap, by a count of this thread's allocations.

use herdr_term::{Screen, Size};

use crate::{screen, visible};

fn kept(screen: &mut Screen, change: impl FnOnce(&mut Screen)) -> i64 {
    allocation_counter::measure(|| change(screen)).bytes_current
}

#[test]
fn scrolling_and_growing_leave_no_spare_rows() {
    let mut screen = screen(40, 120, "");
    assert!(kept(&mut screen, |s| s.feed(&[b'\n'; 50])) < 10_000);
    assert!(
        kept(&mut screen, |s| s.resize(Size {
            rows: 41,
            cols: 120
        })) < 100_000
    );
    screen.feed(b"\x1b[?1049h");
    assert!(
        kept(&mut screen, |s| s.resize(Size {
            rows: 42,
            cols: 120
        })) < 100_000
    );
}

#[test]
fn the_alternate_grid_is_there_only_while_it_is_used() {
    let (mut quiet, grid) = (screen(1, 2, ""), 40 * 120 * 24);
    assert!(
        kept(&mut quiet, |s| s.resize(Size {
            rows: 40,
            cols: 120
        })) < grid * 3 / 2
    );
    assert!(kept(&mut quiet, |s| s.feed(b"\x1b[?1049h")) > grid / 2);
    assert!(kept(&mut quiet, |s| s.feed(b"\x1b[?1049l")) < -grid / 2);
}

#[test]
fn a_packed_screen_costs_little_more_than_its_text() {
    for output in ["hello", "under\x1b[?1049hhello"] {
        let mut quiet = None;
        let bytes = allocation_counter::measure(|| quiet.insert(screen(40, 120, output)).pack());
        assert!(bytes.bytes_current < 8_000, "{bytes:?}");
        assert_eq!(visible(&quiet.unwrap()).trim(), "hello");
    }
}

#[test]
fn history_costs_little_more_than_its_text() {
    let line = format!("\x1b[32m00000001\x1b[m {}\r\n", "compiling ".repeat(10));
    let output = line.repeat(12_000);
    let bytes = kept(&mut screen(40, 120, ""), |s| s.feed(output.as_bytes()));
    assert!((1_000_000..1_500_000).contains(&bytes), "{bytes}");
}

#[test]
fn an_osc_that_never_ends_is_bounded_and_dropped() {
    let mut screen = screen(2, 10, "\x1b]0;");
    let endless = |s: &mut Screen| (0..1000).for_each(|_| s.feed(&[b'x'; 8192]));
    assert!(kept(&mut screen, endless) < 2_200_000);
    screen.feed(b"\x07after");
    assert_eq!((screen.title(), &*visible(&screen)), ("", "after\n"));
}

#[test]
fn marks_and_saved_titles_are_bounded() {
    let output = format!(
        "\x1b]0;{}\x07e{}",
        "t".repeat(900),
        "\u{301}\x1b[22t".repeat(20_000)
    );
    assert!(kept(&mut screen(2, 10, ""), |s| s.feed(output.as_bytes())) < 30_000);
}
