//! Reading the fleet: the snapshot, and finding a persona by any of its names.

use std::collections::BTreeMap;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    Caller, Edge, EdgeKind, Name, Persona, Seat, SeatId, Snapshot, Standing,
};
use clankie_local::clock::now;
use clankie_local::paths::same_file;
use clankie_local::platform;
use clankie_store::SeatRecord;
use clankie_store::Store;

use super::{Member, Roster, unknown_seat};
use crate::lock;
use crate::mailbox::Mailbox;

fn seat_id(members: &BTreeMap<Name, Member>, name: &Name) -> Option<SeatId> {
    Some(members.get(name)?.seat()?.id.clone())
}

fn seat(store: &Store, members: &BTreeMap<Name, Member>, name: &Name) -> Option<Seat> {
    let member = members.get(name)?;
    let (record, seat) = (&member.record, member.seat()?);
    Some(Seat {
        seat_id: seat.id.clone(),
        pane_id: seat.pane.clone(),
        name: name.clone(),
        host: None,
        harness: record.recipe.harness.clone(),
        status: member.live.status,
        status_since: member.since,
        working_directory: record.recipe.directory.clone(),
        control: seat.control.clone(),
        queued: member.summary.queued,
        attention: member.attention(name),
        activity: member.activity(|| member.summary.preview(store, name).task),
        model: (record.gauge.model.clone()).or_else(|| record.recipe.model.clone()),
        git: record.git.clone(),
        context_percent: record.gauge.context_percent,
        dialog: member.live.dialog.clone(),
        stance: record
            .stance
            .clone()
            .filter(|stance| stance.expires_at > now()),
        parent_seat_id: record
            .parent
            .as_ref()
            .and_then(|(parent, _)| seat_id(members, parent)),
        last_message: member.summary.preview(store, name).last_message,
    })
}

/// One that is being closed is on the list of seats until its pane has gone.
fn is_closed(member: &Member) -> bool {
    member.standing() == Standing::Closed && member.seat().is_none()
}

fn persona(store: &Store, name: &Name, member: &Member) -> Persona {
    let preview = member.summary.preview(store, name);
    Persona {
        name: name.clone(),
        harness: member.record.recipe.harness.clone(),
        working_directory: member.record.recipe.directory.clone(),
        standing: match member.standing() {
            Standing::Closed if !is_closed(member) => Standing::Seated,
            standing => standing,
        },
        host: None,
        away_since: None,
        word: member.word(name),
        queued: member.summary.queued,
        unread: preview.unread,
        attention: member.attention(name),
        git: member.record.git.clone(),
        cut_off: member
            .record
            .cut_off
            .clone()
            .filter(|_| member.seat().is_none()),
        revision: *member.revision.borrow(),
        seat_id: member.seat().map(|it| it.id.clone()),
        latest: preview.latest,
    }
}

