//! One file watcher for all seats' transcripts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::lock;
use crate::mailbox::{Command, Mailbox};

type Sleepers = Mutex<HashMap<PathBuf, Vec<Mailbox>>>;

#[derive(Clone)]
pub struct Files {
    sleepers: Arc<Sleepers>,
    /// None if the system has no watcher to spare. Seats then poll while a turn runs.
    folders: Option<Arc<Mutex<Folders>>>,
}

struct Folders {
    watcher: RecommendedWatcher,
    users: HashMap<PathBuf, usize>,
}

/// Ends the watch when dropped.
pub struct Watched {
    files: Files,
    folder: PathBuf,
    file: PathBuf,
    mailbox: Mailbox,
}

impl Files {
    pub fn start() -> Self {
        let sleepers = Arc::<Sleepers>::default();
        let shared = sleepers.clone();
        let hear = move |event: notify::Result<notify::Event>| {
            let sleepers = lock(&shared);
            match event {
                Ok(event) if !event.need_rescan() => (event.paths.iter())
                    .filter_map(|path| sleepers.get(path))
                    .flatten()
                    .for_each(|it| it.tell(Command::FeedGrew)),
                _ => sleepers.values().flatten().for_each(Mailbox::wake),
            }
        };
        let changes = Config::default().with_event_kinds(EventKindMask::CORE);
        let folders = RecommendedWatcher::new(hear, changes)
            .inspect_err(|error| tracing::warn!("transcripts will be polled: {error}"))
            .map(|watcher| {
                Arc::new(Mutex::new(Folders {
                    watcher,
                    users: HashMap::new(),
                }))
            });
        Self {
            sleepers,
            folders: folders.ok(),
        }
    }

    /// Wakes `mailbox` when `file` is made or grows. None while its folder does not exist.
    pub fn watch(&self, file: &Path, mailbox: &Mailbox) -> Option<Watched> {
        let folder = file.parent()?.canonicalize().ok()?;
        let file = folder.join(file.file_name()?);
        let mut folders = lock(self.folders.as_ref()?);
        if !folders.users.contains_key(&folder) {
            folders
                .watcher
                .watch(&folder, RecursiveMode::NonRecursive)
                .ok()?;
        }
        *folders.users.entry(folder.clone()).or_default() += 1;
        lock(&self.sleepers)
            .entry(file.clone())
            .or_default()
            .push(mailbox.clone());
        Some(Watched {
            files: self.clone(),
            folder,
            file,
            mailbox: mailbox.clone(),
        })
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let mut sleepers = lock(&self.files.sleepers);
        if let Some(all) = sleepers.get_mut(&self.file) {
            all.retain(|mailbox| !mailbox.is(&self.mailbox));
            if all.is_empty() {
                sleepers.remove(&self.file);
            }
        }
        drop(sleepers);
        let Some(mut folders) = self.files.folders.as_deref().map(lock) else {
            return;
        };
        let users = folders.users.remove(&self.folder).unwrap_or(1) - 1;
        if users == 0 {
            let _ = folders.watcher.unwatch(&self.folder);
        } else {
            folders.users.insert(self.folder.clone(), users);
        }
    }
}
