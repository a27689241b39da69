//! The results in their order, for the dashboard and for the report.

use super::grid::{Grid, TestSet};
use super::judging::Judgement;
use super::runner::Runner;
use crate::model::{Detail, Entrant, Table, format, text};

pub(super) struct Standings<'a> {
    /// The best comes first.
    pub runners: &'a [Runner],
    pub grid: &'a Grid,
    pub judgements: &'a [Judgement],
}

impl Standings<'_> {
    pub fn table(&self) -> Table {
        let mut table = Entrant::table(self.runners.iter().map(|runner| &runner.entrant));
        for (row, runner) in table.rows.iter_mut().zip(self.runners) {
            let judged = self.judgements.iter().filter(|judgement| judgement.order.contains(&runner.entrant.seat));
            let ballots: Vec<String> = judged.map(|judgement| self.ballot(judgement)).collect();
            let Entrant { why, seat, .. } = &runner.entrant;
            let text =
                paragraphs([why.clone().unwrap_or_default(), self.grid(), self.failures(seat), ballots.join("\n")]);
            row.detail.extend((!text.is_empty()).then_some(Detail::Markdown(text)));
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
        let failures = self.runners.iter().map(|runner| self.failures(&runner.entrant.seat));
        paragraphs([
            self.runners[0].entrant.why.clone().unwrap_or_default(),
            text::markdown_table(headings, rows),
            remarks.collect::<Vec<_>>().join("\n"),
            section("Each result's new tests", &paragraphs([self.grid()].into_iter().chain(failures))),
            section("Judges", &ballots.join("\n")),
        ])
    }

    /// A row for each result, and a column for each author's tests.
    fn grid(&self) -> String {
        let set_of = |runner: &Runner| self.grid.0.iter().find(|set| set.author == runner.entrant.seat);
        let (idle, sets): (Vec<&TestSet>, Vec<_>) =
            self.runners.iter().filter_map(set_of).partition(|set| set.tests.is_empty());
        let headings = sets.iter().map(|set| format!("Tests of {}", self.name(&set.author)));
        let finished = self.runners.iter().map(|runner| &runner.entrant).filter(|entrant| entrant.failure.is_none());
        let rows = finished.map(|entrant| {
            [entrant.name.clone()].into_iter().chain(sets.iter().map(|set| set.cell(&entrant.seat))).collect()
        });
        let mut blocks = vec![];
        if !sets.is_empty() {
            blocks.push(text::markdown_table(["Code of".to_owned()].into_iter().chain(headings).collect(), rows));
        }
        if !idle.is_empty() {
            let authors = format::list(idle.iter().map(|set| self.name(&set.author)));
            blocks.push(format!(
                "The new tests of {authors} are not used: none both fails before the change and passes after it."
            ));
        }
        paragraphs(blocks)
    }

    /// Which of the others' tests a result fails.
    fn failures(&self, seat: &str) -> String {
        let sentence = |set: &TestSet| {
            let tests = set.scorecard(seat)?.failed_tests()?;
            Some(format!("Of the tests of {}, {} fails {tests}.", self.name(&set.author), self.name(seat)))
        };
        self.grid.0.iter().filter_map(sentence).collect::<Vec<_>>().join(" ")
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

fn paragraphs(blocks: impl IntoIterator<Item = String>) -> String {
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn section(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("## {title}\n\n{body}") }
}
