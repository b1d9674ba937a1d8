use clankie_core::failure::{Failure, Reason};
use serde_json::json;

use super::output::Tone;
use super::{Context, Exit};
use crate::doctor::{Level, examine};

pub async fn run(context: &Context) -> Exit {
    let out = context.out;
    let findings = out
        .spinning("Checking", examine(&context.client, context.build))
        .await;
    let problem = findings
        .iter()
        .find(|finding| finding.level == Level::Problem)
        .map(|first| {
            Failure::new(
                Reason::Unhealthy,
                format!("{}: {}", first.check, first.detail),
                first.fix.clone().unwrap_or_default(),
            )
        });
    let document = json!({ "outcome": if problem.is_some() { "failed" } else { "healthy" }, "findings": findings });
    out.result_despite(&document, problem.as_ref(), || {
        for finding in &findings {
            let mark = match finding.level {
                Level::Ok => (Tone::Green, "ok       "),
                Level::Note => (Tone::Yellow, "note     "),
                Level::Problem => (Tone::Red, "problem  "),
            };
            out.parts(&[
                mark,
                (Tone::Bold, &format!("{:<13}", finding.check)),
                (Tone::Plain, &finding.detail),
            ]);
            if let Some(fix) = &finding.fix {
                out.parts(&[
                    (Tone::Cyan, format!("{:>22}", "fix: ").as_str()),
                    (Tone::Plain, fix),
                ]);
            }
        }
    })
}
