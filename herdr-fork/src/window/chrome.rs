//! What the fork draws on top of upstream's interface: tabs, agents, pane titles and notices.

use herdr_upstream::pane::PaneState;
use herdr_upstream::ui::state_icon_style;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::bindings::Command;
use super::outline::{self, Agent, Outline, Space, Status, Tab};
use super::view::{Button, View};

const QUIET: Style = Style::new().fg(Color::DarkGray);
const NAME_LIMIT: usize = 24;

pub fn draw(view: &mut View, outline: &Outline, buffer: &mut Buffer) {
    view.buttons.clear();
    let agents = outline.agents();
    let below = view.app.state.view.terminal_area;
    let bar = Rect {
        y: 0,
        height: 1,
        ..below
    };
    let status = status_line(view, &agents);
    let width = (status.width() as u16).min(bar.width);
    let corner = Rect {
        x: bar.right() - width,
        width,
        ..bar
    };
    if let Some((space, tab)) = view.place {
        let space = &outline.spaces[space];
        let room = Rect {
            width: (bar.width - width).max(bar.width / 2),
            ..bar
        };
        tabs(view, space, tab, room, buffer);
        pane_titles(view, &space.tabs[tab], buffer);
    }
    status.render(corner, buffer);
    view.buttons.push((corner, Button::NextBlocked));
    if !view.app.state.sidebar_collapsed {
        branches(view, outline, buffer);
        agent_list(view, agents, buffer);
    }
}

fn branches(view: &View, outline: &Outline, buffer: &mut Buffer) {
    let state = &view.app.state;
    let sidebar = state.view.sidebar_rect;
    for (index, space) in outline.spaces.iter().enumerate() {
        if let Some(branch) = view
            .branches
            .get(&space.id)
            .filter(|_| state.host.tall_rows)
        {
            let row = Rect::new(
                sidebar.x,
                sidebar.y + state.row_of(index) + 2,
                sidebar.width - 1,
                1,
            );
            let branch = shortened(branch, usize::from(row.width).saturating_sub(4));
            Line::styled(format!("    {branch}"), QUIET).render(row, buffer);
        }
    }
}

fn dot(pane: &PaneState) -> Span<'static> {
    let (icon, style) = state_icon_style(pane.state, pane.seen);
    Span::styled(icon, style)
}

/// At most `width` columns of a name.
pub fn shortened(name: &str, width: usize) -> String {
    let mut name: String = name.chars().filter(|c| !c.is_control()).take(200).collect();
    if Span::raw(&name).width() > width {
        while Span::raw(&name).width() >= width && name.pop().is_some() {}
        name.push('…');
    }
    name
}

/// A notice, or else how many agents are in each state that matters.
fn status_line(view: &View, agents: &[Agent]) -> Line<'static> {
    if let Some((notice, _)) = &view.notice {
        let text = format!(" {} ", shortened(notice, 200));
        return Line::from(text.black().on_yellow());
    }
    let mut line = Line::default();
    for status in [Status::Blocked, Status::Done, Status::Working] {
        let mut same = agents.iter().filter(|a| Status::of(a.state) == status);
        if let Some(first) = same.next() {
            let count = format!(" {} {}  ", 1 + same.count(), status.word());
            line.extend([dot(first.state), Span::raw(count)]);
        }
    }
    line
}

fn tab_title(tab: &Tab) -> Line<'static> {
    let tiles = &tab.tiles;
    let mut title = Line::raw(" ");
    let agents = tiles.panes.values().filter(|pane| outline::has_agent(pane));
    if let Some(urgent) = agents.min_by_key(|pane| Status::of(pane)) {
        title.extend([dot(urgent), Span::raw(" ")]);
    }
    // A tab that nobody has named goes by its number, and by whoever is in it.
    let focused = tiles.panes.get(&tiles.layout.focused());
    let name = match focused.and_then(outline::name_of) {
        Some(name) if tiles.name.parse::<u32>().is_ok() => format!("{} {name}", tiles.name),
        _ => tiles.name.clone(),
    };
    title.push_span(shortened(&name, NAME_LIMIT));
    title.push_span(if tiles.zoomed { " [full] " } else { " " });
    title
}

