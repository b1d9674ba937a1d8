//! A pane of the bundled fleet is the owner's own shell.

use std::path::PathBuf;

use scripted::{Owner, eventually};

const PROBE: &str = r#"#!/bin/sh
{
  printf '%s\n' "${XDG_CONFIG_HOME-unset}" "${XDG_STATE_HOME-unset}" "${XDG_RUNTIME_DIR-unset}"
  printf '%s\n' "$LOGIN_FILE" "${ENV-unset} ${ZDOTDIR-unset}"
  git config user.name
  herdr --version
  clankie --json status
} > "$HOME/probing" 2>&1
mv "$HOME/probing" "$HOME/probed"
"#;

pub fn find(shell: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&path)
        .map(|folder| folder.join(shell))
        .find(|it| it.exists());
    found.unwrap_or_else(|| panic!("this test needs {shell}: install it with your package manager"))
}

fn is_the_owners(shell: &str, login_file: &str, login: &str) {
    let config = r#"it's a "config" $dir"#;
    let long = "a state home far too long for a socket's path ".repeat(3);
    let owner = Owner::builder()
        .env("SHELL", find(shell))
        .env("XDG_CONFIG_HOME", format!("{{home}}/{config}"))
        .env("XDG_RUNTIME_DIR", "")
        .env("CLANKIE_STATE_HOME", format!("{{home}}/{long}"))
        .build();
    owner.write(format!("{config}/git/config"), "[user]\nname = The Owner\n");
    // The owner's login files put a herdr of their own first.
    owner.write(login_file.replace("CONFIG", config), login);
    let own = owner.write("own/herdr", "#!/bin/sh\necho the wrong herdr\n");
    std::fs::set_permissions(own, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    owner.write("probe", PROBE);
    owner.up();

    let created = owner.fleet(&["workspace", "create"]).json();
    let pane = created["result"]["root_pane"]["pane_id"].as_str().unwrap();
    owner
        .fleet(&["pane", "run", pane, "/bin/sh ~/probe"])
        .success();
    let probed = eventually("the probe", || {
        std::fs::read_to_string(owner.home().join("probed")).ok()
    });
    let expected = format!(
        "{}/{config}\nunset\n\nread\nunset unset\nThe Owner\n{}{}",
        owner.home().display(),
        owner.fleet(&["--version"]).stdout,
        owner.json_run(&["status"]).output().stdout,
    );
    assert_eq!(probed, expected);
    assert_eq!(
        owner
            .clankie(&["hire", "ada", "--brief", "hi @@say:yes", "--wait"])
            .success()
            .stdout,
        "yes\n"
    );
}

const POSIX_LOGIN: &str = "export LOGIN_FILE=read PATH=$HOME/own:/usr/bin:/bin\n";

#[test]
fn in_bash() {
    is_the_owners(
        "bash",
        ".bash_profile",
        &format!("shopt -q login_shell && ! shopt -qo posix && {POSIX_LOGIN}"),
    );
}

#[test]
fn in_zsh() {
    is_the_owners("zsh", ".zprofile", POSIX_LOGIN);
}

#[test]
fn in_fish() {
    let login =
        "status is-login; and set -gx LOGIN_FILE read\nset -gx PATH $HOME/own /usr/bin /bin\n";
    is_the_owners("fish", "CONFIG/fish/config.fish", login);
}

#[test]
fn in_sh() {
    is_the_owners("sh", ".profile", POSIX_LOGIN);
}
