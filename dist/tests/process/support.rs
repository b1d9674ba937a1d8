//! The support's own promises, on which the other modules rely.

use scripted::Owner;

#[test]
fn an_owner_runs_the_programs_under_test_and_no_others() {
    let owner = Owner::scripted();
    let find = |program: &str| {
        owner
            .run("sh")
            .args(&["-c", &format!("command -v {program}")])
            .output()
    };
    for (program, built) in [
        ("clankie", env!("CARGO_BIN_EXE_clankie")),
        ("clankie-herdr", env!("CARGO_BIN_EXE_clankie-herdr")),
        ("herdr-fork", env!("CARGO_BIN_EXE_herdr-fork")),
    ] {
        let found = find(program).success().stdout;
        let resolve = |path: &str| std::fs::canonicalize(path).unwrap();
        assert_eq!(resolve(found.trim()), resolve(built));
    }
    assert_eq!(find("codex").stdout, "");
    assert_eq!(find("herdr").stdout, "");
}
