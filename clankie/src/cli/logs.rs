use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use clankie_core::failure::Result;

use super::{Context, Exit};

/// Print the end of the service's log
#[derive(clap::Args)]
pub struct Args {
    /// How many lines
    #[arg(long, short = 'n', value_name = "N", default_value_t = 100)]
    lines: usize,
    /// Keep printing as it grows
    #[arg(long, short)]
    follow: bool,
    /// What the bundled herdr server printed, instead
    #[arg(long)]
    herdr: bool,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (out, path) = (
            context.out,
            context
                .client
                .paths
                .log(if self.herdr { "herdr" } else { "service" }),
        );
        let (mut offset, mut most) = (0, self.lines);
        loop {
            // There is no log before the first start, or for a moment as it is rotated.
            let mut bytes = Vec::new();
            let _ = std::fs::File::open(&path).and_then(|mut file| {
                offset = if file.metadata()?.len() < offset {
                    0
                } else {
                    offset
                };
                file.seek(SeekFrom::Start(offset))?;
                file.read_to_end(&mut bytes)
            });
            offset += bytes.len() as u64;
            let text = String::from_utf8_lossy(&bytes);
            let lines: Vec<_> = text.lines().collect();
            let lines = &lines[lines.len().saturating_sub(most)..];
            if !self.follow || !lines.is_empty() {
                let document =
                    serde_json::json!({ "path": path.to_string_lossy(), "lines": lines });
                out.result(&document, || lines.iter().for_each(|line| out.say(line)));
            }
            if !self.follow {
                return Ok(0);
            }
            most = usize::MAX;
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }
}
