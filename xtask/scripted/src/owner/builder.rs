//! Furnishes an owner's scratch home: its programs, its harnesses and its environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;

use super::{Owner, ROOTS, clean_up_on_signals};
use crate::{Model, Stage, home, install};

const PROGRAMS: [&str; 3] = ["clankie", "clankie-herdr", "herdr-fork"];

#[must_use]
#[derive(Default)]
pub struct Builder {
    real: bool,
    old_claude: bool,
    plugged: bool,
    binaries: Option<PathBuf>,
    agent: Option<PathBuf>,
    environment: Vec<(String, OsString)>,
}

impl Builder {
    /// Puts the pinned Claude Code and Codex on `PATH`, in place of the scripted agent.
    pub fn real(mut self) -> Builder {
        self.real = true;
        self
    }

    /// As `real`, with a Claude Code from before mods.
    pub fn old_claude(mut self) -> Builder {
        self.old_claude = true;
        self.real()
    }

    /// As `real`, with pi and OpenCode too.
    pub fn plugged(mut self) -> Builder {
        self.plugged = true;
        self.real()
    }

    /// As `real`, with a Claude Code that takes itself for a subscriber's, by a dummy token.
    pub fn subscribed(self) -> Builder {
        self.real()
            .env("ANTHROPIC_API_KEY", "")
            .env("CLAUDE_CODE_OAUTH_TOKEN", home::KEY)
    }

    /// Where the three programs are, if not in the running program's own profile.
    pub fn binaries(mut self, folder: impl Into<PathBuf>) -> Builder {
        self.binaries = Some(folder.into());
        self
    }

    /// A scripted agent that is already built.
    pub fn agent(mut self, program: impl Into<PathBuf>) -> Builder {
        self.agent = Some(program.into());
        self
    }

    /// Sets a variable for every command. `{home}` in the value stands for the scratch home.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Builder {
        self.environment
            .push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Gives every scripted agent these [faults](crate::agent), separated by commas.
    pub fn faults(self, faults: &str) -> Builder {
        self.env(crate::agent::FAULTS, faults)
    }

    #[track_caller]
    pub fn build(self) -> Owner {
        self.try_build().expect("cannot make a scratch home")
    }

    fn try_build(self) -> Result<Owner> {
        clean_up_on_signals();
        // macOS's own temporary folder is too long for the paths of sockets.
        let root = tempfile::Builder::new()
            .prefix("clankie-")
            .tempdir_in("/tmp")?;
        let root = root.keep().canonicalize()?;
        ROOTS.lock().unwrap().insert(root.clone());
        let stage = Stage::at(root.join("stage"));
        let model = Model::start(stage.clone());
        let mut owner = Owner {
            root,
            environment: BTreeMap::new(),
            stage,
            model,
        };
        let (home, bin, temporary) = (owner.home(), owner.bin(), owner.root.join("tmp"));
        fs::create_dir(owner.stage.path())?;
        fs::create_dir(&temporary)?;
        home::seed(&home, &owner.project(), &owner.model.url())?;

        let path = env::join_paths(home::search_path(&bin)?)?;
        let binaries = self.binaries.unwrap_or_else(install::profile_folder);
        for program in PROGRAMS {
            symlink(binaries.join(program), bin.join(program))?;
        }
        if self.real {
            let harnesses = install::harnesses()?;
            let claude = if self.old_claude {
                install::old_claude()?
            } else {
                harnesses.clone()
            };
            symlink(claude.join("claude"), bin.join("claude"))?;
            symlink(harnesses.join("codex"), bin.join("codex"))?;
        } else {
            symlink(
                self.agent.as_deref().unwrap_or_else(|| install::agent()),
                bin.join("claude"),
            )?;
        }

        if self.plugged {
            let harnesses = install::plugged_harnesses()?;
            for program in ["pi", "opencode"] {
                symlink(harnesses.join(program), bin.join(program))?;
            }
            fs::remove_file(bin.join("node"))?;
            symlink(install::recent_node()?, bin.join("node"))?;
            let switches = home::seed_plugged(&home, &owner.model.url())?;
            owner
                .environment
                .extend(switches.map(|it| (it.to_owned(), "1".into())));
        }

        let language = if cfg!(target_os = "macos") {
            "en_US.UTF-8"
        } else {
            "C.UTF-8"
        };
        let mut environment: Vec<(&str, OsString)> = vec![
            ("HOME", home.clone().into()),
            ("PATH", path),
            ("TMPDIR", temporary.into()),
            ("SHELL", "/bin/sh".into()),
            ("TERM", "xterm-256color".into()),
            ("LANG", language.into()),
            ("ANTHROPIC_BASE_URL", owner.model.url().into()),
            ("ANTHROPIC_API_KEY", home::KEY.into()),
            ("OPENAI_API_KEY", home::KEY.into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            ("DISABLE_AUTOUPDATER", "1".into()),
            (
                "CLANKIE_MANAGED_SETTINGS_DIR",
                owner.root.join("managed").into(),
            ),
            (Stage::VARIABLE, owner.stage.path().into()),
        ];
        if self.real {
            // Whatever a harness would send to an outside host comes to the model, which refuses it.
            environment.push(("HTTPS_PROXY", owner.model.url().into()));
            environment.push(("NO_PROXY", "127.0.0.1,localhost".into()));
        }
        environment
            .extend(env::var_os("HERDR_FORK_FEATURES").map(|it| ("HERDR_FORK_FEATURES", it)));
        owner.environment.extend(
            environment
                .into_iter()
                .map(|(name, it)| (name.to_owned(), it)),
        );
        for (name, value) in self.environment {
            let value = value
                .to_string_lossy()
                .replace("{home}", &home.to_string_lossy());
            owner.environment.insert(name, value.into());
        }

        if let Some(herdr) = env::var_os("CLANKIE_TEST_HERDR") {
            // Cargo runs each package's tests in its own folder.
            let binary = home::toml_string(&install::workspace().join(herdr));
            home::write(&owner.settings(), format!("[herdr]\nbinary = {binary}\n"))?;
        }
        Ok(owner)
    }
}
