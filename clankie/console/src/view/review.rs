//! A diff, over the whole window.

use clankie_core::model::LineKind;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Paragraph};

use super::{DIM, border, panel};
use crate::review::Review;
use crate::wrap::shown;

pub fn draw(frame: &mut Frame, area: Rect, review: &mut Review) {
    let (mut title, mut lines) = (format!(" {}'s changes ", review.name), Vec::new());
    let height = usize::from(area.height.saturating_sub(2)).max(1);
    if let Some(diff) = &review.diff {
        let cut = if diff.truncated { ", cut short" } else { "" };
        title += &format!("on {} since {}{cut} ", diff.branch, diff.base);
        if let Some(at) = review.chosen {
            review.top = review.top.clamp((at + 1).saturating_sub(height), at);
        }
        review.top = review.top.min(diff.lines.len().saturating_sub(height));
        for (at, line) in diff.lines.iter().enumerate().skip(review.top).take(height) {
            let style = match line.kind {
                LineKind::File => Style::new().bold().underlined(),
                LineKind::Note => DIM,
                LineKind::Kept => Style::new(),
                LineKind::Added => Style::new().green(),
                LineKind::Removed => Style::new().red(),
            };
            let (bar, style) = if review.chosen == Some(at) {
                ("▌", style.reversed())
            } else {
                (" ", style)
            };
            lines.push(Line::from(vec![
                bar.into(),
                Span::styled(shown(&line.text).to_string(), style),
            ]));
        }
        if lines.is_empty() {
            lines.push(Line::styled("Nothing has changed", DIM));
        }
    }
    let block = panel(shown(&title).to_string().bold().into(), border(true));
    frame.render_widget(Clear, area);
    frame.render_widget(
        Paragraph::new(lines)
            .scroll((0, review.pan as u16))
            .block(block),
        area,
    );
}
