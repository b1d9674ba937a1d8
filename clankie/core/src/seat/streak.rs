use jiff::{SignedDuration, Timestamp};

/// How long something has held, over consecutive looks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Streak(Option<Timestamp>);

impl Streak {
    pub fn note(&mut self, now: Timestamp, holds: bool) {
        self.0 = holds.then(|| self.0.unwrap_or(now));
    }

    pub fn reset(&mut self) {
        self.0 = None;
    }

    pub fn holds(&self) -> bool {
        self.0.is_some()
    }

    pub fn lasted(&self, now: Timestamp, time: SignedDuration) -> bool {
        self.0
            .is_some_and(|since| now.duration_since(since) >= time)
    }
}
