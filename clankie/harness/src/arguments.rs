//! Picking options out of the owner's arguments.

/// Removes every use of an option that takes a value, and returns the values. As the harnesses
/// have it, a value may be attached, and one that is not may be left out before another option.
pub fn take(arguments: &mut Vec<String>, names: &[&str]) -> Vec<String> {
    let mut values = Vec::new();
    let mut rest = std::mem::take(arguments).into_iter().peekable();
    while let Some(argument) = rest.next() {
        if names.contains(&argument.as_str()) {
            values.extend(rest.next_if(|next| !is_option(next)));
        } else if let Some(value) = names.iter().find_map(|name| attached(&argument, name)) {
            values.push(value.to_owned());
        } else {
            arguments.push(argument);
        }
    }
    values
}

/// Removes a first prompt, where it cannot be an option's value: before all options, or after `--`.
pub fn drop_prompt(arguments: &mut Vec<String>) {
    if let Some(end) = arguments.iter().position(|it| it == "--") {
        arguments.truncate(end);
    }
    let options = arguments.iter().position(|it| is_option(it));
    arguments.drain(..options.unwrap_or(arguments.len()));
}

/// Prose, such as a list of rules, may start with a dash too.
pub fn is_option(argument: &str) -> bool {
    argument.starts_with('-') && !argument.starts_with("- ")
}

pub fn attached<'a>(argument: &'a str, name: &str) -> Option<&'a str> {
    let rest = argument.strip_prefix(name)?;
    let short = !name.starts_with("--");
    rest.strip_prefix('=').or(short.then_some(rest))
}

/// The owner's own instructions, if any, followed by the introduction.
pub fn introduce(owners: Option<String>, introduction: &str) -> String {
    match owners {
        Some(owners) => format!("{owners}\n\n{introduction}"),
        None => introduction.to_owned(),
    }
}
