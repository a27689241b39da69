use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::widgets::{Paragraph, Widget};

use super::{Frame, Words, bars, clear, draw_text_box, line, status, width, words};
use crate::config::{Action, ThemeRole};
use crate::model::format;
use crate::tui::home::{Home, Part, WORKFLOWS};
use crate::tui::painter::Cursor;

const MAX_WIDTH: u16 = 120;

pub fn draw_home(home: &Home, buffer: &mut Buffer) -> Option<Cursor> {
    let theme = &home.settings.theme;
    let whole = buffer.area;
    clear(buffer, whole, theme);
    let area = whole.inner(Margin::new(whole.width.saturating_sub(MAX_WIDTH) / 2, 0));
    let room = usize::from(area.width.saturating_sub(4));
    let tabs = workflow_rows(home, room);
    let agents = agent_rows(home, room);
    let heights = [
        Constraint::Length(1),
        Constraint::Length(tabs.len() as u16 + 2),
        Constraint::Length(agents.len() as u16 + 2),
        Constraint::Length(5),
        Constraint::Fill(1),
        Constraint::Length(1),
    ];
    let [header, workflows, roster, topic, runs, footer] = Layout::vertical(heights).areas(area);
    let put = |rows: &[Words], area: Rect, buffer: &mut Buffer| {
        rows.iter().zip(area.rows()).for_each(|(row, area)| line(row, area.width.into(), theme).render(area, buffer))
    };
    let open = |part: Part, title: &str, area: Rect, buffer: &mut Buffer| {
        let (mark, border) = if home.part == part { ("▸", ThemeRole::Focus) } else { ("", ThemeRole::Border) };
        if !area.is_empty() {
            Frame { border, top: (words(format!("{mark}{title}"), ThemeRole::Accent), vec![]), ..Frame::default() }
                .draw(area, theme, buffer);
        }
        area.inner(Margin::new(2, 1))
    };

    put(
        &[vec![(" magui ".to_owned(), ThemeRole::Bar), (format!(" {}", home.folder), ThemeRole::Muted)]],
        header,
        buffer,
    );
    put(&tabs, open(Part::Workflow, "Workflow", workflows, buffer), buffer);
    put(&agents, open(Part::Agents, "Agents", roster, buffer), buffer);

    let mut cursor = None;
    match open(Part::Topic, WORKFLOWS[home.workflow].2, topic, buffer) {
        inside if home.part == Part::Topic && !inside.is_empty() => {
            cursor = draw_text_box(&home.topic.area, inside, buffer)
        }
        inside => Paragraph::new(home.topic.text()).render(inside, buffer),
    }
    let inside = open(Part::Runs, "Recent runs", runs, buffer);
    put(&run_rows(home, inside.height.into()), inside, buffer);
    put(&[footer_words(home, area.width.into())], footer, buffer);
    cursor
}

fn workflow_rows(home: &Home, room: usize) -> Vec<Words> {
    let tabs = WORKFLOWS.iter().enumerate().map(|(index, (_, name, ..))| {
        if index == home.workflow {
            (format!("● {name}"), ThemeRole::Key)
        } else {
            (format!("○ {name}"), ThemeRole::Text)
        }
    });
    [in_rows(tabs, room), vec![words(WORKFLOWS[home.workflow].3, ThemeRole::Muted)]].concat()
}

fn agent_rows(home: &Home, room: usize) -> Vec<Words> {
    if home.agents.is_empty() {
        return vec![words("None is installed. `magui doctor` says how; the demo needs none.", ThemeRole::Muted)];
    }
    let boxes = home.agents.iter().enumerate().map(|(index, agent)| {
        let is_pointed = home.part == Part::Agents && index == home.agent;
        let role = if is_pointed {
            ThemeRole::Selection
        } else if agent.ticked {
            ThemeRole::Text
        } else {
            ThemeRole::Muted
        };
        (format!("[{}] {}", if agent.ticked { 'x' } else { ' ' }, agent.name), role)
    });
    in_rows(boxes, room)
}

fn in_rows(items: impl Iterator<Item = (String, ThemeRole)>, room: usize) -> Vec<Words> {
    let mut rows = vec![Words::new()];
    for item in items.map(|item| vec![item, ("  ".to_owned(), ThemeRole::Text)]) {
        if rows.last().is_some_and(|row| !row.is_empty() && width(row) + width(&item) > room + 2) {
            rows.push(vec![]);
        }
        rows.last_mut().into_iter().for_each(|row| row.extend(item.clone()));
    }
    rows
}

fn run_rows(home: &Home, height: usize) -> Vec<Words> {
    if home.runs.is_empty() {
        return vec![words("None yet.", ThemeRole::Muted)];
    }
    let rows =
        home.runs.iter().enumerate().skip((home.run + 1).saturating_sub(height)).take(height).map(|(index, run)| {
            let is_pointed = home.part == Part::Runs && index == home.run;
            let (status, role) = status::of_run(run.status, run.unresolved);
            let age = format::duration(Timestamp::now().duration_since(run.created).as_secs_f64());
            let title = (run.title.clone(), if is_pointed { ThemeRole::Selection } else { ThemeRole::Text });
            vec![
                (if is_pointed { "▸ " } else { "  " }.to_owned(), ThemeRole::Key),
                (format!("{status:14}"), role),
                (format!("{:12}{age:>7} ago  ", run.workflow), ThemeRole::Muted),
                title,
            ]
        });
    rows.collect()
}

fn footer_words(home: &Home, room: usize) -> Words {
    if let Some(notice) = &home.notice {
        return words(format!(" {notice}"), ThemeRole::Warning);
    }
    let mut actions = vec![(Action::Submit, if home.part == Part::Runs { "open" } else { "start" })];
    actions.extend((home.part == Part::Runs && home.can_resume()).then_some((Action::Retry, "resume")));
    actions.extend([(Action::NextPane, "next box"), (Action::Cancel, "leave")]);
    let actions: Vec<_> = actions.into_iter().map(|(action, label)| (action, label.to_owned())).collect();
    let hint = match home.part {
        Part::Workflow => " ←→ choose",
        Part::Agents => " ←→ point, Space ticks",
        Part::Topic | Part::Runs => "",
    };
    [bars::keys(&actions, &home.settings.keymap, room), words(hint, ThemeRole::Muted)].concat()
}
