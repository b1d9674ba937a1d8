//! `clankie completions`, in real shells.

use scripted::Owner;

fn offered(shell: &str, script: &str) -> Vec<String> {
    let owner = Owner::scripted();
    let output = owner.run(shell).args(&["-c", script]).output().success();
    assert!(!owner.state().exists(), "completing starts nothing");
    let first_words = output
        .stdout
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    first_words.map(String::from).collect()
}

#[test]
fn bash_completes_the_visible_commands_and_their_options() {
    let script = r#"
        eval "$(clankie completions bash)"
        offer() {
            COMP_WORDS=(clankie "$@") COMP_CWORD=$#
            _clankie clankie "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
            printf '%s\n' "${COMPREPLY[@]}"
        }
        offer in; offer update --ro; offer hire --js"#;
    assert_eq!(
        offered("bash", script),
        ["interrupt", "--rollback", "--json"]
    );
}

#[test]
fn fish_completes_options_and_zsh_loads_its_script() {
    let fish = "clankie completions fish | source; complete -C 'clankie update --ro'";
    assert_eq!(offered("fish", fish), ["--rollback"]);
    let zsh = r#"autoload compinit; compinit -uD; eval "$(clankie completions zsh)"; echo $_comps[clankie]"#;
    assert_eq!(offered("zsh", zsh), ["_clankie"]);
}
