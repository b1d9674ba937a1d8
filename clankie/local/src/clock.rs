//! The time of day.

use jiff::Timestamp;

/// The present, to the millisecond.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    now.round(
        jiff::TimestampRound::new()
            .smallest(jiff::Unit::Millisecond)
            .mode(jiff::RoundMode::Trunc),
    )
    .unwrap_or(now)
}

/// The time since `then`, in its largest unit: `9s`, `2m`, `3h`.
pub fn age(then: Timestamp) -> String {
    match Timestamp::now().duration_since(then).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86400),
    }
}

/// How long something has held, by the clock.
#[derive(Default)]
pub struct Streak(clankie_core::seat::Streak);

impl Streak {
    pub fn note(&mut self, holds: bool) {
        self.0.note(now(), holds);
    }

    pub fn reset(&mut self) {
        self.0.reset();
    }

    pub fn lasted(&self, time: std::time::Duration) -> bool {
        self.0
            .lasted(now(), time.try_into().unwrap_or(jiff::SignedDuration::MAX))
    }
}
