//! Reading a pane's screen and history.

use herdr_api::{Cursor, Read, ReadFormat, ReadSource};
use herdr_term::Rows;

use super::{Key, Session};
use crate::protocol::ReadOptions;

const DEFAULT_LINES: usize = 80;
const MAX_LINES: usize = 1000;

impl Session {
    pub fn read(
        &self,
        key: Key,
        ReadOptions {
            source,
            format,
            lines,
        }: ReadOptions,
    ) -> Read {
        let pane = &self.panes[&key];
        let terminal = pane.runtime.term();
        let (screen, cursor) = (terminal.screen(), terminal.screen().cursor());
        let ansi = format == ReadFormat::Ansi && source != ReadSource::Detection;
        let unwrap = source == ReadSource::RecentUnwrapped;
        let lines = lines.map(|lines| (lines as usize).min(MAX_LINES));
        let (mut text, truncated) = match source {
            ReadSource::Visible | ReadSource::Detection => {
                let text = screen.read(herdr_term::Read {
                    rows: Rows::Visible,
                    ansi,
                    unwrap,
                });
                match lines.map_or(0, |lines| text.lines().count().saturating_sub(lines)) {
                    0 => (text, false),
                    surplus => (text.split_inclusive('\n').skip(surplus).collect(), true),
                }
            }
            ReadSource::Recent | ReadSource::RecentUnwrapped => {
                // Stock counts the blank rows below the cursor, so that a young pane reads as empty.
                let drawn = screen.read(herdr_term::Read {
                    rows: Rows::Visible,
                    ansi: false,
                    unwrap: false,
                });
                let used = drawn.lines().count().max(usize::from(cursor.row) + 1);
                let blank = usize::from(screen.size().rows).saturating_sub(used);
                let lines = lines.unwrap_or(DEFAULT_LINES);
                let text = screen.read(herdr_term::Read {
                    rows: Rows::Recent(lines + blank),
                    ansi,
                    unwrap,
                });
                (text, screen.history_len() + used > lines)
            }
        };
        // These forms end without a line break on stock.
        if ansi || unwrap {
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
        }
        Read {
            pane_id: pane.id.clone(),
            workspace_id: pane.workspace_id.clone(),
            tab_id: pane.tab_id.clone(),
            source,
            format,
            text,
            revision: screen.revision(),
            truncated,
            cursor: self.features.any().then_some(Cursor {
                row: cursor.row,
                column: cursor.col,
                visible: cursor.visible,
            }),
        }
    }
}
