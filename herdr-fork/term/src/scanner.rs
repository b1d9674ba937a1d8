//! A light pass in front of the emulator's parser, for what that parser lacks: a bound on OSC
//! strings, the sequences that it drops unseen, and whether output stopped inside a sequence.

use std::mem;

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
/// Room for a large copy to the clipboard.
const OSC_LIMIT: usize = 1 << 20;
/// Longer than any control sequence that has a meaning.
const CUT_LIMIT: usize = 256;

pub(crate) enum Piece<'a> {
    /// For the parser.
    Bytes(&'a [u8]),
    /// The body of a whole OSC string, which the parser is given too.
    Osc(&'a [u8]),
    /// XTVERSION: `CSI > q`.
    VersionQuery,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Ground,
    Escape,
    EscapeIntermediate,
    CsiStart,
    CsiGreater,
    Csi,
    Osc,
    /// DCS, SOS, PM or APC, whose content the parser does not keep.
    OtherString,
}

#[derive(Default)]
pub(crate) struct Scanner {
    state: State,
    osc: Vec<u8>,
    /// The start of the sequence or character in which output stopped.
    cut: Vec<u8>,
}

impl Scanner {
    pub fn inside_sequence(&self) -> bool {
        self.state != State::Ground
    }

    pub fn scan(&mut self, bytes: &[u8], mut emit: impl FnMut(Piece)) {
        let (mut passed, mut at) = (0, 0);
        if self.state == State::Ground {
            // Given the rest of a cut character together with more text, the parser can lose some.
            passed = bytes.iter().take_while(|byte| *byte & 0xc0 == 0x80).count();
            emit(Piece::Bytes(&bytes[..passed]));
        }
        while at < bytes.len() {
            if self.state == State::Ground {
                let Some(found) = memchr::memchr(ESC, &bytes[at..]) else {
                    break;
                };
                at += found;
            } else if self.state == State::Osc {
                let rest = &bytes[at..];
                let end = rest
                    .iter()
                    .position(|b| matches!(*b, BEL | CAN | SUB | ESC));
                let body = &rest[..end.unwrap_or(rest.len())];
                let room = OSC_LIMIT - self.osc.len();
                self.osc.extend(&body[..body.len().min(room)]);
                at += body.len();
                passed = at;
                if end.is_none() {
                    break;
                }
                // The parser has had the opening and gets the terminator, so it finds an
                // overlong string empty.
                let whole = mem::take(&mut self.osc);
                if whole.len() < OSC_LIMIT {
                    emit(Piece::Bytes(&whole));
                    emit(Piece::Osc(&whole));
                }
                self.state = State::Ground;
            }
            let (before, byte) = (self.state, bytes[at]);
            self.state = before.after(byte);
            at += 1;
            let version_query = before == State::CsiGreater && byte == b'q';
            if version_query || self.state == State::Osc {
                emit(Piece::Bytes(&bytes[passed..at]));
                passed = at;
            }
            if version_query {
                emit(Piece::VersionQuery);
            }
        }
        emit(Piece::Bytes(&bytes[passed..]));
        self.note_cut(bytes);
    }

    fn note_cut(&mut self, bytes: &[u8]) {
        if self.state == State::Ground {
            self.cut.extend(&bytes[bytes.len().saturating_sub(3)..]);
            let start = self.cut.iter().rposition(|byte| byte & 0xc0 != 0x80);
            let is_cut = |start: &usize| {
                str::from_utf8(&self.cut[*start..]).is_err_and(|it| it.error_len().is_none())
            };
            let start = start.filter(is_cut).unwrap_or(self.cut.len());
            self.cut.drain(..start);
            return;
        }
        let start = memchr::memrchr(ESC, bytes).inspect(|_| self.cut.clear());
        // A control in the middle of a sequence has already had its effect.
        let rest = bytes[start.unwrap_or(0)..]
            .iter()
            .filter(|byte| **byte >= b' ' || **byte == ESC);
        self.cut
            .extend(rest.take(CUT_LIMIT.saturating_sub(self.cut.len())));
    }

    /// What brings a new scanner and parser to the middle of the same sequence or character.
    pub fn unfinished(&self) -> Vec<u8> {
        match self.state {
            State::Osc => [b"\x1b]", &self.osc[..]].concat(),
            _ => self.cut.clone(),
        }
    }
}

impl State {
    fn after(self, byte: u8) -> Self {
        use State::*;
        match (self, byte) {
            (_, ESC) => Escape,
            (_, CAN | SUB) => Ground,
            (Escape, b'[') => CsiStart,
            (Escape, b']') => Osc,
            (Escape, b'P' | b'X' | b'^' | b'_') => OtherString,
            (Escape, 0x20..=0x2f) => EscapeIntermediate,
            (Escape | EscapeIntermediate, 0x30..=0x7e) => Ground,
            (CsiStart | CsiGreater | Csi, 0x40..=0x7e) => Ground,
            (CsiStart, b'>') | (CsiGreater, b'0') => CsiGreater,
            (CsiStart | CsiGreater, 0x20..=0x3f) => Csi,
            _ => self,
        }
    }
}
