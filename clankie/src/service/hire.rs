//! Hiring, moving, resuming and closing: each checks, stores its intent, and has it carried out.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;

use super::{Service, lock, owner_only, worktree};
use crate::crash;
use crate::failure::{Failure, Reason, Result};
use crate::harness;
use crate::model::{
    HireRequest, MAX_SEATS, MessageId, MessageState, MoveRequest, Name, ResumeResult, Resumed,
    Role, Seated, Standing, ThreadQuery, check_text, now,
};
use crate::paths::{expand_home, tilde};
use crate::seat::launch;
use crate::store::{NewMessage, PersonaRecord, Recipe, Stage};

impl Service {
    pub async fn hire(self: &Arc<Self>, request: HireRequest, by: Option<Name>) -> Result<Seated> {
        let name = &Name::parse(&request.name)?;
        if !request.args.is_empty() || !request.env.is_empty() {
            owner_only(by.as_ref(), "a hire with arguments or --env")?;
        }
        request.brief.as_deref().map_or(Ok(()), check_text)?;
        let mut recipe = recipe(&request)?;
        launch::check(&recipe)?;
        let key = request.key.as_deref();
        if !self.repeats(name, key) {
            self.check_vacancy(name)?;
            self.ensure_fleet().await?;
            if let Some(branch) = &request.worktree {
                let seated: Vec<_> = (lock(&self.members).iter())
                    .filter(|(_, it)| !matches!(it.record.stage, Stage::Lost | Stage::Closed))
                    .map(|(name, it)| (name.clone(), it.record.recipe.directory.clone()))
                    .collect();
                recipe.directory = worktree::prepare(&recipe.directory, branch, &seated).await?;
            }
        }
        let was = self
            .record(name)
            .map_or(Stage::Closed, |record| record.stage);
        let mut brief = self.keyed(name, key)?;
        if !self.repeats(name, key) {
            self.check_vacancy(name)?;
            brief = self.accept(name, |store, record| {
                store.note(
                    name,
                    &format!("Hired ({}) in {}", recipe.harness, tilde(&recipe.directory)),
                )?;
                let (parent, stance) = (by.clone().map(|by| (by, now())), record.stance.take());
                let stance = stance.filter(|_| was == Stage::Lost);
                let (stage, request_key) = (Stage::Seating, request.key.clone());
                *record = PersonaRecord {
                    recipe,
                    stage,
                    stance,
                    parent,
                    request: request_key,
                    ..Default::default()
                };
                let (from, role) = (
                    by.as_ref(),
                    if by.is_some() {
                        Role::Peer
                    } else {
                        Role::Operator
                    },
                );
                let add = |text| {
                    store.add_message(&NewMessage {
                        to: name,
                        from,
                        role,
                        text,
                        key,
                        first: true,
                    })
                };
                request.brief.as_deref().map(add).transpose()
            })?;
            crash::point("hire-stored");
        }
        let seated = self.seated_as("spawned", name, brief.as_ref()).await;
        // A hire that failed leaves nothing waiting for a seat that it never gave.
        if seated.is_err() && self.record(name)?.stage == Stage::Lost {
            self.update(name, |store, record| {
                if let Some(brief) = &brief {
                    store.advance(brief, MessageState::Cancelled, Some("the hire failed"))?;
                }
                if was == Stage::Closed {
                    store.cancel_queue(name, "the hire failed")?;
                    record.stage = Stage::Closed;
                }
                Ok(())
            })?;
        }
        seated
    }

