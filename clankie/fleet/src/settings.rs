//! The owner's settings, which are read afresh at each use.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use clankie_core::failure::Failure;
use clankie_core::task::Guards;
use clankie_local::paths::Paths;
use clankie_local::settings::{self, Settings};

use crate::lock;

/// For what is asked all the time, a reading is good for so long.
const FRESH_FOR: Duration = Duration::from_secs(2);

pub struct SettingsFile {
    path: PathBuf,
    last_good: Mutex<(Settings, Instant)>,
}

impl SettingsFile {
    pub(crate) fn new(paths: &Paths, settings: Settings) -> Self {
        Self {
            path: paths.settings(),
            last_good: (settings, Instant::now()).into(),
        }
    }

    /// The settings as they are written now, or else the last good ones and the mistake.
    pub async fn load(&self) -> (Settings, Option<Failure>) {
        let path = self.path.clone();
        let loaded = crate::off_thread(move || settings::load(&path)).await;
        let (kept, read_at) = &mut *lock(&self.last_good);
        *read_at = Instant::now();
        let mistake = loaded.map(|it| *kept = it).err();
        (kept.clone(), mistake)
    }

    pub(crate) fn had_notify_command(&self) -> bool {
        !lock(&self.last_good).0.notify.command.is_empty()
    }

    /// The guards, as they were written a moment ago at most.
    pub(crate) async fn guards(&self) -> Guards {
        if lock(&self.last_good).1.elapsed() > FRESH_FOR {
            self.load().await;
        }
        lock(&self.last_good).0.tasks.guards()
    }
}
