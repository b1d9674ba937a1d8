//! From a method to its result.

use herdr_api::{Fork, PaneId, Pong, WorkspaceId};

use crate::config::Config;
use crate::protocol::{
    Attach, Capabilities, Handoff, Method, Prompt, Reply, Result, Split, Subscription, Zoom,
    ZoomMode,
};
use crate::session::{Key, Session};

use super::waits::Waiting;

/// A result, or what the connection must do to get one.
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every answer is the large one"
)]
pub enum Answer {
    Now(Reply),
    Wait(Waiting),
    Prompt(Prompt),
    Programs(Option<PaneId>),
    Inspection(PaneId, Option<u64>),
    Subscribe(Vec<Subscription>),
    Window(Attach),
    Stop,
    Handoff(Handoff),
}

#[deny(clippy::wildcard_enum_match_arm)]
pub fn answer(session: &mut Session, method: Method) -> Result<Answer> {
    let done = |()| Reply::Ok;
    Ok(Answer::Now(match method {
        Method::AgentPrompt(request) => return Ok(Answer::Prompt(request)),
        Method::AgentWait { target, wait } => {
            return Ok(Answer::Wait(Waiting::Agent { target, wait }));
        }
        Method::PaneWaitForOutput { watch, timeout_ms } => {
            return Ok(Answer::Wait(Waiting::Output { watch, timeout_ms }));
        }
        Method::EventsWait {
            match_event,
            timeout_ms,
        } => {
            return Ok(Answer::Wait(Waiting::Event {
                match_event,
                timeout_ms,
            }));
        }
        Method::PaneProcessInfo { pane_id } => return Ok(Answer::Programs(pane_id)),
        Method::PaneInspect {
            pane_id,
            after_revision,
        } => return Ok(Answer::Inspection(pane_id, after_revision)),
        Method::EventsSubscribe { subscriptions } => return Ok(Answer::Subscribe(subscriptions)),
        Method::WindowAttach(request) => return Ok(Answer::Window(request)),
        Method::ServerStop {} => return Ok(Answer::Stop),
        Method::ServerLiveHandoff(request) => return Ok(Answer::Handoff(request)),

        Method::Ping {} => pong(session),
        Method::SessionSnapshot {} => Reply::SessionSnapshot {
            snapshot: session.snapshot(),
        },
        Method::NotificationShow(notification) => session.notify(notification)?,
        Method::ServerReloadConfig {} => match Config::load() {
            Ok(config) => {
                session.config = config;
                Reply::ConfigReload {
                    status: "applied",
                    diagnostics: Vec::new(),
                }
            }
            Err(problem) => Reply::ConfigReload {
                status: "failed",
                diagnostics: vec![problem],
            },
        },

        Method::WorkspaceCreate { label, pane } => {
            let key = session.create_workspace(label, pane)?;
            let place = session.place_of(key);
            let workspace = session.workspace_record(place.workspace);
            Reply::WorkspaceCreated {
                workspace,
                tab: session.tab_record(place),
                root_pane: session.pane_record(key),
            }
        }
        Method::WorkspaceList {} => Reply::WorkspaceList {
            workspaces: session.workspace_records(),
        },
        Method::WorkspaceGet { workspace_id } => on_workspace(session, &workspace_id, |_, _| {})?,
        Method::WorkspaceFocus { workspace_id } => {
            on_workspace(session, &workspace_id, |session, at| {
                session.focus_tab(session.active_tab(at))
            })?
        }
        Method::WorkspaceRename {
            workspace_id,
            label,
        } => on_workspace(session, &workspace_id, |session, at| {
            session.rename_workspace(at, label)
        })?,
        Method::WorkspaceMove {
            workspace_id,
            insert_index,
        } => Reply::WorkspaceList {
            workspaces: session
                .move_workspace(session.find_workspace(&workspace_id)?, insert_index)?,
        },
        Method::WorkspaceClose { workspace_id } => session
            .find_workspace(&workspace_id)
            .map(|at| session.close_workspace(at))
            .map(done)?,

        Method::TabCreate {
            workspace_id,
            label,
            pane,
        } => {
            let key = session.create_tab(
                session.workspace_or_focused(workspace_id.as_ref())?,
                label,
                pane,
            )?;
            Reply::TabCreated {
                tab: session.tab_record(session.place_of(key)),
                root_pane: session.pane_record(key),
            }
        }
        Method::TabList { workspace_id } => {
            let places = session.places(only(session, workspace_id)?);
            Reply::TabList {
                tabs: places.map(|place| session.tab_record(place)).collect(),
            }
        }
        Method::TabGet { tab_id } => Reply::TabInfo {
            tab: session.tab_record(session.find_tab(&tab_id)?),
        },
        Method::TabFocus { tab_id } => {
            let place = session.find_tab(&tab_id)?;
            session.focus_tab(place);
            Reply::TabInfo {
                tab: session.tab_record(place),
            }
        }
        Method::TabRename { tab_id, label } => {
            let place = session.find_tab(&tab_id)?;
            session.rename_tab(place, label);
            Reply::TabInfo {
                tab: session.tab_record(place),
            }
        }
        Method::TabMove {
            tab_id,
            insert_index,
        } => Reply::TabList {
            tabs: session.move_tab(session.find_tab(&tab_id)?, insert_index)?,
        },
        Method::TabClose { tab_id } => session
            .find_tab(&tab_id)
            .map(|place| session.close_tab(place))
            .map(done)?,

        Method::PaneSplit(request) => split(session, request)?,
        Method::PaneList { workspace_id } => {
            let keys = session.pane_keys(only(session, workspace_id)?);
            Reply::PaneList {
                panes: keys.map(|key| session.pane_record(key)).collect(),
            }
        }
        Method::PaneCurrent { caller_pane_id } => Reply::PaneCurrent {
            pane: session.pane_record(session.pane_or_focused(caller_pane_id.as_ref())?),
        },
        Method::PaneGet { pane_id } => on_pane(session, &pane_id, |_, _| {})?,
        Method::PaneFocus { pane_id } => on_pane(session, &pane_id, Session::focus_pane)?,
        Method::PaneRename { pane_id, label } => on_pane(session, &pane_id, |session, key| {
            session.rename_pane(key, label)
        })?,
        Method::PaneClose { pane_id } => session
            .find_pane(&pane_id)
            .map(|key| session.close_pane(key))
            .map(done)?,
        Method::PaneLayout { pane_id } => Reply::PaneLayout {
            layout: session
                .layout_record(session.place_of(session.pane_or_focused(pane_id.as_ref())?)),
        },
        Method::PaneZoom { pane_id, mode } => zoom(session, pane_id, mode)?,
        Method::PaneNeighbor { pane_id, direction } => Reply::PaneNeighbor {
            neighbor: session.neighbor(session.pane_or_focused(pane_id.as_ref())?, direction),
        },
        Method::PaneEdges { pane_id } => Reply::PaneEdges {
            edges: session.edges(session.pane_or_focused(pane_id.as_ref())?),
        },
        Method::PaneFocusDirection { pane_id, direction } => Reply::PaneFocusDirection {
            focus: session.focus_beside(session.pane_or_focused(pane_id.as_ref())?, direction),
        },
        Method::PaneResize {
            pane_id,
            direction,
            amount,
        } => Reply::PaneResize {
            resize: session.resize_pane(
                session.pane_or_focused(pane_id.as_ref())?,
                direction,
                amount,
            ),
        },
        Method::PaneSwap(request) => Reply::PaneSwap {
            swap: session.swap(request)?,
        },
        Method::PaneMove {
            pane_id,
            destination,
            focus,
        } => Reply::PaneMove {
            move_result: session
                .move_pane(session.find_pane(&pane_id)?, destination, focus)?
                .into(),
        },
        Method::PaneSendText { pane_id, text } => session.panes[&session.find_pane(&pane_id)?]
            .write(text.as_bytes())
            .map(done)?,
        Method::PaneSendKeys { pane_id, keys } => session.panes[&session.find_pane(&pane_id)?]
            .send_input("", &keys)
            .map(done)?,
        Method::PaneSendInput {
            pane_id,
            text,
            keys,
        } => session.panes[&session.find_pane(&pane_id)?]
            .send_input(&text, &keys)
            .map(done)?,
        Method::PaneSendGuarded {
            pane_id,
            text,
            keys,
            guard,
        } => session
            .send_guarded(session.find_pane(&pane_id)?, &text, &keys, &guard)
            .map(done)?,
        Method::PanePasteLines {
            pane_id,
            text,
            guard,
        } => session
            .paste_lines(session.find_pane(&pane_id)?, &text, &guard)
            .map(done)?,
        Method::PaneSubmit { pane_id, guard } => session
            .submit(session.find_pane(&pane_id)?, &guard)
            .map(done)?,
        Method::PaneRead { pane_id, read } => Reply::PaneRead {
            read: session.read(session.find_pane(&pane_id)?, read),
        },

        Method::PaneReportAgent {
            by,
            state,
            session: named,
            ..
        } => session.report_agent(&by, Some(state), named).map(done)?,
        Method::PaneReportAgentSession { by, session: named } => {
            session.report_agent(&by, None, named).map(done)?
        }
        Method::PaneReleaseAgent(by) => session.release_agent(&by).map(done)?,
        Method::PaneClearAgentAuthority {
            pane_id,
            source,
            seq,
        } => session
            .clear_agent_authority(&pane_id, source.as_deref(), seq)
            .map(done)?,
        Method::PaneReportMetadata(report) => session.report_metadata(report).map(done)?,

        Method::AgentList {} => {
            let keys = session
                .pane_keys(None)
                .filter(|key| session.panes[key].occupant.exists());
            Reply::AgentList {
                agents: keys.map(|key| session.agent_record(key)).collect(),
            }
        }
        Method::AgentGet { target } => Reply::AgentInfo {
            agent: session.agent_record(session.find_agent(&target)?),
        },
        Method::AgentFocus { target } => {
            let key = session.find_agent(&target)?;
            session.focus_pane(key);
            Reply::AgentInfo {
                agent: session.agent_record(key),
            }
        }
        Method::AgentRename { target, name } => {
            let key = session.find_agent(&target)?;
            session.rename_agent(key, name)?;
            Reply::AgentInfo {
                agent: session.agent_record(key),
            }
        }
        Method::AgentRead { target, read } => Reply::PaneRead {
            read: session.read(session.find_agent(&target)?, read),
        },
        Method::AgentSendKeys { target, keys } => {
            let pane = &session.panes[&session.find_agent(&target)?];
            pane.check_takes_keys()?;
            pane.send_input("", &keys).map(done)?
        }
        Method::AgentStart(start) => {
            let (key, argv) = session.start_agent(start)?;
            Reply::AgentStarted {
                agent: session.agent_record(key),
                argv,
            }
        }
    }))
}

