//! The service's Markdown tree as rows.

use std::ops::Range;

use clankie_core::model::{Node, NodeKind};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::DIM;
use crate::wrap;

type Rows = Vec<Line<'static>>;

pub fn rows(nodes: &[Node], columns: usize) -> Rows {
    blocks(nodes, columns).join(&Line::default())
}

fn is_inline(node: &Node) -> bool {
    use NodeKind::*;
    matches!(
        node.kind,
        Text | Code | Emphasis | Strong | Struck | Link | File | Task
    )
}

fn blocks(nodes: &[Node], columns: usize) -> Vec<Rows> {
    let runs = nodes.chunk_by(|a, b| is_inline(a) && is_inline(b));
    runs.map(|run| block(run, columns.max(1))).collect()
}

fn block(run: &[Node], columns: usize) -> Rows {
    let (node, plain) = (&run[0], Style::new());
    let words = |style| Words::of(&node.children, style).rows(columns);
    match node.kind {
        NodeKind::Paragraph => words(plain),
        NodeKind::Heading => words(plain.bold().underlined()),
        NodeKind::CodeBlock => words(plain.blue()),
        NodeKind::Rule => vec!["─".repeat(columns).dim().into()],
        NodeKind::Quote => indented(rows(&node.children, columns.saturating_sub(2)), "▎ ", "▎ "),
        NodeKind::Table => table(&node.children, columns),
        NodeKind::List => {
            let first = node.text.parse::<u64>().ok();
            let item = |(item, index): (&Node, u64)| {
                let mark = first.map_or("• ".to_owned(), |it| format!("{}. ", it + index));
                let width = wrap::width(&mark);
                let rows = blocks(&item.children, columns.saturating_sub(width)).concat();
                indented(rows, &mark, &" ".repeat(width))
            };
            node.children.iter().zip(0..).flat_map(item).collect()
        }
        _ => Words::of(run, plain).rows(columns),
    }
}

fn indented(mut rows: Rows, first: &str, rest: &str) -> Rows {
    rows.resize(rows.len().max(1), Line::default());
    for (index, row) in rows.iter_mut().enumerate() {
        let mark = if index == 0 { first } else { rest };
        row.spans.insert(0, mark.to_owned().dim());
    }
    rows
}

/// The widest columns give way first, and their cells wrap.
fn table(rows: &[Node], columns: usize) -> Rows {
    let cells = |(index, row): (usize, &Node)| {
        let style = if index == 0 {
            Style::new().bold()
        } else {
            Style::new()
        };
        Vec::from_iter(row.children.iter().map(|it| Words::of(&it.children, style)))
    };
    let table: Vec<_> = rows.iter().enumerate().map(cells).collect();
    let count = table.first().map_or(0, Vec::len);
    let room = columns.saturating_sub(3 * count.saturating_sub(1));
    if room < 2 * count {
        return table
            .iter()
            .flatten()
            .flat_map(|it| it.rows(columns))
            .collect();
    }
    let widest = |at: usize| {
        table
            .iter()
            .filter_map(|row| Some(wrap::width(&row.get(at)?.text)))
            .max()
    };
    let mut widths: Vec<_> = (0..count)
        .map(|at| widest(at).unwrap_or(0).clamp(1, room))
        .collect();
    while widths.iter().sum::<usize>() > room {
        widths.iter_mut().max().into_iter().for_each(|it| *it -= 1);
    }
    let mut lines = Vec::new();
    for (index, row) in table.iter().enumerate() {
        let cells: Vec<Rows> = row
            .iter()
            .zip(&widths)
            .map(|(it, width)| it.rows(*width))
            .collect();
        for at in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let cells = cells.iter().zip(&widths).map(|(cell, width)| {
                let mut part = cell.get(at).cloned().unwrap_or_default();
                part.push_span(" ".repeat(width.saturating_sub(part.width())));
                part.spans
            });
            lines.push(Vec::from_iter(cells).join(&" │ ".dim()).into());
        }
        if index == 0 {
            let rules = Vec::from_iter(widths.iter().map(|it| "─".repeat(*it)));
            lines.push(rules.join("─┼─").dim().into());
        }
    }
    lines
}

/// A run of text, with the style of each part.
#[derive(Default)]
struct Words {
    text: String,
    parts: Vec<(Range<usize>, Style)>,
}

impl Words {
    fn of(nodes: &[Node], style: Style) -> Self {
        let mut words = Self::default();
        words.add(nodes, style);
        words
    }

    fn push(&mut self, text: &str, style: Style) {
        self.parts
            .push((self.text.len()..self.text.len() + text.len(), style));
        self.text += text;
    }

    fn add(&mut self, nodes: &[Node], style: Style) {
        for node in nodes {
            match node.kind {
                NodeKind::Text => self.push(&node.text, style),
                NodeKind::Code => self.push(&node.text, style.blue()),
                NodeKind::Task => {
                    self.push(if node.text.is_empty() { "[ ] " } else { "[x] " }, style)
                }
                NodeKind::Emphasis => self.add(&node.children, style.italic()),
                NodeKind::Strong => self.add(&node.children, style.bold()),
                NodeKind::Struck => self.add(&node.children, style.crossed_out()),
                NodeKind::Link | NodeKind::File => {
                    self.add(&node.children, style.underlined());
                    if node.plain() != node.text {
                        self.push(&format!(" ({})", node.text), DIM);
                    }
                }
                _ => self.add(&node.children, style),
            }
        }
    }

    fn rows(&self, columns: usize) -> Rows {
        let row = |row: Range<usize>| {
            let first = self
                .parts
                .partition_point(|(part, _)| part.end <= row.start);
            let parts = self.parts[first..]
                .iter()
                .take_while(|(part, _)| part.start < row.end);
            Line::from_iter(parts.map(|(part, style)| {
                let text = &self.text[part.start.max(row.start)..part.end.min(row.end)];
                Span::styled(wrap::shown(text), *style)
            }))
        };
        let ranges = wrap::ranges(self.text.trim_end_matches('\n'), columns);
        ranges.into_iter().map(row).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::NodeKind::*;
    use super::*;

    fn node(kind: NodeKind, text: &str, children: Vec<Node>) -> Node {
        Node {
            children,
            ..Node::new(kind, text)
        }
    }

    #[test]
    fn lists_and_tables_wrap_within_their_own_columns() {
        let text = |text| vec![Node::new(Text, text)];
        let row = |a, b| {
            node(
                Row,
                "",
                vec![node(Cell, "", text(a)), node(Cell, "", text(b))],
            )
        };
        let item = [
            vec![Node::new(Task, "x"), node(File, "a.rs:7", text("see"))],
            text(" it"),
        ];
        let tree = [
            node(List, "9", vec![node(Item, "", item.concat())]),
            node(Table, "", vec![row("a", "b"), row("1", "longer-than-fits")]),
        ];
        let drawn = Vec::from_iter(
            rows(&tree, 14)
                .iter()
                .map(|it| it.to_string().trim_end().to_owned()),
        );
        let table = ["a │ b", "──┼───────────", "1 │ longer-tha", "  │ n-fits"];
        assert_eq!(
            drawn,
            [&["9. [x] see", "   (a.rs:7) it", ""], &table[..]].concat()
        );
    }
}
