//! Which session is the fleet, and that no other is touched.

use std::path::PathBuf;

use scripted::{Owner, Running, eventually, until};
use serde_json::Value;

/// A herdr session of the owner's own.
pub struct Own<'a> {
    owner: &'a Owner,
    name: &'static str,
    pub socket: PathBuf,
    _server: Running,
}

impl<'a> Own<'a> {
    pub fn start(owner: &'a Owner, name: &'static str) -> Self {
        Self::serve(owner, name, owner.run(Self::program()))
    }

    /// On the fork with all its features, whichever herdr this run is for.
    pub fn start_guarded(owner: &'a Owner, name: &'static str) -> Self {
        Self::serve(
            owner,
            name,
            owner.run("herdr-fork").env("HERDR_FORK_FEATURES", "all"),
        )
    }

    fn serve(owner: &'a Owner, name: &'static str, program: scripted::Run) -> Self {
        let server = program.args(&["--session", name, "server"]).start();
        let socket = owner
            .home()
            .join(format!(".config/herdr/sessions/{name}/herdr.sock"));
        until("the owner's server", || {
            std::os::unix::net::UnixStream::connect(&socket).is_ok()
        });
        Self {
            owner,
            name,
            socket,
            _server: server,
        }
    }

    fn program() -> PathBuf {
        let other = std::env::var_os("CLANKIE_TEST_HERDR");
        other.map_or("herdr-fork".into(), |it| {
            scripted::install::workspace().join(it)
        })
    }

    pub fn herdr(&self, arguments: &[&str]) -> Value {
        let output = self
            .owner
            .run(Self::program())
            .args(&["--session", self.name])
            .args(arguments)
            .output();
        serde_json::from_str(&output.success().stdout).unwrap_or_default()
    }

    /// Starts the agent in a new pane, as the owner would.
    fn start_by_hand(&self) -> String {
        let created = self.herdr(&["workspace", "create", "--cwd", &self.owner.folder("own")]);
        let pane = created["result"]["root_pane"]["pane_id"]
            .as_str()
            .unwrap()
            .to_owned();
        self.herdr(&[
            "pane",
            "run",
            &pane,
            self.owner.bin().join("claude").to_str().unwrap(),
        ]);
        until("herdr to see it", || {
            self.herdr(&["pane", "get", &pane])["result"]["pane"]["agent_status"] == "idle"
        });
        pane
    }
}

fn restart_inside(owner: &Owner, session: &Own) -> Value {
    owner
        .json_run(&["restart"])
        .env("HERDR_SOCKET_PATH", &session.socket)
        .output()
        .success();
    owner.binding()
}

#[test]
fn named_then_surrounding_then_bundled_and_nothing_is_written_back() {
    let owner = Owner::scripted();
    let (work, around) = (Own::start(&owner, "work"), Own::start(&owner, "around"));
    let written = std::fs::read_to_string(owner.settings()).unwrap_or_default() + "# mine\n";
    owner.write(owner.settings(), &written);

    let binding = restart_inside(&owner, &around);
    assert_eq!(
        (&binding["source"], &binding["session"]),
        (&"surrounding".into(), &"around".into())
    );
    let program = owner.bin().join(Own::program()).canonicalize().unwrap();
    assert_eq!(binding["binary"], program.to_str().unwrap());
    assert_eq!(std::fs::read_to_string(owner.settings()).unwrap(), written);

    let set = owner
        .clankie(&["herdr", "set", "--session", "work"])
        .success();
    assert!(set.stderr.contains("next `clankie restart`"), "{set}");
    assert!(
        std::fs::read_to_string(owner.settings())
            .unwrap()
            .contains("# mine")
    );
    assert_eq!(owner.binding()["session"], "around");
    assert_eq!(
        restart_inside(&owner, &around)["socketPath"],
        work.socket.to_str().unwrap()
    );

    owner.json(&["herdr", "set", "--session", "absent"]);
    let binding = restart_inside(&owner, &around);
    assert_eq!(binding["source"], "surrounding");
    assert!(
        binding["notices"][0].as_str().unwrap().contains("absent"),
        "{binding}"
    );
    assert!(!owner.home().join(".config/herdr/sessions/absent").exists());

    owner.json(&["herdr", "set", "--runtime", "bundled"]);
    assert_eq!(restart_inside(&owner, &around)["source"], "bundled");

    // A mistake is reported, and does not cost the running service.
    let service = owner.service_pid();
    owner.write(owner.settings(), "[herdr]\n\nsesion = 'work'\n");
    let failure = owner.json_run(&["restart"]).output().exits(1).json();
    assert!(
        failure["detail"]
            .as_str()
            .unwrap()
            .contains("settings.toml, line 3"),
        "{failure}"
    );
    assert_eq!(owner.service_pid(), service);
}