fn pong(session: &Session) -> Reply {
    let fork = Fork {
        commit: session.build.fork_commit.into(),
        features: session.features.names(),
    };
    Reply::Pong {
        pong: Pong {
            version: session.build.version.into(),
            protocol: herdr_api::PROTOCOL,
            fork: session.features.any().then_some(fork),
        },
        capabilities: Capabilities {
            live_handoff: true,
            detached_server_daemon: true,
        },
    }
}

fn only(session: &Session, workspace: Option<WorkspaceId>) -> Result<Option<usize>> {
    workspace.map(|id| session.find_workspace(&id)).transpose()
}

fn on_workspace(
    session: &mut Session,
    id: &WorkspaceId,
    act: impl FnOnce(&mut Session, usize),
) -> Result<Reply> {
    let at = session.find_workspace(id)?;
    act(session, at);
    Ok(Reply::WorkspaceInfo {
        workspace: session.workspace_record(at),
    })
}

fn on_pane(
    session: &mut Session,
    id: &PaneId,
    act: impl FnOnce(&mut Session, Key),
) -> Result<Reply> {
    let key = session.find_pane(id)?;
    act(session, key);
    Ok(Reply::PaneInfo {
        pane: session.pane_record(key),
    })
}

fn split(session: &mut Session, request: Split) -> Result<Reply> {
    let target = match (&request.target_pane_id, &request.workspace_id) {
        (None, Some(id)) => session
            .tab(session.active_tab(session.find_workspace(id)?))
            .tiles
            .layout
            .focused(),
        (pane, _) => session.pane_or_focused(pane.as_ref())?,
    };
    let key = session.split(
        target,
        request.direction,
        request.ratio.unwrap_or(0.5),
        request.pane,
    )?;
    Ok(Reply::PaneInfo {
        pane: session.pane_record(key),
    })
}

fn zoom(session: &mut Session, pane: Option<PaneId>, mode: ZoomMode) -> Result<Reply> {
    let key = session.pane_or_focused(pane.as_ref())?;
    let (place, focus_changed) = (session.place_of(key), session.focused_pane() != Some(key));
    session.focus_pane(key);
    let tiles = &session.tab(place).tiles;
    let reason = match (mode, tiles.zoomed) {
        _ if tiles.panes.len() == 1 => Some("single_pane"),
        (ZoomMode::On, true) => Some("already_zoomed"),
        (ZoomMode::Off, false) => Some("already_unzoomed"),
        _ => None,
    };
    let zoom_changed = reason.is_none();
    if zoom_changed {
        session.zoom(place, !tiles.zoomed);
    }
    let (layout, pane_id) = (session.layout_record(place), session.panes[&key].id.clone());
    let zoom = Zoom {
        focused_pane_id: pane_id.clone(),
        pane_id,
        zoomed: layout.zoomed,
        changed: zoom_changed || focus_changed,
        zoom_changed,
        focus_changed,
        reason,
        layout,
    };
    Ok(Reply::PaneZoom { zoom })
}
