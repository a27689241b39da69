//! The results in their order, for the dashboard and for the report.

use super::judging::Judgement;
use super::runner::Runner;
use crate::model::{Detail, Entrant, Table, text};

pub(super) struct Standings<'a> {
    /// The best comes first.
    pub runners: &'a [Runner],
    pub judgements: &'a [Judgement],
}

impl Standings<'_> {
    pub fn table(&self) -> Table {
        let mut table = Entrant::table(self.runners.iter().map(|runner| &runner.entrant));
        for (row, runner) in table.rows.iter_mut().zip(self.runners) {
            let judged = self.judgements.iter().filter(|judgement| judgement.order.contains(&runner.entrant.seat));
            let ballots: Vec<String> = judged.map(|judgement| self.ballot(judgement)).collect();
            let blocks = runner.entrant.why.iter().cloned().chain(Some(ballots.join("\n")));
            let blocks: Vec<String> = blocks.filter(|block| !block.is_empty()).collect();
            row.detail.extend((!blocks.is_empty()).then(|| Detail::Markdown(blocks.join("\n\n"))));
        }
        table
    }

    pub fn markdown(&self) -> String {
        let table = Entrant::table(self.runners.iter().map(|runner| &runner.entrant));
        let headings = table.columns[1..].iter().map(|name| name[..1].to_uppercase() + &name[1..]);
        let headings = ["Agent".to_owned()].into_iter().chain(headings).chain(["Branch".to_owned()]).collect();
        let rows = table.rows.into_iter().zip(self.runners).map(|(row, runner)| {
            let branch = runner.branch.clone().unwrap_or_else(|| "-".to_owned());
            row.cells.into_iter().map(|cell| cell.text).chain([branch]).collect()
        });
        let remarks = self.runners.iter().flat_map(|Runner { entrant, .. }| {
            let remarks = entrant.failure.iter().chain(&entrant.flags);
            remarks.map(|remark| format!("- {}: {}", entrant.name, text::one_line(remark, 300)))
        });
        let ballots: Vec<String> = self.judgements.iter().map(|judgement| self.ballot(judgement)).collect();
        let blocks = [
            self.runners[0].entrant.why.clone().unwrap_or_default(),
            markdown_table(headings, rows),
            remarks.collect::<Vec<_>>().join("\n"),
            section("Judges", &ballots.join("\n")),
        ];
        blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    /// A judge knew the results only by numbers, so its words come with what those stood for.
    fn ballot(&self, judgement: &Judgement) -> String {
        let numbered = |seat: &String| {
            let number = judgement.shown.iter().position(|shown| shown == seat).unwrap_or_default() + 1;
            let name = self.name(seat);
            if judgement.reason.is_empty() { name.to_owned() } else { format!("{name} (its answer {number})") }
        };
        let order: Vec<String> = judgement.order.iter().map(numbered).collect();
        let reason = if judgement.reason.is_empty() { ".".to_owned() } else { format!(": \"{}\"", judgement.reason) };
        format!("- {} put {} above {}{reason}", judgement.judge, order[0], order[1..].join(", then "))
    }

    fn name<'a>(&'a self, seat: &'a str) -> &'a str {
        self.runners.iter().find(|runner| runner.entrant.seat == seat).map_or(seat, |runner| &runner.entrant.name)
    }
}

fn section(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("## {title}\n\n{body}") }
}

fn markdown_table(headings: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        let cells: Vec<String> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
        format!("| {} |", cells.join(" | "))
    };
    let rule = "|---".repeat(headings.len()) + "|";
    [line(headings), rule].into_iter().chain(rows.map(line)).collect::<Vec<_>>().join("\n")
}
