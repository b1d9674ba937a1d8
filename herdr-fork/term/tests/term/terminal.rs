use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, Instant};

use herdr_term::{InputFull, Process, Pump, Size, Terminal, process_cwd};
use rustix::process::{Resource, getrlimit};

use crate::visible;

fn shell(script: &str) -> Terminal {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", script])
        .current_dir("/usr")
        .env_remove("TERM");
    Terminal::spawn(command, Size { rows: 9, cols: 70 }).unwrap()
}

#[track_caller]
fn until(mut holds: impl FnMut() -> bool) {
    let limit = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < limit, "gave up waiting");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[track_caller]
fn shows(terminal: &mut Terminal, text: &str) -> String {
    until(|| {
        terminal.flush();
        while terminal.pump() == Pump::Output {}
        visible(terminal.screen()).contains(text)
    });
    visible(terminal.screen())
}

#[test]
fn a_program_gets_a_terminal_of_the_right_size_and_its_status_comes_back() {
    let mut terminal = shell("echo $TERM $(stty size </dev/tty); read _; stty size; exit 7");
    shows(&mut terminal, "xterm-256color 9 70");
    assert_eq!(process_cwd(terminal.pid()), Some("/usr".into()));
    terminal.resize(Size { rows: 12, cols: 50 });
    terminal.write(b"\r").unwrap();
    shows(&mut terminal, "12 50");
    until(|| terminal.pump() == Pump::Closed && terminal.try_wait().is_some());
    assert_eq!(terminal.try_wait().unwrap().code(), Some(7));
}

#[test]
fn a_missing_program_is_an_error() {
    let missing = Terminal::spawn(Command::new("/no/such"), Size { rows: 2, cols: 2 });
    assert_eq!(missing.err().unwrap().kind(), std::io::ErrorKind::NotFound);
}

#[test]
fn a_plain_command_gets_its_folder_variables_limit_and_signals() {
    let (size, mut limit) = (Size { rows: 9, cols: 70 }, getrlimit(Resource::Nofile));
    limit.current = Some(77);
    // Rust ignores SIGPIPE, and a shell could not take that back.
    let script = "echo $PWD $ADDED ${HOME-gone} $(ulimit -n) $(stty size </dev/tty); kill -PIPE $$";
    for program in ["/bin/sh", "sh"] {
        let mut command = Command::new(program);
        command.args(["-c", script]).current_dir("/usr");
        command.env("ADDED", "a=b").env_remove("HOME");
        let mut terminal = Terminal::spawn_plain(command, size, limit).unwrap();
        shows(&mut terminal, "/usr a=b gone 77 9 70");
        until(|| terminal.try_wait().is_some());
        assert_eq!(terminal.try_wait().unwrap().signal(), Some(libc::SIGPIPE));
    }
    for (program, folder) in [("/no/such", "/"), ("/bin/sh", "/no/such")] {
        let mut command = Command::new(program);
        command.current_dir(folder);
        let failure = Terminal::spawn_plain(command, size, limit).err().unwrap();
        assert_eq!(failure.kind(), std::io::ErrorKind::NotFound);
    }
}

#[test]
fn a_query_is_answered_with_nobody_watching() {
    let mut terminal =
        shell(r"stty raw -echo; printf 'ab\033[6n'; head -c 6 | tr '\033' E; read _");
    shows(&mut terminal, "abE[1;3R");
}

#[test]
fn input_beyond_what_the_pty_holds_arrives_whole() {
    let mut terminal = shell("stty raw -echo; echo ready; head -c 200000 | wc -c; read _");
    shows(&mut terminal, "ready");
    terminal.write(&[b'x'; 200_000]).unwrap();
    shows(&mut terminal, "200000");
}

#[test]
fn input_that_is_never_read_is_refused_at_a_bound() {
    let mut terminal = shell("stty raw -echo; echo ready; sleep 600");
    shows(&mut terminal, "ready");
    let megabyte = vec![b'x'; 1 << 20];
    let results = [(); 5].map(|()| terminal.write(&megabyte));
    assert_eq!(results, [Ok(()), Ok(()), Ok(()), Ok(()), Err(InputFull)]);
}

#[test]
fn the_foreground_group_is_listed_leader_first() {
    let terminal = shell("sleep 601; true");
    until(|| {
        terminal
            .foreground()
            .last()
            .is_some_and(|p| p.argv == ["sleep", "601"])
    });
    let group = terminal.foreground();
    assert_eq!((group.len(), group[0].pid), (2, terminal.pid()));
    assert_eq!(group[1].name, "sleep");
}

#[test]
fn hanging_up_ends_jobs_orphans_and_children_in_other_sessions() {
    let mut terminal = shell(
        "trap '' HUP; set -m; sleep 600 & echo $!; (sleep 600 & echo $!)
        perl -MPOSIX -e '$| = 1; fork and wait, exit; setsid; print \"$$ ready\"; sleep 600'",
    );
    let printed = shows(&mut terminal, "ready");
    let pids: Vec<u32> = printed.split_whitespace().flat_map(str::parse).collect();
    // A zombie, which nothing in a container may reap, has no arguments.
    let running = |pid: &u32| Process::of(*pid).is_some_and(|p| !p.argv.is_empty());
    assert_eq!(pids.len(), 3, "{printed}");
    let mut ending = terminal.hang_up(&herdr_term::Census::take());
    assert!(!ending.is_over(), "they all ignore the hangup");
    until(|| pids.iter().all(running));
    ending.kill();
    until(|| ending.is_over() && !pids.iter().any(running));
    assert!(!Process::exists(terminal.pid()));
}

#[test]
fn typing_is_known_until_it_is_forgotten_and_undrawn_until_the_screen_changes() {
    let mut terminal = shell("cat");
    terminal.write(b"report").unwrap();
    assert!(!terminal.was_typed_in());
    terminal.type_in(b"key").unwrap();
    assert!(terminal.undrawn_typing().is_some());
    shows(&mut terminal, "key");
    assert!(terminal.was_typed_in() && terminal.undrawn_typing().is_none());
    terminal.forget_typing();
    assert!(!terminal.was_typed_in());
}