    pub async fn relocate(self: &Arc<Self>, name: &Name, request: MoveRequest) -> Result<Seated> {
        let key = request.key.as_deref();
        if self.repeats(name, key) {
            return self
                .seated_as("moved", name, self.keyed(name, key)?.as_ref())
                .await;
        }
        if self.member(name, |member| member.standing())? != Standing::Seated {
            return Err(self.no_seat(name));
        }
        let old = self.record(name)?.recipe;
        let recipe = reused(Recipe {
            directory: district(&request.working_directory),
            ..old.clone()
        });
        launch::check(&recipe)?;
        let (from, to) = (tilde(&old.directory), tilde(&recipe.directory));
        if !request.confirmed {
            return Err(Failure::new(
                Reason::ConfirmationRequired,
                format!(
                    "moving {name} to {to} restarts {}, which will forget its conversation",
                    recipe.harness
                ),
                "add --yes to go ahead, and --recap to brief the new seat from the thread",
            ));
        }
        let recap = request
            .recap
            .then(|| self.recap(name, &from, &to))
            .transpose()?;
        let recap = self.accept(name, |store, record| {
            store.note(name, &format!("Moving from {from} to {to}"))?;
            (record.recipe, record.stage, record.request) =
                (recipe, Stage::Moving, request.key.clone());
            let (from, role) = (None, Role::System);
            let add = |text| {
                store.add_message(&NewMessage {
                    to: name,
                    from,
                    role,
                    text,
                    key,
                    first: true,
                })
            };
            recap.as_deref().map(add).transpose()
        })?;
        crash::point("close-stored");
        self.seated_as("moved", name, recap.as_ref()).await
    }

    pub async fn resume(self: &Arc<Self>, name: &Name) -> Result<Seated> {
        self.ensure_fleet().await?;
        self.refresh(name).await;
        match self.member(name, |member| member.standing())? {
            Standing::Away => return Err(self.no_seat(name)),
            Standing::Seated | Standing::Seating => {}
            Standing::Lost | Standing::Closed => {
                self.check_vacancy(name)?;
                let recipe = reused(self.record(name)?.recipe);
                launch::check(&recipe)?;
                self.accept(name, |store, record| {
                    (record.recipe, record.stage) = (recipe, Stage::Seating);
                    store.note(
                        name,
                        &format!("Resumed in {}", tilde(&record.recipe.directory)),
                    )
                })?;
            }
        }
        self.seated_as("resumed", name, None).await
    }

    /// Resumes all who lost a seat. One that fails does not stop the rest.
    pub async fn resume_all(self: &Arc<Self>) -> Result<Resumed> {
        self.ensure_fleet().await?;
        self.refresh_all().await;
        let lost: Vec<_> = (lock(&self.members).iter())
            .filter(|(_, member)| member.standing() == Standing::Lost)
            .map(|(name, _)| name.clone())
            .collect();
        let results = join_all(lost.into_iter().map(|name| async move {
            match self.resume(&name).await {
                Ok(seated) => ResumeResult {
                    name,
                    seat: Some(seated.seat),
                    failure: None,
                },
                Err(failure) => ResumeResult {
                    name,
                    seat: None,
                    failure: Some(failure),
                },
            }
        }))
        .await;
        let failed = results.iter().any(|result| result.failure.is_some());
        Ok(Resumed {
            outcome: if failed { "failed" } else { "resumed" }.to_owned(),
            results,
        })
    }

    pub async fn close(self: &Arc<Self>, name: &Name) -> Result<()> {
        let (standing, stage) =
            self.member(name, |member| (member.standing(), member.record.stage))?;
        if standing == Standing::Away || stage == Stage::Closed {
            return Err(self.no_seat(name));
        }
        self.accept(name, |_, record| {
            record.stage = Stage::Closing;
            Ok(())
        })?;
        crash::point("close-stored");
        self.carry_out(name).await
    }

    /// Whether this request is the one that the persona's latest hire or move came from.
    fn repeats(&self, name: &Name, key: Option<&str>) -> bool {
        key.is_some()
            && self
                .record(name)
                .is_ok_and(|record| record.request.as_deref() == key)
    }

    fn keyed(&self, name: &Name, key: Option<&str>) -> Result<Option<MessageId>> {
        let found = key
            .map(|key| self.store().message_by_key(name, key))
            .transpose()?;
        Ok(found.flatten().map(|message| message.id))
    }

