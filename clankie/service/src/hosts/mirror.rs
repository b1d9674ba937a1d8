//! A host's fleet, as it last told it.

use std::collections::BTreeMap;

use clankie_core::model::{
    Edge, FleetChange, MAX_SEATS, Name, Persona, Seat, Snapshot, Standing, is_word, split_host,
};
use jiff::Timestamp;

/// Its seats, and as many again that were lost.
const MOST_PERSONAS: usize = 2 * MAX_SEATS;

#[derive(Default)]
pub struct Mirror {
    personas: BTreeMap<Name, Persona>,
    seats: BTreeMap<Name, Seat>,
    edges: Vec<Edge>,
    closed: usize,
}

impl Mirror {
    pub fn of(personas: &[Persona]) -> Self {
        Self {
            personas: personas
                .iter()
                .map(|it| (it.name.clone(), it.clone()))
                .collect(),
            ..Self::default()
        }
    }

    /// Says whether anyone has come or gone.
    pub fn take(&mut self, change: FleetChange) -> bool {
        let before = Vec::from_iter(self.personas.keys().cloned());
        if !change.partial {
            *self = Self::default();
        }
        for name in change
            .gone
            .iter()
            .chain(change.personas.iter().map(|it| &it.name))
        {
            self.personas.remove(name);
            self.seats.remove(name);
        }
        // The first release lists its closed personas too.
        let (closed, open): (Vec<_>, Vec<_>) = change
            .personas
            .into_iter()
            .partition(|it| it.standing == Standing::Closed);
        let is_proper = |it: &Persona| {
            it.name == it.persona_id && split_host(it.name.as_str()).is_some_and(|it| is_word(it.0))
        };
        let room = MOST_PERSONAS.saturating_sub(self.personas.len());
        self.personas.extend(
            open.into_iter()
                .filter(is_proper)
                .take(room)
                .map(|it| (it.name.clone(), it)),
        );
        let seats = change
            .seats
            .into_iter()
            .filter(|it| self.personas.contains_key(&it.name));
        self.seats.extend(seats.map(|it| (it.name.clone(), it)));
        self.edges = change
            .edges
            .unwrap_or_else(|| std::mem::take(&mut self.edges));
        self.closed = change.closed.saturating_add(closed.len()).min(1 << 30);
        !self.personas.keys().eq(&before)
    }

    pub fn personas(&self) -> impl ExactSizeIterator<Item = &Persona> {
        self.personas.values()
    }

    pub fn persona(&self, name: &Name) -> Option<&Persona> {
        self.personas.get(name)
    }

    /// By its name, seat id or pane id.
    pub fn seat(&self, address: &str) -> Option<&Seat> {
        self.seats.values().find(|it| {
            [it.name.as_str(), it.seat_id.as_str(), it.pane_id.as_str()].contains(&address)
        })
    }

    /// Nothing is known of the seats of a host that is away.
    pub fn add_to(&self, snapshot: &mut Snapshot, away_since: Option<Timestamp>) {
        if away_since.is_some() {
            let away = |it: &Persona| Persona {
                standing: Standing::Away,
                away_since,
                attention: None,
                seat_id: None,
                revision: 0,
                ..it.clone()
            };
            return snapshot.personas.extend(self.personas().map(away));
        }
        snapshot.personas.extend(self.personas().cloned());
        snapshot.seats.extend(self.seats.values().cloned());
        snapshot.edges.extend_from_slice(&self.edges);
        snapshot.closed += self.closed;
    }
}
