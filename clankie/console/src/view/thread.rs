//! A thread as rows.

use clankie_core::model::{Entry, MessageState, Name, Role};
use jiff::tz::TimeZone;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};

use super::{ACCENT, DIM, paragraph};
use crate::thread::Thread;
use crate::wrap;

/// The rows in view. They are made again only when the entries or the width change.
pub fn visible(
    thread: &mut Thread,
    name: &Name,
    columns: usize,
    height: usize,
) -> Vec<Line<'static>> {
    if thread.columns.replace(columns) != Some(columns) {
        let (before, zone) = (thread.rows.len(), TimeZone::system());
        let entries = thread
            .entries
            .iter()
            .map(|it| entry(it, name, columns, &zone));
        thread.rows = entries.collect::<Vec<_>>().join(&Line::default());
        if std::mem::take(&mut thread.grew) && thread.scroll > 0 {
            thread.scroll = (thread.scroll + thread.rows.len()).saturating_sub(before);
        }
    }
    if thread.rows.is_empty() && thread.loaded {
        return paragraph("No messages yet.", columns, DIM);
    }
    thread.scroll = thread.scroll.min(thread.rows.len().saturating_sub(height));
    let end = thread.rows.len() - thread.scroll;
    // Two pages early, so that the earlier entries are there before the owner is.
    thread.wants_earlier = thread.scroll > 0 && end <= 3 * height;
    thread.rows[end.saturating_sub(height)..end].to_vec()
}

fn entry(entry: &Entry, name: &Name, columns: usize, zone: &TimeZone) -> Vec<Line<'static>> {
    let at = entry.at.to_zoned(zone.clone());
    let today = at.date() == jiff::Timestamp::now().to_zoned(zone.clone()).date();
    let time = at.strftime(if today { "%H:%M" } else { "%b %d %H:%M" });
    let (speaker, colour) = match (entry.role, &entry.message_id) {
        (Role::System, None) => {
            return paragraph(&format!("{time} {}", entry.text), columns, DIM.italic());
        }
        (Role::System, _) => ("Clankie", Color::Blue),
        (Role::Agent, _) => (name.as_str(), Color::Green),
        (Role::Operator, _) => ("you", ACCENT),
        (Role::Peer, _) => (
            entry.from.as_ref().map_or("peer", Name::as_str),
            Color::Magenta,
        ),
    };
    let mut head = Line::from(vec![
        wrap::shown(speaker).fg(colour).bold(),
        format!(" {time}").dim(),
    ]);
    head.extend(entry.state.map(state));
    let mut lines = vec![head];
    let room = columns.saturating_sub(2).max(1);
    let mut body = prose(entry.text.trim_end(), room);
    if let Some(detail) = &entry.detail {
        let detail = match detail.as_str() {
            "dialog" => "waits for the dialog to be answered",
            "draft" => "waits for the draft in its input box",
            "unrecognised_screen" => "waits for its input box to show",
            other => other,
        };
        body.extend(paragraph(detail, room, DIM.italic()));
    }
    lines.extend(body.into_iter().map(|mut line| {
        line.spans.insert(0, "│ ".fg(colour).not_italic());
        line
    }));
    lines
}

fn state(state: MessageState) -> Span<'static> {
    use MessageState::*;
    let (sign, style) = match state {
        Queued => ("◌", Style::new().yellow()),
        Sent => ("→", Style::new().yellow()),
        Delivered => ("●", Style::new().yellow()),
        Answered => ("✓", Style::new().green()),
        Failed | Uncertain => ("!", Style::new().red().bold()),
        Interrupted | Cancelled => ("×", Style::new().magenta()),
    };
    Span::styled(format!("  {sign} {state}"), style)
}

/// Every character of `text`, with Markdown's headings and code picked out.
fn prose(text: &str, columns: usize) -> Vec<Line<'static>> {
    let (mut lines, mut fenced) = (Vec::new(), false);
    for source in text.lines() {
        let fence = source.trim_start().starts_with("```");
        fenced ^= fence;
        let heading = source.starts_with('#') && source.trim_start_matches('#').starts_with(' ');
        let whole = match () {
            () if fence => Some(DIM),
            () if fenced => Some(Style::new().blue()),
            () => heading.then(|| Style::new().bold()),
        };
        let mut code = false;
        for row in wrap::rows(source, columns) {
            if let Some(style) = whole {
                lines.push(Span::styled(row, style).into());
                continue;
            }
            let mut line = Line::default();
            for (index, part) in row.split('`').enumerate() {
                if index > 0 {
                    code ^= true;
                    line.push_span("`".dim());
                }
                line.push_span(if code {
                    part.to_owned().blue()
                } else {
                    part.to_owned().into()
                });
            }
            lines.push(line);
        }
    }
    lines
}
