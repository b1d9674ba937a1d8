//! What the console asks of the service. The list changes only when a snapshot says so.

use clankie_client::{Client, fresh_key};
use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    Name, ResumeRequest, Resumed, Seated, SendRequest, Standing, check_text,
};

use super::app::{App, Focus, Notice, Outgoing};
use super::editor::Editor;
use super::form::{Field, Form, Purpose};
use super::menu::{Action, Menu};
use super::roster;

const OFFLINE: &str = "Nothing was sent: the service is down. `clankie up` starts it";

impl App {
    pub fn send(&mut self) {
        let Some(to) = self.chosen.clone() else {
            return;
        };
        let draft = self.drafts.entry(to.clone()).or_default();
        let refusal = match check_text(draft.text()) {
            _ if draft.is_blank() => return,
            Err(failure) => Some(failure.into()),
            Ok(()) => self.offline.as_ref().map(|_| Notice::bad(OFFLINE)),
        };
        if refusal.is_some() {
            return self.notice = refusal;
        }
        let text = draft.take();
        let earlier = (self.doubtful)
            .extract_if(.., |it| it.to == to && it.text == text)
            .next();
        let key = earlier.map_or_else(fresh_key, |it| it.key);
        let seat = to.clone();
        // The thread shows what holds a message, so none is refused for having to wait.
        let request = SendRequest {
            text: text.clone(),
            queue: true,
            key: Some(key.clone()),
            at_once: true,
            in_person: true,
        };
        self.sending.push(Outgoing {
            to,
            text,
            key: key.clone(),
        });
        self.thread.scroll = 0;
        let (client, turn) = (self.client.clone(), self.send_turn.clone());
        let work = async move {
            let _turn = turn.lock().await;
            client.send(seat.as_str(), &request).await
        };
        self.request(work, move |app, sent| {
            let outgoing = app.sending.extract_if(.., |it| it.key == key).next();
            if let (Some(outgoing), Err(failure)) = (outgoing, sent) {
                app.give_back(outgoing, failure);
            }
        });
    }

    fn give_back(&mut self, outgoing: Outgoing, failure: Failure) {
        let draft = self.drafts.entry(outgoing.to.clone()).or_default();
        *draft = match draft.text() {
            "" => Editor::with(&outgoing.text),
            since => Editor::with(&format!("{}\n{since}", outgoing.text)),
        };
        if failure.reason == Reason::ServiceUnreachable {
            self.doubtful.push(outgoing);
        }
        self.notice = Some(failure.into());
    }

    /// Copies the entry at the foot of the view, as it was written.
    pub fn copy(&mut self) {
        self.notice = Some(match self.thread.in_view() {
            Some(entry) => {
                super::terminal::copy(&entry.text);
                let start = super::wrap::clip(&entry.text, 40);
                Notice::good(format!("Copied, if your terminal allows that: {start}"))
            }
            None => Notice::good("There is nothing to copy"),
        });
    }

    pub fn act(&mut self, name: Name, action: Action) {
        if self.offline.is_some() {
            return self.notice = Some(Notice::bad(OFFLINE));
        }
        self.notice = Some(Notice::good(match action {
            Action::Answer(..) => format!("Answering {name}…"),
            Action::Interrupt(_) => format!("Interrupting {name}…"),
            Action::Close(_) | Action::Dismiss => format!("Closing {name}…"),
            Action::Cancel(_) => "Cancelling…".to_owned(),
            Action::Move(_) => format!("Moving {name}…"),
            Action::Hire(_) => {
                self.shelved = None;
                format!("Hiring {name}…")
            }
            Action::Resume(_) | Action::ResumeAll(_) => "Resuming…".to_owned(),
            Action::Retry(_) => "Retrying…".to_owned(),
            Action::ResumeElsewhere => {
                let districts = roster::districts(&self.fleet);
                return self.focus = Focus::Form(Form::directory(Purpose::Resume(name), districts));
            }
        }));
        self.request(perform(self.client.clone(), name, action), |app, done| {
            app.notice = Some(done.map_or_else(Notice::from, Notice::good));
        });
    }

