//! The one way to reach a seat's actor.

use clankie_core::failure::Result;
use clankie_core::model::{
    Answer, Answered, ChannelReply, ChannelRequest, Hook, HookReply, HookRequest, KeysRequest,
    LinkOrders, LinkReport, MessageId, Name, TurnFate,
};
use tokio::sync::{mpsc, oneshot};

pub type Reply<T> = oneshot::Sender<Result<T>>;

pub enum Command {
    /// Something may have changed.
    Wake,
    /// Neither of these two may call for a look at its pane.
    FeedGrew,
    SeenWorking,
    /// Answered after a fresh look.
    Look(Reply<()>),
    /// Answered once whatever is due has gone out, or has to wait.
    Settle(Reply<()>),
    Hook(Hook),
    Channel(ChannelPoll),
    Link(Box<LinkPoll>),
    Keys(KeysRequest, Reply<()>),
    /// A slash command, with its slash.
    Slash(String, Reply<()>),
    Request(RequestPoll),

    Answer(Answer, Reply<Answered>),
    /// With the worker that asks, if the owner does not.
    Interrupt(Option<Name>, Reply<TurnFate>),
    /// The last so many lines.
    History(u32, Reply<String>),
    Cancel(MessageId, Reply<()>),
    /// Closes the pane of a persona that is closing, moving or starting over.
    Close(Reply<()>),
    /// Gives up the seat, for this reason, and leaves its pane alone.
    Lose(String, Reply<()>),
    /// Ends the actor between two steps, for a service that is stopping.
    Retire(Reply<()>),
}

/// A channel server that waits for an event.
pub struct ChannelPoll {
    pub request: ChannelRequest,
    pub reply: Reply<ChannelReply>,
}

/// A hook that waits for the owner's decision.
pub struct RequestPoll {
    pub hook: HookRequest,
    pub reply: Reply<HookReply>,
}

/// A native lane's report, which waits for orders.
pub struct LinkPoll {
    pub report: LinkReport,
    /// The process at the other end of the socket.
    pub peer: u32,
    pub reply: Reply<LinkOrders>,
}

#[derive(Clone)]
pub struct Mailbox(mpsc::UnboundedSender<Command>);

impl Mailbox {
    pub fn open() -> (Self, mpsc::UnboundedReceiver<Command>) {
        let (sender, commands) = mpsc::unbounded_channel();
        (Self(sender), commands)
    }

    pub fn tell(&self, command: Command) {
        let _ = self.0.send(command);
    }

    pub fn wake(&self) {
        self.tell(Command::Wake);
    }

    /// None if the seat has gone before it answered.
    pub async fn ask<T>(&self, command: impl FnOnce(Reply<T>) -> Command) -> Option<Result<T>> {
        let (reply, answer) = oneshot::channel();
        self.tell(command(reply));
        answer.await.ok()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.same_channel(&other.0)
    }
}
