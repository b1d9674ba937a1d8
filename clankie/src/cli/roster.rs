use clankie_core::failure::{Attempt, Result};
use clankie_core::model::{Seat, Snapshot, Standing, Status};
use clankie_core::text::one_line;
use clankie_local::clock::age;
use clankie_local::paths::tilde;
use unicode_width::UnicodeWidthStr;

use super::output::{Output, Tone};
use super::{Context, Exit};

const COLUMNS: [&str; 8] = [
    "NAME",
    "STATUS",
    "HARNESS",
    "DIRECTORY",
    "QUEUED",
    "UNREAD",
    "HIRED BY",
    "SAYS",
];
type Row = [(Tone, String); COLUMNS.len()];

pub async fn run(context: &Context) -> Result<Exit> {
    let snapshot = context.service().await?.fleet_json().await?;
    if context.out.json {
        return Ok(context.out.result(&snapshot, || {}));
    }
    show(
        context.out,
        &serde_json::from_str(snapshot.get()).trying_to("read the roster")?,
    );
    Ok(0)
}

fn show(out: Output, snapshot: &Snapshot) {
    snapshot
        .herdr
        .notices
        .iter()
        .for_each(|notice| out.narrate(&format!("Note: {notice}")));
    let mut rows: Vec<Row> = snapshot
        .seats
        .iter()
        .map(|seat| row(seat, snapshot))
        .collect();
    for persona in snapshot
        .personas
        .iter()
        .filter(|it| it.seat_id.is_none() && it.standing != Standing::Closed)
    {
        let says = match persona.standing {
            Standing::Lost => format!("lost its seat: clankie resume {}", persona.name),
            Standing::Away => "in a session that is not the fleet now".to_owned(),
            _ => String::new(),
        };
        let (name, standing) = (persona.name.to_string(), persona.standing.to_string());
        let place = tilde(&persona.working_directory);
        let cells = [
            name,
            standing,
            persona.harness.clone(),
            place,
            count(persona.queued),
            count(persona.unread),
            String::new(),
            says,
        ];
        rows.push(cells.map(|cell| (Tone::Dim, cell)));
    }
    if rows.is_empty() {
        out.say("Nobody is hired. Try: clankie hire ada --dir PATH --brief \"…\" --wait");
    } else {
        table(out, rows);
    }
    if !snapshot.herdr.running {
        out.narrate("The fleet is stopped: `clankie up` starts it");
    }
}

fn count(number: usize) -> String {
    match number {
        0 => String::new(),
        _ => number.to_string(),
    }
}

fn row(seat: &Seat, snapshot: &Snapshot) -> Row {
    let tone = match seat.status {
        _ if seat.needs_owner() => Tone::Red,
        Status::Working => Tone::Yellow,
        Status::Idle => Tone::Green,
        _ => Tone::Dim,
    };
    let parent = snapshot
        .seats
        .iter()
        .find(|it| Some(&it.seat_id) == seat.parent_seat_id.as_ref());
    let persona = snapshot.personas.iter().find(|it| it.name == seat.name);
    let says = match (&seat.stance, &seat.dialog) {
        (_, Some(dialog)) => dialog.headline().to_owned(),
        (Some(stance), _) => stance
            .note
            .iter()
            .fold(stance.pose.to_string(), |pose, note| {
                format!("{pose}: {note}")
            }),
        (None, None) => (seat.attention.as_ref()).map_or(String::new(), |it| it.detail.clone()),
    };
    [
        (Tone::Bold, seat.name.to_string()),
        (tone, format!("{} {}", seat.status, age(seat.status_since))),
        (Tone::Plain, seat.harness.clone()),
        (Tone::Plain, tilde(&seat.working_directory)),
        (Tone::Plain, count(seat.queued)),
        (Tone::Cyan, count(persona.map_or(0, |it| it.unread))),
        (
            Tone::Plain,
            parent
                .map(|parent| parent.name.to_string())
                .unwrap_or_default(),
        ),
        (Tone::Plain, says),
    ]
}

/// Prints the columns that have something in them.
fn table(out: Output, mut rows: Vec<Row>) {
    rows.iter_mut()
        .flatten()
        .for_each(|(_, cell)| *cell = one_line(cell));
    let widest = |column: usize| {
        rows.iter()
            .map(|row| row[column].1.width())
            .max()
            .unwrap_or(0)
    };
    let shown: Vec<_> = (0..COLUMNS.len())
        .filter(|&column| widest(column) > 0)
        .map(|column| (column, widest(column).max(COLUMNS[column].len())))
        .collect();
    for row in [COLUMNS.map(|title| (Tone::Dim, title.to_owned()))]
        .iter()
        .chain(&rows)
    {
        let cells = shown.iter().flat_map(|&(column, width)| {
            [
                row[column].clone(),
                (Tone::Plain, " ".repeat(width + 2 - row[column].1.width())),
            ]
        });
        out.parts(&cells.collect::<Vec<_>>());
    }
}