    fn check_vacancy(&self, name: &Name) -> Result<()> {
        let is_taken = |stage| !matches!(stage, Stage::Lost | Stage::Closed);
        let members = lock(&self.members);
        if let Some(member) = members
            .get(name)
            .filter(|member| is_taken(member.record.stage))
        {
            let (place, fix) = match member.standing() {
                Standing::Away => (
                    "in a herdr session that is not the fleet now".to_owned(),
                    String::new(),
                ),
                _ => (
                    format!("in {}", tilde(&member.record.recipe.directory)),
                    format!(", or `clankie close {name}` first"),
                ),
            };
            let detail = format!("{name} already has a seat, {place}");
            return Err(Failure::new(
                Reason::NameTaken,
                detail,
                format!("choose another name{fix}"),
            ));
        }
        if members
            .values()
            .filter(|member| is_taken(member.record.stage))
            .count()
            >= MAX_SEATS
        {
            let detail = format!("the fleet has reached the limit of {MAX_SEATS} seats");
            return Err(Failure::new(
                Reason::LimitReached,
                detail,
                "`clankie close NAME` frees one",
            ));
        }
        Ok(())
    }

    /// The end of a thread, as a brief for a harness that has forgotten it.
    fn recap(&self, name: &Name, from: &str, to: &str) -> Result<String> {
        const ENTRY_BYTES: usize = 4000;
        let thread = self.store().thread(
            name,
            &ThreadQuery {
                limit: Some(30),
                ..Default::default()
            },
        )?;
        let mut recap = format!(
            "You were moved from {from} to {to}, and your conversation was reset. Here is how it \
             ended, for context only. Do not act on it; just say that you are ready.\n"
        );
        let unheard = [Some(MessageState::Queued), Some(MessageState::Cancelled)];
        for entry in thread
            .entries
            .iter()
            .filter(|it| it.role != Role::System && !unheard.contains(&it.state))
        {
            let speaker = match entry.role {
                Role::Agent => "You",
                _ => entry.from.as_ref().map_or("Owner", Name::as_str),
            };
            recap += &format!(
                "\n{speaker}: {}\n",
                &entry.text[..entry.text.floor_char_boundary(ENTRY_BYTES)]
            );
        }
        Ok(recap)
    }
}

/// One spelling for each directory. One that does not exist is left for the check to name.
pub fn district(path: &Path) -> PathBuf {
    let path = expand_home(path);
    path.is_absolute()
        .then(|| path.canonicalize().ok())
        .flatten()
        .unwrap_or(path)
}

fn recipe(request: &HireRequest) -> Result<Recipe> {
    let is_name = |key: &str| {
        key.starts_with(|c: char| !c.is_ascii_digit())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if let Some(key) = request.env.keys().find(|key| !is_name(key)) {
        let detail = format!("{key:?} is not the name of a variable");
        return Err(Failure::new(
            Reason::InvalidRequest,
            detail,
            "use letters, digits and _",
        ));
    }
    // A model is the one word of the command line that a worker chooses.
    if request
        .model
        .as_ref()
        .is_some_and(|model| model.is_empty() || model.starts_with('-'))
    {
        let fix = "give a model's name; other arguments go after --";
        return Err(Failure::new(
            Reason::InvalidRequest,
            "that is not a model",
            fix,
        ));
    }
    Ok(Recipe {
        harness: request
            .harness
            .clone()
            .unwrap_or_else(|| "claude".to_owned()),
        directory: district(&request.working_directory),
        model: request.model.clone(),
        arguments: request.args.clone(),
        env: request.env.clone(),
        path: request.path.clone().unwrap_or_default(),
    })
}

/// A recipe for another seat: the arguments that chose a conversation were for the first.
fn reused(mut recipe: Recipe) -> Recipe {
    if let Some(harness) = harness::named(&recipe.harness) {
        recipe.arguments = harness.reusable_arguments(&recipe.arguments);
    }
    recipe
}
