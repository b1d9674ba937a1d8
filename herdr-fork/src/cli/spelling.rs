//! Stock's way of reading a command line: text and values may start with a hyphen, and the last of
//! a repeated option wins.

use std::ffi::OsString;

use clap::{ArgMatches, Command};

pub fn parse(command: Command, mut arguments: Vec<OsString>) -> Result<ArgMatches, clap::Error> {
    let mut command = lenient(command);
    match text_at(&arguments) {
        Some((at, Text::AllTheRest)) => arguments.insert(at, "--".into()),
        // Options may come before a prompt, so its place counts only if nothing else is the prompt.
        Some((at, Text::OneWord)) if command.try_get_matches_from_mut(&arguments).is_err() => {
            let text = arguments.remove(at);
            arguments.extend(["--".into(), text]);
        }
        _ => {}
    }
    command.try_get_matches_from(arguments)
}

fn lenient(command: Command) -> Command {
    let hyphens = |argument: clap::Arg| {
        let text = ["label", "title", "text"].contains(&argument.get_id().as_str());
        match argument.get_action().takes_values() && (text || !argument.is_positional()) {
            true => argument.allow_hyphen_values(true),
            false => argument,
        }
    };
    command
        .args_override_self(true)
        .mut_args(hyphens)
        .mut_subcommands(lenient)
}

enum Text {
    AllTheRest,
    OneWord,
}

/// Where the text starts, in the commands that type whatever they are given.
fn text_at(arguments: &[OsString]) -> Option<(usize, Text)> {
    let is_session = |at: usize| {
        arguments[at] == "--session"
            || arguments[at - 1] == "--session"
            || arguments[at].as_encoded_bytes().starts_with(b"--session=")
    };
    let mut words = (1..arguments.len()).filter(|at| !is_session(*at));
    let mut word = || arguments[words.next()?].to_str();
    let kind = match (word()?, word()?, word()?.starts_with('-')) {
        ("pane", "run" | "send-text", false) => Text::AllTheRest,
        ("agent", "prompt", false) => Text::OneWord,
        _ => return None,
    };
    Some((words.next()?, kind))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn text_is_text_wherever_it_may_stand() {
        for (line, text) in [
            ("--session s pane run p -- ls --help", "-- ls --help"),
            ("pane send-text p --session s -h", "-h"),
            ("agent prompt ada --help", "--help"),
            ("agent prompt ada --wait --wait --timeout 5", "--wait"),
            ("agent prompt ada --wait hello", "hello"),
            ("agent prompt ada -- -x", "-x"),
        ] {
            let arguments = ["herdr"].into_iter().chain(line.split(' ')).map(Into::into);
            let matches = super::parse(crate::cli::Cli::command(), arguments.collect()).unwrap();
            let inner = matches.subcommand().unwrap().1.subcommand().unwrap().1;
            let words: Vec<&str> = inner
                .get_many::<String>("text")
                .unwrap()
                .map(|it| &**it)
                .collect();
            assert_eq!(words.join(" "), text, "{line}");
        }
    }
}
