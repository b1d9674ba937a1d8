//! Under any order of inputs, delays and restarts, no message is entered twice or settled by
//! another's turn. `PROPTEST_RNG_SEED` tries other orders.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::world::World;
use super::*;

const MESSAGES: i64 = 4;

#[derive(Clone, Debug)]
enum Deed {
    /// A pass of the actor, which is killed after so many steps and calls.
    Pass(usize),
    Work,
    /// The feed gets one more of the harness's records.
    Write,
    Delay(i64),
    OwnerEnters {
        edits: bool,
    },
    Lose,
    Reload,
    Cancel(i64),
}

#[derive(Debug)]
struct Row {
    state: MessageState,
    attempt: Option<Attempt>,
    turn: Option<TurnId>,
    reply: Option<String>,
}

/// An actor and its store.
struct Run {
    world: World,
    machine: Machine,
    /// How many records the machine has heard. A restart hears them all again.
    heard: usize,
    rows: BTreeMap<MessageId, Row>,
    flight: Option<(MessageId, Place)>,
    read: BTreeSet<String>,
    owner_spoke_at: Option<Timestamp>,
    fuel: usize,
}

impl Run {
    fn new(lane: LaneKind) -> Self {
        let row = |n| {
            (
                MessageId::from_row(n),
                Row {
                    state: MessageState::Queued,
                    attempt: None,
                    turn: None,
                    reply: None,
                },
            )
        };
        Self {
            world: World::new(lane),
            machine: Machine::default(),
            heard: 0,
            rows: (0..MESSAGES).map(row).collect(),
            flight: None,
            read: BTreeSet::new(),
            owner_spoke_at: None,
            fuel: 0,
        }
    }

    fn act(&mut self, deed: &Deed) {
        let world = &mut self.world;
        world.now += 1;
        match *deed {
            Deed::Pass(fuel) => {
                self.fuel = fuel;
                self.pass().unwrap_or_else(|| self.restart());
            }
            Deed::Work => world.work(),
            Deed::Write => world.written = world.records.len().min(world.written + 1),
            // A feed lags by less than the machine waits for it.
            Deed::Delay(time) => {
                (world.now, world.written) = (world.now + time, world.records.len())
            }
            Deed::OwnerEnters { edits } => world.owner_enters(edits),
            Deed::Lose => world.losing = true,
            Deed::Reload => {
                (world.instance, world.proof, world.told) = (world.instance + 1, None, None)
            }
            Deed::Cancel(row) => {
                self.fuel = usize::MAX;
                self.step(Input::Cancel(MessageId::from_row(row)));
            }
        }
    }

    /// None if it was killed.
    fn pass(&mut self) -> Option<()> {
        while self.heard < self.world.written {
            let event = self.world.records[self.heard].clone();
            self.heard += 1;
            if !matches!(&event, Event::Prompt(it) if self.read.contains(&it.id)) {
                self.step(Input::Heard(event, cursor("feed", self.heard as u64)))?;
            }
        }
        if let Some((message, TurnId(id))) = self.world.proof.clone()
            && (self.machine.flight()).is_some_and(|it| {
                it.message == message && matches!(it.place, Place::Entering | Place::Sent)
            })
        {
            let proof = prompt(&id, "", Origin::Addressed(Some(message)), self.world.now);
            self.step(Input::Heard(Event::Prompt(proof), None))?;
        }
        if let Some(told) = self.world.told.clone() {
            self.step(Input::Told(told))?;
        }
        let due = self
            .in_state(MessageState::Queued)
            .next()
            .map(|(id, _)| id.clone());
        let mut call = self.step(Input::Look(Box::new(self.world.look(due))))?;
        while let Some(asked) = call {
            self.fuel = self.fuel.checked_sub(1)?;
            let answer = self.world.answer(asked);
            call = self.step(answer)?;
        }
        Some(())
    }

    fn step(&mut self, input: Input) -> Option<Option<Call>> {
        self.fuel = self.fuel.checked_sub(1)?;
        let mut call = None;
        for effect in self.machine.step(at(self.world.now), input) {
            match effect {
                Effect::Store(change) => self.store(change),
                Effect::Call(asked) => call = Some(asked),
                Effect::Show(_) | Effect::Pace(_) => {}
            }
        }
        Some(call)
    }

