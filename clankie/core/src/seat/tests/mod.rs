//! The machine's rules: case by case in `table`, and under any order of events in `orders`.

mod orders;
mod table;
mod world;

use super::*;
use crate::feed::{Cursor, Event, OpenTurn, Origin, Prompt};
use crate::model::LaneKind;

/// Every message says this, so that its words cannot tell it from another.
const TEXT: &str = "go on";

fn at(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap()
}

fn cursor(file: &str, offset: u64) -> Option<Cursor> {
    Some(Cursor {
        path: file.into(),
        offset,
    })
}

fn turn(id: &str) -> TurnId {
    TurnId(id.into())
}

fn prompt(id: &str, text: &str, origin: Origin, time: i64) -> Prompt {
    Prompt {
        id: id.into(),
        turn: turn(id),
        text: text.into(),
        origin,
        joined: false,
        wrapped: false,
        at: Some(at(time)),
    }
}

fn open(id: &str) -> OpenTurn {
    OpenTurn {
        id: turn(id),
        since: None,
        asked: true,
        so_far: None,
        said: None,
        question: None,
    }
}

fn idle() -> Look {
    Look {
        activity: Some(Activity::Idle),
        running: Running::No,
        turn: None,
        screen: Screen::Resting,
        returned: false,
        lane: LaneKind::Terminal,
        readiness: Readiness::Ready,
        due: None,
        steer: None,
    }
}