fn tabs(view: &mut View, space: &Space, shown: usize, area: Rect, buffer: &mut Buffer) {
    let mut titles: Vec<_> = space.tabs.iter().map(tab_title).collect();
    titles[shown] = titles[shown]
        .clone()
        .fg(view.app.state.accent)
        .bg(Color::Indexed(237))
        .bold();

    let mut first = shown;
    let mut used = titles[shown].width();
    while first > 0 && used + titles[first - 1].width() <= usize::from(area.width) {
        first -= 1;
        used += titles[first].width();
    }
    let buttons = space.tabs.iter().map(|tab| Button::Tab(tab.id.clone()));
    let plus = (Line::styled(" + ", QUIET), Button::NewTab);
    let mut x = area.x;
    for (title, button) in titles.into_iter().zip(buttons).skip(first).chain([plus]) {
        let width = (title.width() as u16).min(area.right() - x);
        let place = Rect { x, width, ..area };
        title.render(place, buffer);
        view.buttons.push((place, button));
        x += width;
    }
}

fn pane_titles(view: &View, tab: &Tab, buffer: &mut Buffer) {
    for info in &view.app.state.view.pane_infos {
        let tiles = &tab.tiles;
        let (Some(pane), Some(runtime)) = (tiles.panes.get(&info.id), tiles.runtimes.get(&info.id))
        else {
            continue;
        };
        let top = Rect {
            y: info.rect.y,
            height: info.rect.height.min(1),
            ..info.inner_rect
        };
        if let Some(name) = outline::name_of(pane).filter(|_| info.rect != info.inner_rect) {
            let name = Span::raw(format!(" {} ", shortened(name, NAME_LIMIT)));
            let name = if info.is_focused {
                name.bold()
            } else {
                name.fg(Color::Reset)
            };
            Line::from(vec![Span::raw(" "), dot(pane), name]).render(top, buffer);
        }
        if let offset @ 1.. = runtime.scroll_offset() {
            let place = format!(" ↑ {offset}/{} ", runtime.term().screen().history_len());
            Line::from(place.black().on_yellow())
                .right_aligned()
                .render(top, buffer);
        }
    }
}

fn agent_list(view: &mut View, mut agents: Vec<Agent>, buffer: &mut Buffer) {
    let state = &view.app.state;
    let sidebar = state.view.sidebar_rect;
    // Under upstream's title, its list and a gap; above its last row.
    let top = state.list_rows() + 3;
    let room = usize::from(sidebar.height.saturating_sub(top + 1));
    if agents.is_empty() || room == 0 {
        return;
    }
    let row = |y: u16| Rect::new(sidebar.x, y, sidebar.width - 1, 1);
    Line::styled(" agents", QUIET).render(row(top - 1), buffer);
    let height = if agents.len() * 2 <= room { 2 } else { 1 };
    if agents.len() * usize::from(height) + 4 < room {
        let hints = [
            (Command::NextBlocked, "next blocked"),
            (Command::Help, "keys"),
            (Command::Detach, "detach"),
        ];
        for ((command, does), y) in hints.iter().zip(sidebar.bottom() - 5..) {
            let Some(keys) = view.settings.keys.keys_of(*command).next() else {
                continue;
            };
            let keys = format!(" {}  ", shortened(&keys, NAME_LIMIT));
            Line::from(vec![keys.fg(state.accent), Span::styled(*does, QUIET)])
                .render(row(y), buffer);
        }
    }
    if agents.len() > room {
        agents.sort_by_key(|agent| Status::of(agent.state));
        let more = format!("   and {} more", agents.len() - (room - 1));
        Line::styled(more, QUIET).render(row(top + room as u16 - 1), buffer);
        agents.truncate(room - 1);
    }
    let (focused, accent) = (view.focused_pane(), state.accent);
    for (agent, y) in agents.iter().zip((top..).step_by(height.into())) {
        let (status, dot) = (Status::of(agent.state), dot(agent.state));
        let word = Span::styled(format!("{} ", status.word()), dot.style);
        let word = if status == Status::Blocked {
            word.bold()
        } else {
            word
        };
        let width = usize::from(row(y).width).saturating_sub(4);
        let name = outline::name_of(agent.state).unwrap_or("agent");
        let name = Span::raw(format!(
            " {}",
            shortened(name, width.saturating_sub(word.width()))
        ));
        let line = match focused == Some(agent.pane) {
            true => vec![" ▸".fg(accent), dot, name.bold()],
            false => vec![Span::raw("  "), dot, name],
        };
        Line::from(line).render(row(y), buffer);
        Line::from(word).right_aligned().render(row(y), buffer);
        if height == 2 {
            let kind = agent
                .state
                .detected_agent
                .map_or("agent", |kind| kind.label());
            let about = shortened(&format!("{kind} · {}", agent.space.label), width);
            Line::styled(format!("    {about}"), QUIET).render(row(y + 1), buffer);
        }
        view.buttons
            .push((Rect { height, ..row(y) }, Button::Agent(agent.pane)));
    }
}