    /// Sends the open form, which stays open until the service has answered.
    pub fn submit(&mut self) {
        let Focus::Form(form) = &mut self.focus else {
            return;
        };
        form.problem = match form.text(Field::Directory) {
            _ if self.offline.is_some() => Some(Notice::bad(OFFLINE)),
            "" => Some(Notice::bad("Give a directory")),
            _ => None,
        };
        if form.problem.is_some() {
            return;
        }
        let client = self.client.clone();
        let name = match form.purpose.clone() {
            Purpose::Move(name) => name,
            Purpose::Resume(name) => {
                let working_directory = Some(form.move_request().working_directory);
                self.focus = Focus::List;
                return self.act(
                    name,
                    Action::Resume(ResumeRequest {
                        working_directory,
                        carry_on: false,
                    }),
                );
            }
            Purpose::Hire => {
                let request = form.hire_request();
                let mut personas = self.fleet.personas.iter();
                if let Some(lost) = personas
                    .find(|it| it.standing == Standing::Lost && it.name.as_str() == request.name)
                {
                    let menu = Menu::replace(&lost.name, request);
                    self.back();
                    return self.focus = Focus::Menu(menu);
                }
                let key = request.key.clone();
                form.waiting.clone_from(&key);
                let work = async move { client.hire(&request).await };
                self.request(work, move |app, hired| app.hired(&key, hired));
                return;
            }
        };
        let (request, seat) = (form.move_request(), name.clone());
        form.waiting.clone_from(&request.key);
        let work = async move { (client.relocate(seat.as_str(), &request).await, request) };
        self.request(work, move |app, (checked, request)| {
            let fleet = app.fleet.clone();
            match (
                app.form_awaiting(&request.key),
                checked,
                roster::find(&fleet, &name),
            ) {
                (Some(_), Err(failure), Some(row))
                    if failure.reason == Reason::ConfirmationRequired =>
                {
                    app.focus = Focus::Menu(Menu::relocate(row, &request));
                }
                (Some(form), checked, _) => {
                    (form.waiting, form.problem) = (None, checked.err().map(Notice::from));
                }
                (None, ..) => {}
            }
        });
    }

    fn form_awaiting(&mut self, key: &Option<String>) -> Option<&mut Form> {
        match &mut self.focus {
            Focus::Form(form) if form.waiting == *key => Some(form),
            _ => None,
        }
    }

    fn hired(&mut self, key: &Option<String>, hired: Result<Seated>) {
        let failure = match hired {
            Err(failure) => failure,
            Ok(Seated { seat, .. }) => {
                if self.form_awaiting(key).is_some() {
                    (self.focus, self.filter) = (Focus::List, Editor::default());
                    self.choose(&seat.name);
                }
                self.shelved.take_if(|form| form.waiting == *key);
                return self.notice = Some(Notice::good(format!("Hired {}", seat.name)));
            }
        };
        let form = match &mut self.focus {
            Focus::Form(form) if form.waiting == *key => Some(form),
            _ => {
                self.notice = Some(failure.clone().into());
                self.shelved.as_mut().filter(|form| form.waiting == *key)
            }
        };
        let Some(form) = form else { return };
        match failure.reason {
            Reason::InvalidName | Reason::NameTaken => form.go_to(Field::Name),
            Reason::UnknownDirectory => form.go_to(Field::Directory),
            Reason::HarnessUnavailable => form.go_to(Field::Harness),
            Reason::WorktreeFailed => form.go_to(Field::Worktree),
            _ => {}
        }
        (form.waiting, form.problem) = (None, Some(failure.into()));
    }
}

/// Does it, and says what was done.
async fn perform(client: Client, name: Name, action: Action) -> Result<String> {
    let done = match action {
        Action::Answer(seat, answer) => client
            .answer(seat.as_str(), &answer)
            .await
            .map(|_| "Answered"),
        Action::Interrupt(seat) => client.interrupt(seat.as_str()).await.map(|_| "Interrupted"),
        Action::Close(seat) => client.close(seat.as_str()).await.map(|_| "Closed"),
        Action::Dismiss => client.close(name.as_str()).await.map(|_| "Closed"),
        Action::Cancel(message) => client
            .cancel(message.as_str())
            .await
            .map(|_| "Cancelled a message to"),
        Action::Move(request) => client
            .relocate(name.as_str(), &request)
            .await
            .map(|_| "Moved"),
        Action::Hire(request) => client.hire(&request).await.map(|_| "Hired"),
        Action::Resume(request) => client
            .resume(name.as_str(), &request)
            .await
            .map(|_| "Resumed"),
        Action::ResumeElsewhere => return Ok(String::new()),
        Action::Retry(target) => client.retry(&target).await.map(|_| "Retried"),
        Action::ResumeAll(request) => {
            let Resumed { results, .. } = client.resume_all(&request).await?;
            let resumed = results.iter().filter(|it| it.failure.is_none()).count();
            let done = format!("Resumed {resumed} of {}", results.len());
            let failed = results
                .into_iter()
                .find_map(|it| Some((it.name, it.failure?)));
            let Some((name, failure)) = failed else {
                return Ok(done);
            };
            let detail = format!("{done}. {name}: {}", failure.detail);
            return Err(Failure { detail, ..failure });
        }
    }?;
    Ok(format!("{done} {name}"))
}
