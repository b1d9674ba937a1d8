use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Context, Exit};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(clankie completions bash)")]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self, context: &Context) -> Exit {
        // The generators would offer hidden commands too.
        let all = Cli::command();
        let mut shown = clap::Command::new("clankie")
            .version(context.build.version)
            .args(all.get_arguments())
            .subcommands(
                all.get_subcommands()
                    .filter(|command| !command.is_hide_set()),
            );
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut shown, "clankie", &mut script);
        let script = String::from_utf8_lossy(&script);
        let result = serde_json::json!({ "shell": self.shell.to_string(), "script": script });
        context
            .out
            .result(&result, || context.out.say(script.trim_end()))
    }
}