    fn store(&mut self, change: Change) {
        match change {
            Change::Attempt(message, attempt) => {
                self.rows.get_mut(&message).unwrap().attempt = Some(attempt)
            }
            Change::Flight(flight) => self.flight = flight,
            Change::Advance(message, state, _) => drop(self.advance(&message, state)),
            Change::Explain(..) => {}
            Change::Prove {
                message,
                turn,
                prompt,
            } => {
                self.advance(&message, MessageState::Delivered).turn = Some(turn);
                self.read.insert(prompt);
            }
            Change::Doubt(message) => {
                self.advance(&message, MessageState::Sent);
                self.advance(&message, MessageState::Uncertain);
            }
            Change::Said { prompt, .. } => {
                self.read.insert(prompt);
                self.owner_spoke_at = Some(at(self.world.now));
            }
            Change::Ended {
                ending, messages, ..
            } => {
                for message in messages {
                    match &ending {
                        Ending::Answered { text, .. } => {
                            self.advance(&message, MessageState::Answered).reply =
                                Some(text.clone())
                        }
                        _ => drop(self.advance(&message, MessageState::Interrupted)),
                    }
                }
            }
        }
    }

    fn advance(&mut self, message: &MessageId, state: MessageState) -> &mut Row {
        let row = self.rows.get_mut(message).unwrap();
        if row.state.may_become(state) {
            row.state = state;
        }
        row
    }

    fn in_state(&self, state: MessageState) -> impl DoubleEndedIterator<Item = (&MessageId, &Row)> {
        self.rows.iter().filter(move |(_, row)| row.state == state)
    }

    fn restart(&mut self) {
        let attempt = |message: &MessageId| self.rows[message].attempt.clone().unwrap();
        let flight = (self.flight.clone()).map(|(message, place)| Flight {
            place,
            attempt: attempt(&message),
            message,
        });
        let delivered = self.in_state(MessageState::Delivered);
        let doubted = self.in_state(MessageState::Uncertain).rev();
        self.machine = Machine::restore(Memory {
            owner_spoke: (flight.as_ref())
                .is_some_and(|it| self.owner_spoke_at > Some(it.attempt.at)),
            flight,
            delivered: delivered
                .map(|(id, row)| (id.clone(), row.turn.clone().unwrap()))
                .collect(),
            doubted: doubted.map(|(id, _)| (id.clone(), attempt(id))).collect(),
        });
        self.heard = 0;
    }
}

fn deed() -> impl Strategy<Value = Deed> {
    prop_oneof![
        4 => Just(Deed::Pass(usize::MAX)),
        4 => (0..14usize).prop_map(Deed::Pass),
        5 => Just(Deed::Work),
        3 => Just(Deed::Write),
        2 => (100..15_000i64).prop_map(Deed::Delay),
        1 => any::<bool>().prop_map(|edits| Deed::OwnerEnters { edits }),
        1 => prop_oneof![Just(Deed::Lose), Just(Deed::Reload), (0..MESSAGES).prop_map(Deed::Cancel)],
    ]
}

fn config() -> ProptestConfig {
    let given = ProptestConfig::default();
    let rng_seed = if given.rng_seed == RngSeed::Random {
        RngSeed::Fixed(1)
    } else {
        given.rng_seed
    };
    ProptestConfig {
        cases: 5000,
        rng_seed,
        failure_persistence: None,
        ..given
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_message_is_entered_twice_or_settled_by_anothers_turn(
        lane in prop_oneof![Just(LaneKind::Terminal), Just(LaneKind::Native)],
        deeds in prop::collection::vec(deed(), 0..80),
    ) {
        let mut run = Run::new(lane);
        // Afterwards all goes well, so that every message must settle.
        let calm = [Deed::Pass(usize::MAX), Deed::Work, Deed::Delay(3000)];
        deeds.iter().chain(calm.iter().cycle().take(200)).for_each(|deed| run.act(deed));
        for (id, row) in &run.rows {
            let times = run.world.entered.iter().filter(|it| *it == id).count();
            prop_assert!(times <= 1, "{id} entered {times} times");
            match row.state {
                MessageState::Answered => prop_assert_eq!(row.reply.as_ref(), Some(&id.0)),
                MessageState::Uncertain | MessageState::Cancelled => {}
                state => prop_assert!(false, "{id} is {state}"),
            }
        }
    }
}
