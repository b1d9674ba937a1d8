//! Hiring and closing: each checks, stores its intent, and has it carried out.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    HireRequest, MAX_SEATS, MessageId, MessageState, Name, Recipe, Role, Seated, Standing,
    check_text, owner_only,
};
use clankie_harness as harness;
use clankie_local::clock::now;
use clankie_local::crash;
use clankie_local::paths::{expand_home, tilde};

use super::{Service, worktree};
use crate::seat::launch;
use crate::store::{NewMessage, PersonaRecord, Stage};

impl Service {
    pub async fn hire(self: &Arc<Self>, request: HireRequest, by: Option<Name>) -> Result<Seated> {
        let name = &Name::parse(&request.name)?;
        if !request.args.is_empty() || !request.env.is_empty() {
            owner_only(by.as_ref(), "a hire with arguments or --env")?;
        }
        request.brief.as_deref().map_or(Ok(()), check_text)?;
        let mut recipe = recipe(&request, district(&request.working_directory).await)?;
        if let Some(by) = &by {
            // A worker does not choose which program is its hire's harness.
            let own = self.roster.record(by)?.recipe;
            recipe.path = own.env.get("PATH").cloned().unwrap_or(own.path);
        }
        launch::check(&self.paths, &recipe).await?;
        let key = request.key.as_deref();
        if !self.repeats(name, key) {
            self.reclaim(name).await?;
            self.check_vacancy(name)?;
            self.ensure_fleet().await?;
            if let Some(branch) = &request.worktree {
                let seated: Vec<_> = (self.roster.members().iter())
                    // One that lost its seat will be resumed there.
                    .filter(|(other, it)| *other != name && it.record.stage != Stage::Closed)
                    .map(|(name, it)| (name.clone(), it.record.recipe.directory.clone()))
                    .collect();
                recipe.directory =
                    worktree::prepare(&recipe.directory, branch, &seated, by.is_some()).await?;
            }
        }
        let former = self.roster.record(name).ok();
        let was = former.as_ref().map_or(Stage::Closed, |record| record.stage);
        let mut brief = self.keyed(name, key)?;
        if !self.repeats(name, key) {
            self.check_vacancy(name)?;
            brief = self
                .roster
                .accept(name, |store, record| {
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
                    let (from, role) = (by.as_ref(), Role::of(by.as_ref()));
                    let add =
                        |text| store.add_message(&NewMessage::opening(name, from, role, text, key));
                    request.brief.as_deref().map(add).transpose()
                })
                .await?;
            crash::point("hire-stored");
        }
        let seated = self.seated_as("spawned", name, brief.as_ref()).await;
        // A hire that failed leaves nothing waiting for a seat that it never gave.
        if seated.is_err() && self.roster.record(name)?.stage == Stage::Lost {
            self.roster.update(name, |store, record| {
                if let Some(brief) = &brief {
                    store.advance(brief, MessageState::Cancelled, Some("the hire failed"))?;
                }
                // It can still be resumed as it was.
                if let Some(former) = former {
                    (record.recipe, record.conversation, record.tail) =
                        (former.recipe, former.conversation, former.tail);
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

    pub async fn close(self: &Arc<Self>, name: &Name, by: Option<Name>) -> Result<()> {
        self.reclaim(name).await?;
        let (standing, stage) = self
            .roster
            .member(name, |member| (member.standing(), member.record.stage))?;
        if standing == Standing::Away || stage == Stage::Closed {
            return Err(self.roster.no_seat(name));
        }
        self.roster
            .accept(name, |_, record| {
                (record.stage, record.closer) = (Stage::Closing, by);
                Ok(())
            })
            .await?;
        crash::point("close-stored");
        self.carry_out(name).await
    }

    /// Whether this request is the one that the persona's latest hire or move came from.
    pub(super) fn repeats(&self, name: &Name, key: Option<&str>) -> bool {
        key.is_some()
            && self
                .roster
                .record(name)
                .is_ok_and(|record| record.request.as_deref() == key)
    }

    pub(super) fn keyed(&self, name: &Name, key: Option<&str>) -> Result<Option<MessageId>> {
        let found = key
            .map(|key| self.roster.store().message_by_key(name, key))
            .transpose()?;
        Ok(found.flatten().map(|message| message.id))
    }

    pub(super) fn check_vacancy(&self, name: &Name) -> Result<()> {
        let is_taken = |stage| !matches!(stage, Stage::Lost | Stage::Closed);
        let members = self.roster.members();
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
}

/// One spelling for each directory. Spaces around it count only if it has them. One that does not
/// exist is left for the check to name.
pub async fn district(path: &Path) -> PathBuf {
    let trimmed = path.to_str().map_or(path, |it| it.trim().as_ref());
    let spellings = [path, trimmed].map(expand_home);
    let resolve = move || {
        let mut absolute = spellings.iter().filter(|it| it.is_absolute());
        (absolute.find_map(|it| it.canonicalize().ok())).unwrap_or_else(|| spellings[1].clone())
    };
    crate::off_thread(resolve).await
}

fn recipe(request: &HireRequest, directory: PathBuf) -> Result<Recipe> {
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
            .unwrap_or_else(|| harness::ALL[0].name().to_owned()),
        directory,
        lane: request.lane,
        model: request.model.clone(),
        arguments: request.args.clone(),
        env: request.env.clone(),
        path: request.path.clone().unwrap_or_default(),
    })
}

/// A recipe for another seat: the arguments that chose or began a conversation were for the first.
pub(super) fn reused(mut recipe: Recipe) -> Recipe {
    if let Some(harness) = harness::named(&recipe.harness) {
        recipe.arguments = harness.reusable_arguments(&recipe.arguments);
        harness::drop_prompt(&mut recipe.arguments);
    }
    recipe
}
