//! Seeded, so that every run tries the same cases.

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi::Processor;
use herdr_term::{Screen, Size, Style};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{ALL, STYLED, UNWRAPPED, screen};

fn size() -> impl Strategy<Value = Size> {
    (0..12u16, 0..24u16).prop_map(|(rows, cols)| Size { rows, cols })
}

/// Random bytes alone seldom make a sequence.
fn noise() -> impl Strategy<Value = Vec<u8>> {
    let text = "[a-z 日😀⚠🏽🇩कि्\u{200d}\u{fe0f}\u{301}\t\r\n\x08]{1,12}|\x1b\\[[?>=<]?([0-9]{0,3};?){0,2}[ $]?[@-~]|\x1b[ #(]?[0-~]\
        |\x1b\\[\\?(1|3|6|7|25|47|1000|1003|1006|1049|2004|2026)[hl]|\x1b\\[4[hl]|\x1b\\](0|4|7|10|52|7501);[ -~]{0,9}\x07?";
    let piece = prop_oneof![4 => text.prop_map(String::into_bytes), 1 => vec(any::<u8>(), 1..9)];
    vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

/// Text and the sequences that move it, where we mean to differ from alacritty in nothing.
fn drawing() -> impl Strategy<Value = String> {
    let piece = "[a-z日]{1,20}|\r\n|\n|\x1b[DEM78]|\x1b\\[[1-6]?[ABCDGKLSTXm]|\x1b\\[[1-6];[1-9]H\
        |\x1b\\[[1-3];[4-6]r|\x1b\\[\\?7[hl]|\x1b\\([0B]";
    vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

/// Without the blanks at their ends, where half of a wide character may have been left.
fn rows(screen: &Screen) -> Vec<(Vec<(String, Style)>, bool)> {
    let row = |row| {
        let line = screen.line(row).unwrap();
        let mut cells: Vec<_> = line
            .glyphs()
            .map(|it| (it.text.to_owned(), it.style))
            .collect();
        while cells.pop_if(|(text, _)| text == " ").is_some() {}
        (cells, line.wrapped)
    };
    (-(screen.history_len() as isize)..screen.size().rows as isize)
        .map(row)
        .collect()
}

/// Alacritty would lose the text before them.
fn forget_lone_halves(term: &mut Term<VoidListener>) {
    for line in 0..term.screen_lines() {
        let row = &mut term.grid_mut()[Line(line as i32)][..];
        for at in 1..row.len() {
            if !row[at - 1].flags.contains(Flags::WIDE_CHAR) {
                row[at].flags.remove(Flags::WIDE_CHAR_SPACER);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_output_or_resize_faults_or_overfills_a_row(steps in vec((noise(), size()), 1..5)) {
        let mut screen = screen(6, 12, "");
        for (bytes, size) in steps {
            screen.feed(&bytes);
            screen.resize(size);
            let (cursor, size) = (screen.cursor(), screen.size());
            prop_assert_eq!(screen.faults(), 0);
            prop_assert!(cursor.row < size.rows && cursor.col < size.cols);
            prop_assert!(!screen.read(ALL).contains(|c: char| c.is_control() && c != '\n'));
            for row in -(screen.history_len() as isize)..size.rows as isize {
                let width: u16 = screen.line(row).unwrap().glyphs().map(|g| g.width).sum();
                prop_assert!(width <= size.cols, "row {} is {} wide", row, width);
            }
        }
    }

    #[test]
    fn where_output_is_cut_makes_no_difference(bytes in noise(), step in 1..9usize, size in size()) {
        let bytes = String::from_utf8_lossy(&bytes);
        let outcome = |step| {
            let mut screen = Screen::new(size);
            bytes.as_bytes().chunks(step).for_each(|chunk| screen.feed(chunk));
            screen.end_frame();
            (screen.read(STYLED), screen.cursor(), screen.modes(), screen.title().to_owned())
        };
        prop_assert_eq!(outcome(step), outcome(usize::MAX));
    }

    #[test]
    fn a_screen_that_is_saved_anywhere_goes_on_as_the_original_does(
        before in noise(),
        drawn in drawing(),
        after in noise(),
        cut in any::<prop::sample::Index>(),
    ) {
        let text = String::from_utf8_lossy(&[before, drawn.into(), after].concat()).into_owned();
        // An insertion can leave half of a wide character, which a copy has as a blank.
        let text = match text.contains("\x1b[4h") {
            true => text.replace(|c: char| !c.is_ascii(), "é"),
            false => text,
        };
        let (first, rest) = text.as_bytes().split_at(cut.index(text.len() + 1));
        let (mut original, mut saved) = (screen(6, 12, ""), Vec::new());
        original.feed(first);
        original.save(&mut saved).unwrap();
        let (mut untouched, copy) = (screen(6, 12, ""), Screen::load(&mut &saved[..]).unwrap());
        untouched.feed(first);
        let [untouched, original, copy] = [untouched, original, copy].map(|mut screen| {
            screen.feed(rest);
            screen.end_frame();
            let shown = (rows(&screen), screen.cursor(), screen.modes(), screen.title().to_owned());
            screen.feed(b"\x18\x1b[?1049l\x1b8\tq");
            (shown, rows(&screen), screen.scrolled())
        });
        prop_assert_eq!(&original, &untouched);
        prop_assert_eq!(&copy, &untouched);
    }

    #[test]
    fn packing_makes_no_difference(steps in vec((noise(), drawing(), prop::option::of(size())), 1..5)) {
        let (mut plain, mut packed) = (screen(6, 12, ""), screen(6, 12, ""));
        for (noise, drawn, size) in steps {
            // Packing forgets the character that a repeat names, and blanks half of a wide one.
            let text = (String::from_utf8_lossy(&noise) + &*drawn).replace('b', "c").replace("\x1b[4h", "");
            for screen in [&mut plain, &mut packed] {
                size.into_iter().for_each(|size| screen.resize(size));
                screen.feed(text.as_bytes());
            }
            packed.pack();
            let shown = |it: &Screen| (rows(it), it.cursor(), it.modes(), it.faults());
            prop_assert_eq!(shown(&packed), shown(&plain));
        }
    }

    #[test]
    fn screen_and_history_match_plain_alacritty(output in drawing(), cols in 4..16u16) {
        let size = Size { rows: 6, cols };
        let mut plain = Term::new(Config::default(), &size, VoidListener);
        let mut parser = <Processor>::new();
        for c in output.chars() {
            parser.advance(&mut plain, c.to_string().as_bytes());
            forget_lone_halves(&mut plain);
        }
        let ours = screen(size.rows, cols, &output);
        let start = Point::new(plain.topmost_line(), Column(0));
        // Alacritty keeps a wide character that has lost its second half; we blank it.
        let ink = |text: String| text.replace([' ', '\n', '日'], "");
        let cells = std::iter::once(plain.grid()[start].c).chain(plain.grid().iter_from(start).map(|cell| cell.c));
        prop_assert_eq!(ink(ours.read(ALL)), ink(cells.collect()));
        prop_assert_eq!(ours.history_len(), plain.history_size());
        let cursor = plain.grid().cursor.point;
        prop_assert_eq!((ours.cursor().row, ours.cursor().col), (cursor.line.0 as u16, cursor.column.0 as u16));
    }

    #[test]
    fn lines_come_back_whole_after_any_resizes(
        lines in vec(vec(select(&["a", "bc", "日", "e\u{301}", " x", "😀", "⚠\u{fe0f}", "🇩🇪", "कि"][..]), 0..25), 1..30),
        sizes in vec(size(), 1..5),
    ) {
        let lines: Vec<_> = lines.iter().map(|words| words.concat() + ".").collect();
        let mut screen = screen(4, 11, &(lines.join("\r\n") + &"\r\n".repeat(4)));
        for size in sizes {
            screen.resize(size);
            prop_assert_eq!(screen.read(UNWRAPPED), lines.join("\n") + "\n");
        }
    }
}