impl Roster {
    /// Those of `members` that are open, or have work that has not landed.
    pub(super) fn current<'a>(
        &self,
        members: &'a BTreeMap<Name, Member>,
    ) -> Vec<(&'a Name, &'a Member)> {
        (lock(&self.current).iter())
            .filter_map(|it| members.get_key_value(it))
            .collect()
    }

    pub fn closed(&self, only: Option<&str>) -> Vec<Persona> {
        let members = lock(&self.members);
        let wanted = members
            .iter()
            .filter(|(name, it)| only.is_none_or(|only| only == name.as_str()) && is_closed(it));
        wanted
            .map(|(name, member)| persona(&self.store, name, member))
            .collect()
    }

    /// With `live`, it leaves out the closed personas.
    pub fn snapshot(&self, live: bool) -> Result<Snapshot> {
        let prompts = self.store().prompt_edges()?;
        let members = lock(&self.members);
        let current = self.current(&members);
        let spawns = current.iter().filter_map(|&(child, member)| {
            let (parent, at) = member.record.parent.as_ref()?;
            Some((EdgeKind::Spawn, parent, child, *at))
        });
        let edges = spawns
            .chain(
                prompts
                    .iter()
                    .map(|(from, to, at)| (EdgeKind::Prompt, from, to, *at)),
            )
            .filter_map(|(kind, from, to, at)| {
                let (from_seat_id, to_seat_id) = (seat_id(&members, from)?, seat_id(&members, to)?);
                Some(Edge {
                    kind,
                    from_seat_id,
                    to_seat_id,
                    at,
                })
            });
        let (with_work, shown): (Vec<_>, Vec<_>) = match live {
            true => current.iter().copied().partition(|it| is_closed(it.1)),
            false => (Vec::new(), members.iter().collect()),
        };
        let personas: Vec<_> = (shown.into_iter())
            .map(|(name, member)| persona(&self.store, name, member))
            .collect();
        Ok(Snapshot {
            cursor: *self.cursor.borrow(),
            herdr: self.binding(),
            seats: (personas.iter().filter(|it| it.seat_id.is_some()))
                .filter_map(|it| seat(&self.store, &members, &it.name))
                .collect(),
            closed: members.len() - personas.len(),
            closed_with_work: (with_work.into_iter())
                .map(|(name, member)| persona(&self.store, name, member))
                .collect(),
            personas,
            edges: edges.collect(),
            quota: self.quota(),
            capabilities: (clankie_harness::ALL.iter())
                .map(|it| (it.name().to_owned(), it.capabilities()))
                .collect(),
            harnesses: clankie_harness::ALL
                .iter()
                .map(|it| it.name().to_owned())
                .collect(),
        })
    }

    pub fn seat(&self, name: &Name) -> Result<Seat> {
        let found = seat(&self.store, &lock(&self.members), name);
        found.ok_or_else(|| self.no_seat(name))
    }

    /// The persona that has this name, seat id or pane id, or whose worktree has this branch.
    pub fn resolve(&self, target: &str) -> Result<Name> {
        let name = Name(target.to_owned());
        if lock(&self.members).contains_key(&name) {
            return Ok(name);
        }
        self.seated_at(target)
            .map_or_else(|| self.on_branch(target), Ok)
    }

    /// Who works in the worktree of a branch. Of several there, one that is open is taken first.
    fn on_branch(&self, branch: &str) -> Result<Name> {
        let mut found = self.select(|name, it| {
            let directory = &it.record.recipe.directory;
            let home = clankie_git::worktree_folder(directory)?;
            let is_on_it = it.record.git.as_ref().is_some_and(|it| it.branch == branch);
            let is_its = is_on_it || !branch.is_empty() && *directory == home.join(branch);
            is_its.then(|| (is_closed(it), name.clone(), home.to_owned()))
        });
        found.sort();
        match &found[..] {
            [] => Err(unknown_seat(branch)),
            [(closed, first, home), rest @ ..] => {
                match rest.iter().find(|it| it.0 == *closed && it.2 != *home) {
                    None => Ok(first.clone()),
                    Some((_, other, _)) => {
                        let detail = format!(
                            "{first} and {other} both have a branch {branch}, in different repositories"
                        );
                        Err(Failure::new(
                            Reason::InvalidRequest,
                            detail,
                            "name the agent",
                        ))
                    }
                }
            }
        }
    }

    /// Who in the fleet has this seat id or pane id.
    pub fn seated_at(&self, address: &str) -> Option<Name> {
        let (addresses, members) = (lock(&self.addresses), lock(&self.members));
        let is_here = |name: &&Name| members.get(*name).is_some_and(|it| it.seat().is_some());
        addresses.names(address).iter().find(is_here).cloned()
    }

    pub fn seated(&self, wanted: impl Fn(&SeatRecord) -> bool) -> Option<Name> {
        let members = lock(&self.members);
        let found = (self.current(&members).into_iter())
            .find(|(_, member)| member.seat().is_some_and(&wanted));
        found.map(|(name, _)| name.clone())
    }

    /// The seat that a request came from. Pane ids repeat across sessions, so the socket counts.
    pub fn seat_of(&self, caller: &Caller) -> Option<Name> {
        let is_fleet = same_file(&caller.socket, &self.binding.borrow().socket_path);
        self.seated_at(caller.pane.as_str()).filter(|_| is_fleet)
    }

    /// The seat whose job is one of these processes. A harness's job includes its wrappers and its bridge.
    pub fn seat_among(&self, lineage: &[u32]) -> Option<Name> {
        self.seated(|seat| {
            let job = seat.launched.or_else(|| platform::leader(seat.pid?));
            job.is_some_and(|it| lineage.contains(&it))
        })
    }

    pub(crate) fn mailbox(&self, name: &Name) -> Result<Mailbox> {
        self.member(name, |member| member.mailbox.clone())?
            .ok_or_else(|| self.no_seat(name))
    }

    /// Tells a persona's seat, if it has one, that something may have changed.
    pub fn wake(&self, name: &Name) {
        self.mailbox(name).iter().for_each(Mailbox::wake);
    }

    pub(crate) fn mailboxes(&self) -> Vec<Mailbox> {
        lock(&self.members)
            .values()
            .filter_map(|member| member.mailbox.clone())
            .collect()
    }

    /// Why a persona cannot be reached, and how to seat it.
    pub fn no_seat(&self, name: &Name) -> Failure {
        let (reason, detail, fix) = match self.member(name, |member| member.standing()) {
            Err(failure) => return failure,
            Ok(Standing::Lost) => (
                Reason::UnknownSeat,
                "has lost its terminal",
                format!("`clankie resume {name}` starts it again, with its conversation and queue"),
            ),
            Ok(Standing::Away) => (
                Reason::UnknownSeat,
                "sits in a herdr session that is not the fleet now",
                "bind that session again with `clankie herdr set`, then `clankie restart`"
                    .to_owned(),
            ),
            Ok(Standing::Closed) => (
                Reason::UnknownSeat,
                "is not running",
                format!(
                    "`clankie resume {name}` starts it again, with its conversation and its work"
                ),
            ),
            Ok(Standing::Seating | Standing::Seated) => (
                Reason::NotReady,
                "is being seated",
                "try again in a moment".to_owned(),
            ),
        };
        Failure::new(reason, format!("{name} {detail}"), fix)
    }
}