#[test]
fn the_roster_is_the_fleet_and_nothing_else() {
    let owner = Owner::scripted();
    let other = Own::start(&owner, "other");
    let stranger = other.start_by_hand();
    other.herdr(&["agent", "rename", &stranger, "stranger"]);
    let before = other.herdr(&["agent", "list"]);
    owner.up();
    assert_eq!(owner.hire("ada")["paneId"], stranger.as_str());

    // The stranger's pane has the same id as ada's, and its commands are not hers.
    let stance = owner
        .json_run(&["stance", "stuck"])
        .env("HERDR_PANE_ID", &stranger);
    stance
        .env("HERDR_SOCKET_PATH", &other.socket)
        .output()
        .exits(1);
    let viewer = owner
        .run("clankie-herdr")
        .args(&["agent", "list"])
        .env("HERDR_SOCKET_PATH", &other.socket);
    assert_eq!(
        viewer.output().success().json()["result"]["agents"][0]["name"],
        "ada"
    );

    let created = owner
        .fleet(&["workspace", "create", "--cwd", &owner.folder("hand")])
        .json();
    let pane = created["result"]["root_pane"]["pane_id"].as_str().unwrap();
    owner
        .fleet(&[
            "pane",
            "run",
            pane,
            owner.bin().join("claude").to_str().unwrap(),
        ])
        .success();
    let seat = owner.wait_for_status("claude-1", "idle");
    assert_eq!(seat["workingDirectory"], owner.folder("hand"));
    owner.fleet(&["agent", "rename", pane, "bo"]).success();
    owner.wait_for_status("bo", "idle");
    assert_eq!(owner.ask("bo", "by hand @@say:yes"), "yes");
    let names: Vec<_> = owner.json(&["roster"])["personas"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].clone())
        .collect();
    assert_eq!(names, ["ada", "bo"]);

    owner.json(&["close", "ada"]);
    owner.json(&["down"]);
    let stop = owner
        .run("clankie-herdr")
        .args(&["server", "stop"])
        .env("HERDR_SOCKET_PATH", &other.socket);
    stop.output().success();
    assert_eq!(other.herdr(&["agent", "list"]), before);
}

#[test]
fn seats_wait_in_their_session_and_a_dead_session_is_unbound() {
    let owner = Owner::scripted();
    let work = Own::start(&owner, "work");
    let bind = |arguments: &[&str]| {
        owner.json(&[&["herdr", "set"], arguments].concat());
        owner.json(&["restart"]);
    };
    bind(&["--session", "work"]);
    let seat = owner.hire("ada");
    let running = owner.send("ada", "one @@gate:go @@say:first");
    let queued = owner.send("ada", "two @@say:second");

    bind(&["--runtime", "bundled"]);
    assert_eq!(owner.seats(), [] as [Value; 0]);
    assert_eq!(
        owner.json_run(&["hire", "ada"]).output().exits(1).json()["reason"],
        "name_taken"
    );
    owner.json_run(&["close", "ada"]).output().exits(1);
    owner.open("go");

    bind(&["--socket", work.socket.to_str().unwrap()]);
    assert_eq!(owner.seat("ada").unwrap()["seatId"], seat["seatId"]);
    let results = owner.json(&["wait", &running, &queued])["results"].take();
    assert_eq!(
        [0, 1].map(|n| results[n]["message"]["reply"].clone()),
        ["first", "second"]
    );

    work.herdr(&["server", "stop"]);
    let binding = eventually("the bundled fleet", || {
        Some(owner.binding()).filter(|it| it["source"] == "bundled")
    });
    assert!(
        binding["notices"][0]
            .as_str()
            .unwrap()
            .contains("refused 3"),
        "{binding}"
    );
    owner.json(&["resume", "ada"]);
    assert_eq!(owner.ask("ada", "three @@say:third"), "third");
    assert_eq!(
        owner.json(&["herdr", "status"])["settings"]["socket"],
        work.socket.to_str().unwrap()
    );
}

#[test]
fn a_seat_whose_session_dies_while_it_is_away_can_be_resumed() {
    let owner = Owner::scripted();
    let work = Own::start(&owner, "work");
    restart_inside(&owner, &work);
    owner.hire("ada");
    owner.json(&["restart"]);
    owner.json_run(&["resume", "ada"]).output().exits(1);

    work.herdr(&["server", "stop"]);
    until("its socket to go", || !work.socket.exists());
    owner.json(&["resume", "ada"]);
    assert_eq!(owner.ask("ada", "here @@say:back"), "back");
}
