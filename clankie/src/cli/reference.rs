//! Keeps `docs/cli.md` the same as `--help`.

use clap::CommandFactory;

fn describe(command: &mut clap::Command, path: &str, page: &mut String) {
    let help = command.render_long_help().to_string();
    let help: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
    *page += &format!("\n## {path}\n\n```text\n{}\n```\n", help.join("\n"));
    for child in command
        .get_subcommands_mut()
        .filter(|it| it.get_name() != "help" && !it.is_hide_set())
    {
        describe(child, &format!("{path} {}", child.get_name()), page);
    }
}

#[test]
fn the_cli_reference_is_current() {
    let mut page = "# CLI reference\n\nGenerated from `--help`. To regenerate it: \
                    `UPDATE_DOCS=1 cargo test -p clankie reference`.\n"
        .to_owned();
    let mut command = super::Cli::command().term_width(100);
    command.build();
    describe(&mut command, "clankie", &mut page);
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cli.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(file, &page).unwrap();
    }
    let current = std::fs::read_to_string(file).unwrap_or_default() == page;
    assert!(
        current,
        "docs/cli.md is stale: run `UPDATE_DOCS=1 cargo test -p clankie reference`"
    );
}
