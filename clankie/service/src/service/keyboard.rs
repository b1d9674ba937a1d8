//! Seeing a seat's screen, and pressing its keys for the owner.

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    AnswerRequest, Caller, ChannelReply, ChannelRequest, Hook, KeysRequest, Name, PaneId, Peek,
    not_a_seat,
};

use super::Service;

impl Service {
    pub async fn peek(&self, name: &Name, lines: Option<u32>) -> Result<Peek> {
        self.refresh(name).await;
        // Stock herdr reads history by scrolling the agent, which must not happen during a paste.
        let handle = self.handle(name)?;
        let _desk = handle.desk.lock().await;
        let seat = self.seat(name)?;
        let text = self.session().text(&seat.pane_id, lines).await?;
        Ok(Peek {
            name: seat.name,
            status: seat.status,
            text,
            dialog: seat.dialog,
        })
    }

    pub async fn keys(&self, name: &Name, request: &KeysRequest) -> Result<()> {
        let handle = self.handle(name)?;
        handle
            .desk
            .lock()
            .await
            .press(&request.keys, request.fingerprint.as_deref())
            .await?;
        handle.refresh().await;
        Ok(())
    }

    pub async fn interrupt(&self, name: &Name, by: Option<&Name>) -> Result<()> {
        let handle = self.handle(name)?;
        handle.desk.lock().await.interrupt(by).await?;
        handle.refresh().await;
        Ok(())
    }

    pub async fn answer(&self, name: &Name, request: &AnswerRequest) -> Result<()> {
        let handle = self.handle(name)?;
        handle
            .desk
            .lock()
            .await
            .answer(&request.fingerprint, request.choice)
            .await?;
        handle.refresh().await;
        Ok(())
    }

    /// Waits for what the seat in `pane` has for its channel server.
    pub async fn channel(&self, pane: PaneId, request: ChannelRequest) -> Result<ChannelReply> {
        let socket = request.socket_path.clone();
        // A pane that the owner has moved has another id than the one in its environment.
        let name = self
            .seated(|seat| seat.pid == Some(request.pid))
            .or_else(|| self.seat_of(&Caller { pane, socket }))
            .ok_or_else(not_a_seat)?;
        let reply = self.handle(&name)?.listen(request);
        reply.await.map_err(|_| self.no_seat(&name))
    }

    /// Passes a hook to its seat, and returns whether it had one in the fleet.
    pub fn hook(&self, target: &str, hook: Hook) -> bool {
        let pane = self
            .resolve(target)
            .and_then(|name| self.seat(&name))
            .map(|seat| seat.pane_id);
        let caller = Caller {
            pane: pane.unwrap_or(PaneId(String::new())),
            socket: hook.socket_path.clone(),
        };
        let handle = self
            .seat_of(&caller)
            .and_then(|name| self.handle(&name).ok());
        handle.map(|handle| handle.hook(hook)).is_some()
    }
}

/// Refuses a worker, so that one agent does not approve another's dialog by accident.
pub fn owner_only(caller: Option<&Name>, what: &str) -> Result<()> {
    caller.map_or(Ok(()), |caller| {
        Err(Failure::new(
            Reason::OwnerOnly,
            format!("{what} is for the owner, and this is {caller}'s pane"),
            "ask the owner to do it from a terminal of their own",
        ))
    })
}
