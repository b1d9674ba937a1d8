//! Public ids, spelled as stock spells them.

use std::time::{SystemTime, UNIX_EPOCH};

use herdr_api::{PaneId, TabId, TerminalId, WorkspaceId};

pub fn workspace(number: usize) -> WorkspaceId {
    format!("w{}", digits(number)).into()
}

pub fn tab(workspace: &WorkspaceId, number: usize) -> TabId {
    format!("{workspace}:t{}", digits(number)).into()
}

pub fn pane(workspace: &WorkspaceId, number: usize) -> PaneId {
    format!("{workspace}:p{}", digits(number)).into()
}

/// The clock keeps these apart across restarts, and the count within one run.
pub fn terminal(count: u64) -> TerminalId {
    let micros = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_micros();
    format!("term_{micros:x}{count:x}").into()
}

/// Counts from 1 in Crockford's 32 digits, with no digit for zero: 9 is followed by A.
fn digits(mut number: usize) -> String {
    const DIGITS: &[u8; 32] = b"123456789ABCDEFGHJKMNPQRSTVWXYZ0";
    let mut text = String::new();
    while number > 0 {
        text.insert(0, DIGITS[(number - 1) % 32].into());
        number = (number - 1) / 32;
    }
    text
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn no_two_numbers_share_an_id() {
        assert_eq!([1, 9, 10, 12].map(super::digits), ["1", "9", "A", "C"]);
        assert_eq!(
            (1..=5000).map(super::digits).collect::<HashSet<_>>().len(),
            5000
        );
    }
}
