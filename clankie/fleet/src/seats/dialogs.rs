//! The dialog that a seat shows, and getting the owner's answer to its harness.

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    Answer, Answered, Decision, Dialog, HookReply, KeysRequest, LaneKind, Name, Need, Request,
    Role, Status, stale_dialog,
};
use clankie_core::seat::{Activity, AnswerMethod, Asked, Asking, Deciding, Signs};
use clankie_local::clock::now;
use clankie_store::NewMessage;

use super::Actor;
use super::pane::Sight;
use crate::mailbox::{Reply, RequestPoll};
use crate::roster::Member;

#[derive(Default)]
pub struct Dialogs {
    asking: Asking,
    hooks: Vec<RequestPoll>,
    /// As of the last look, until it is answered.
    asked: Option<Asked>,
    deciding: Option<(Deciding, Answered, Reply<Answered>)>,
    /// The fingerprint of an answered question that the feed may still show.
    answered: Option<String>,
}

impl Dialogs {
    pub fn admit(&mut self, poll: RequestPoll) {
        self.hooks.push(poll);
    }

    /// Whether something is under way that no event will announce.
    pub fn is_busy(&self) -> bool {
        self.deciding.is_some()
    }

    /// The harness is out of sight.
    pub fn lose_sight(&mut self) {
        self.asked = None;
        if let Some((_, answered, reply)) = self.deciding.take() {
            let _ = reply.send(Err(not_taken(&answered.name)));
        }
    }

    pub fn has_answered(&self, question: &Dialog) -> bool {
        self.answered.as_ref() == Some(&question.fingerprint)
    }

    /// A harness that the agent starts is not the seat's.
    fn dismiss_strangers(&mut self, harness: u32) {
        let is_over = |it: &mut RequestPoll| it.reply.is_closed() || it.hook.pid != harness;
        for poll in self.hooks.extract_if(.., is_over) {
            let _ = poll.reply.send(Ok(HookReply { decision: None }));
        }
    }

    /// The fingerprint under which the screen shows the dialog that has this one.
    fn on_screen(&self, fingerprint: String) -> String {
        let asked = (self.asked.as_ref()).filter(|it| it.dialog.fingerprint == fingerprint);
        asked
            .and_then(|it| it.screen.clone())
            .unwrap_or(fingerprint)
    }
}

/// Hooks and plugins repeat their requests to a new service within this time.
const REPEAT_TIMEOUT: std::time::Duration = std::time::Duration::from_millis(1500);

impl super::Seats {
    /// A new service waits for the dialogs that the last one knew of, so that no list leaves one out.
    pub async fn await_known_dialogs(&self) {
        let is_awaited = |_: &Name, it: &Member| {
            let was_asking = matches!(it.record.told, Some((Need::Dialog, _)));
            (was_asking && it.live.status == Status::Working).then_some(())
        };
        let (deadline, mut changes) = (self.started + REPEAT_TIMEOUT, self.roster.changes());
        while tokio::time::Instant::now() < deadline && self.roster.find(is_awaited).is_some() {
            let _ = tokio::time::timeout_at(deadline, changes.changed()).await;
        }
    }
}

impl Actor {
    /// The dialog to show, if the screen or a request has one that is ready for an answer.
    pub(super) fn look_at_dialogs(
        &mut self,
        sight: &Sight,
        activity: Option<Activity>,
    ) -> Option<Dialog> {
        // After a restart its link has yet to greet.
        let is_native = (self.ledger.seat()).is_ok_and(|it| it.control.lane == LaneKind::Native);
        let (dialogs, report) = (&mut self.dialogs, self.lanes.feed().latest());
        dialogs.dismiss_strangers(sight.pid);
        let hooked = dialogs.hooks.iter().map(|it| &it.hook.request);
        let requests: Vec<&Request> = hooked
            .chain(report.iter().flat_map(|it| it.requests))
            .collect();
        if let Some((deciding, ..)) = &dialogs.deciding {
            let (screen, ids) = (
                sight.dialog().map(|it| &*it.fingerprint),
                Vec::from_iter(requests.iter().map(|it| it.id())),
            );
            let taken = deciding.outcome(
                now(),
                screen,
                &ids,
                report.as_ref().and_then(|it| it.decided),
            )?;
            let (deciding, answered, reply) = dialogs.deciding.take()?;
            dialogs.answered = taken.then_some(deciding.request);
            let _ = reply.send(
                taken
                    .then_some(answered)
                    .ok_or_else(|| not_taken(&self.ledger.name)),
            );
        }
        let waits = activity == Some(Activity::Asking);
        let in_turn = waits || self.following.open_turn().is_some();
        let signs = Signs {
            screen: sight.dialog(),
            requests: &requests,
            tells: in_turn
                && sight.harness.capabilities().permissions
                && (is_native || report.is_some() || self.pane.has_hooks()),
            waits,
            in_turn: self.following.open_turn().is_some()
                && sight.harness.capabilities().permissions,
        };
        dialogs.asked = dialogs.asking.look(now(), &signs);
        dialogs.asked.as_ref().map(|it| it.dialog.clone())
    }

