//! A harness starts with nothing typed, whatever the owner's login files do.

use scripted::Owner;

use crate::binding::Own;
use crate::crew_support::{command_line, run, wait_for_entry};
use crate::pane_shell::find;

fn owner_of(shell: &str) -> Owner {
    Owner::builder().env("SHELL", find(shell)).build()
}

#[track_caller]
fn shown(owner: &Owner, variables: &str) -> String {
    owner.ask(
        "ada",
        &format!("Show {}", run(&format!("echo \"{variables}\""))),
    )
}

#[test]
fn login_files_that_take_input_do_not_matter_and_their_variables_count() {
    let owner = owner_of("bash");
    let login = r#"[ -n "$TMUX" ] || exec tmux -L "$HOME/own" new-session -A -s main
read -p 'Update? ' answer; echo "[$answer]" >> ~/answers
sleep 2; while read -t 0.1 typed; do :; done
export MINE="it's mine"; unset NO_PROXY"#;
    owner.write(".bash_profile", login);
    owner
        .json_run(&["up"])
        .env("NO_PROXY", "the fleet's")
        .output()
        .success();
    owner.hire("ada");
    assert_eq!(
        shown(&owner, "$MINE ${NO_PROXY-unset} ${TMUX-unset}"),
        "it's mine unset unset"
    );
    assert_eq!(
        std::fs::read_to_string(owner.home().join("answers")).unwrap(),
        "[]\n"
    );

    owner.write(".bash_profile", "exec true");
    owner.hire("bo");
    wait_for_entry(&owner, "bo", "without the variables of your login files");
}

#[test]
fn in_the_owners_own_session_each_shell_gives_way_to_the_harness() {
    for (shell, file, line) in [
        ("bash", ".bash_profile", "read answer; export MINE=yes"),
        ("zsh", ".zshrc", "read answer; export MINE=yes"),
        ("fish", ".config/fish/config.fish", "set -gx MINE yes"),
        ("sh", ".profile", "read answer; export MINE=yes"),
    ] {
        let owner = owner_of(shell);
        owner.write(file, line);
        let _own = Own::start(&owner, "mine");
        owner.json(&["herdr", "set", "--session", "mine"]);
        owner.hire("ada");
        let variables = "$MINE [$ENV$ZDOTDIR$POSIXLY_CORRECT$PROMPT_COMMAND$XDG_DATA_DIRS]";
        assert_eq!(shown(&owner, variables), "yes []", "{shell}");
        let deaf = shown(&owner, "$(sh -c 'trap \"echo hears\" TTIN; kill -TTIN $$')");
        assert_eq!(deaf, "hears", "{shell}");
        let lines: Vec<_> = owner
            .processes()
            .into_iter()
            .map(|pid| command_line(&owner, pid))
            .collect();
        assert!(
            !lines
                .iter()
                .any(|it| it.trim().ends_with(&format!("/{shell}"))),
            "{lines:?}"
        );
    }
}

#[test]
fn a_shell_of_another_kind_gets_nothing_typed_and_stops_the_hire() {
    let owner = Owner::scripted();
    let shell = owner.write("odd", "#!/bin/sh\nexec cat > ~/typed\n");
    std::fs::set_permissions(&shell, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    owner.write(
        ".config/herdr/config.toml",
        format!("[terminal]\ndefault_shell = {shell:?}\n"),
    );
    let _own = Own::start(&owner, "mine");
    owner.json(&["herdr", "set", "--session", "mine"]);
    let stopped = owner.json_run(&["hire", "ada"]).output().exits(3);
    assert!(stopped.stdout.contains("its pane's shell"), "{stopped}");
    assert_eq!(std::fs::read(owner.home().join("typed")).unwrap(), b"");
}

#[test]
fn doctor_names_an_alias_that_a_hire_does_not_use() {
    for (shell, file) in [
        ("bash", ".bash_profile"),
        ("zsh", ".zshrc"),
        ("fish", ".config/fish/config.fish"),
    ] {
        let owner = owner_of(shell);
        let is_named = || {
            owner
                .json(&["doctor"])
                .to_string()
                .contains("alias `claude`")
        };
        assert!(!is_named());
        owner.write(file, "alias claude='claude --permission-mode plan'\n");
        assert!(is_named(), "{shell}");
    }
}
