//! The form that starts a run.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::widgets::{Paragraph, Widget};

use super::{in_rows, put};
use crate::config::{Theme, ThemeRole};
use crate::tui::draw::boxes::draw_palette;
use crate::tui::draw::{Frame, Words, draw_text_box, mentions, words};
use crate::tui::home::form::{Form, Part, WORKFLOWS};
use crate::tui::home::models::ModelPicker;
use crate::tui::painter::Cursor;
use crate::workflow::estimate::Estimate;

const MAX_WIDTH: u16 = 120;

pub fn draw(form: &Form, body: Rect, theme: &Theme, buffer: &mut Buffer) -> Option<Cursor> {
    let area = body.inner(Margin::new(body.width.saturating_sub(MAX_WIDTH) / 2, 0));
    let room = usize::from(area.width.saturating_sub(4));
    let workflows = choices(WORKFLOWS.iter().map(|(_, name, ..)| (*name).to_owned()), form.workflow, room);
    let workflows = [workflows, vec![words(WORKFLOWS[form.workflow].3, ThemeRole::Muted)]].concat();
    let agents = agent_rows(form, room);
    let repositories = repository_rows(form, room);
    let heights =
        [workflows.len(), agents.len(), 3, repositories.len()].map(|rows| Constraint::Length(rows as u16 + 2));
    let [workflow_box, agent_box, topic_box, repository_box] = Layout::vertical(heights).areas(area);
    let open = |part: Part, title: &str, area: Rect, buffer: &mut Buffer| {
        let (mark, border) = if form.part == part { ("▸", ThemeRole::Focus) } else { ("", ThemeRole::Border) };
        if !area.is_empty() {
            Frame { border, top: (words(format!("{mark}{title}"), ThemeRole::Accent), vec![]), ..Frame::default() }
                .draw(area, theme, buffer);
        }
        area.inner(Margin::new(2, 1))
    };
    put(&workflows, open(Part::Workflow, "Workflow", workflow_box, buffer), theme, buffer);
    put(&agents, open(Part::Agents, "Agents", agent_box, buffer), theme, buffer);
    put(&repositories, open(Part::Repository, "Repository", repository_box, buffer), theme, buffer);

    let inside = open(Part::Topic, WORKFLOWS[form.workflow].2, topic_box, buffer);
    mentions::draw(&form.topic, inside, body, theme, buffer);
    if form.part == Part::Topic && !inside.is_empty() {
        return draw_text_box(&form.topic.area, inside, buffer);
    }
    Paragraph::new(form.topic.text()).render(inside, buffer);
    form.models.as_ref().filter(|_| !area.is_empty()).and_then(|picker| draw_models(picker, area, theme, buffer))
}

fn draw_models(picker: &ModelPicker, area: Rect, theme: &Theme, buffer: &mut Buffer) -> Option<Cursor> {
    let matches = picker.palette.matches();
    let widest = matches.iter().map(|entry| entry.name.chars().count()).max().unwrap_or(0);
    let remark = if picker.is_waiting() {
        Some("Asking the agent for its models…")
    } else {
        matches.is_empty().then_some("No listed model has that name. You can still choose it as you typed it.")
    };
    draw_palette(&picker.palette, |entry| format!("{:widest$} ", entry.name), remark, area, theme, buffer)
}

/// The path comes first, so that it is in sight however many repositories there are.
fn repository_rows(form: &Form, room: usize) -> Vec<Words> {
    let names = form.repositories.iter().map(|dir| dir.file_name().unwrap_or(dir.as_os_str()).display().to_string());
    let path = form.repositories.get(form.repository).map(|dir| words(dir.display().to_string(), ThemeRole::Muted));
    path.into_iter().chain(choices(names, form.repository, room)).collect()
}

fn choices(names: impl Iterator<Item = String>, chosen: usize, room: usize) -> Vec<Words> {
    let choice = |(index, name)| {
        if index == chosen { (format!("● {name}"), ThemeRole::Key) } else { (format!("○ {name}"), ThemeRole::Text) }
    };
    spaced(names.enumerate().map(choice), room)
}

fn agent_rows(form: &Form, room: usize) -> Vec<Words> {
    if form.roster.candidates.is_empty() {
        return vec![words("None is installed. `magui doctor` says how; the demo needs none.", ThemeRole::Muted)];
    }
    let boxes = form.roster.candidates.iter().enumerate().map(|(index, agent)| {
        let is_pointed = form.part == Part::Agents && index == form.roster.pointed;
        let role = if is_pointed {
            ThemeRole::Selection
        } else if agent.ticked {
            ThemeRole::Text
        } else {
            ThemeRole::Muted
        };
        (format!("[{}] {}", if agent.ticked { 'x' } else { ' ' }, agent.name), role)
    });
    let estimate = form.estimate.as_ref().map(Estimate::to_string).unwrap_or_default();
    [spaced(boxes, room), vec![words(estimate, ThemeRole::Muted)]].concat()
}

fn spaced(items: impl Iterator<Item = (String, ThemeRole)>, room: usize) -> Vec<Words> {
    in_rows(items.map(|item| vec![item, ("  ".to_owned(), ThemeRole::Text)]), room + 2)
}