    pub(super) async fn press(&mut self, request: KeysRequest) -> Result<()> {
        let fingerprint = request.fingerprint.map(|it| self.dialogs.on_screen(it));
        self.pane.press(&request.keys, fingerprint.as_deref()).await
    }

    pub(super) async fn answer(&mut self, answer: Answer, reply: Reply<Answered>) {
        match self.give_answer(answer).await {
            Ok((answered, Some(deciding))) => {
                self.dialogs.deciding = Some((deciding, answered, reply))
            }
            given => drop(reply.send(given.map(|it| it.0))),
        }
    }

    /// Also gives the decision to wait for, unless the answer is known to be taken.
    async fn give_answer(&mut self, answer: Answer) -> Result<(Answered, Option<Deciding>)> {
        let name = self.ledger.name.clone();
        let open = self.following.open_turn().and_then(|it| it.question);
        let aside = open.filter(|it| !self.dialogs.has_answered(it) && !self.dialogs.is_busy());
        let Some(asked) = self.dialogs.asked.take().or(aside.map(Asked::aside)) else {
            let idle = Failure::new(
                Reason::NoDialog,
                format!("{name} is not asking anything that Clankie can read"),
                format!("`clankie peek {name}` shows its screen"),
            );
            return Err(answer.fingerprint.map_or(idle, |_| stale_dialog(&name)));
        };
        let (method, answer) = asked.plan(&answer, &name)?;
        let (screen, mut deciding) = (asked.screen.as_deref().unwrap_or_default(), None);
        let request = asked.request.unwrap_or(asked.dialog.fingerprint);
        match method {
            AnswerMethod::Choose(index) => self.pane.choose(screen, index).await?,
            AnswerMethod::Type(text) => self.pane.fill(screen, &text).await?,
            AnswerMethod::Escape(text) => {
                self.pane.press(&["esc"], Some(screen)).await?;
                if let Some(text) = text {
                    self.say_next(&text).await?;
                }
            }
            AnswerMethod::Decide(Decision::Say { text })
                if self.ledger.seat()?.control.lane != LaneKind::Native =>
            {
                self.say_next(&text).await?;
                self.dialogs.answered = Some(request);
            }
            AnswerMethod::Decide(decision) => {
                deciding = Some(self.decide(request, decision, asked.screen)?)
            }
        }
        let summary = asked.dialog.summary;
        Ok((
            Answered {
                name,
                summary,
                answer,
            },
            deciding,
        ))
    }

    /// Gives a decision to the hook that waits for it, or else to the plugin.
    fn decide(
        &mut self,
        request: String,
        decision: Decision,
        screen: Option<String>,
    ) -> Result<Deciding> {
        let (hooks, report) = (&mut self.dialogs.hooks, self.lanes.feed().latest());
        let all = hooks
            .iter()
            .map(|it| &it.hook.request)
            .chain(report.iter().flat_map(|it| it.requests));
        let requests = all.map(|it| it.id().to_owned()).collect();
        let hook = hooks
            .extract_if(.., |it| it.hook.request.id() == request)
            .next();
        let linked = hook.is_none();
        match hook {
            Some(hook) => (hook.reply.send(Ok(HookReply {
                decision: Some(decision),
            })))
            .map_err(|_| stale_dialog(&self.ledger.name))?,
            None => self.lanes.commands().decide(request.clone(), decision),
        }
        Ok(Deciding {
            request,
            screen,
            requests,
            linked,
            at: now(),
        })
    }

    /// Puts the owner's words at the head of the queue, where no interface takes them with the answer.
    async fn say_next(&mut self, text: &str) -> Result<()> {
        let ledger = &self.ledger;
        let message = NewMessage {
            in_person: true,
            ..NewMessage::opening(&ledger.name, None, Role::Operator, text, None)
        };
        (ledger.roster)
            .accept(&ledger.name, |store, _| {
                store.add_message(&message).map(drop)
            })
            .await
    }
}

fn not_taken(name: &Name) -> Failure {
    Failure::new(
        Reason::NotReady,
        format!("{name} has not said that it took the answer"),
        format!("look at it in `clankie attach {name}`"),
    )
}
