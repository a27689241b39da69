//! One iteration, from its review to whether the loop goes on.

use serde::Serialize;

use super::requests::Request;
use super::{End, FixLoop};
use crate::github::inert;
use crate::model::{Execution, Finding, Result, Standing, text};
use crate::workflow::code::review::{Brief, take_match};
use crate::workflow::code::wording::tests_in_words;
use crate::workflow::code::worktrees::CommitStyle;

#[derive(Default, Serialize)]
pub struct Iteration {
    pub number: u32,
    pub items: Vec<Item>,
    /// The last run of the tests; `None` if there was none.
    pub tests: Option<Execution>,
    pub flags: Vec<String>,
    /// `None` if the work did not pass.
    pub commit: Option<String>,
    pub pushed: bool,
    /// The fixer's subject for the commit.
    #[serde(skip)]
    pub subject: Option<String>,
    /// As the user last saw it.
    #[serde(skip)]
    pub commit_message: String,
}

/// One thing that the fixer was given.
#[derive(Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub finding: Finding,
    pub fixed: bool,
    /// What the fixer said of it.
    pub note: String,
    /// Whether the fixer said that it had fixed it, if it said either.
    #[serde(skip)]
    pub claim: Option<bool>,
    #[serde(skip)]
    pub request: Option<Request>,
}

impl Iteration {
    pub fn caveat(&self) -> String {
        tests_in_words(self.tests.as_ref(), &self.flags)
    }

    pub fn message(&self, style: &CommitStyle) -> String {
        let fixed: Vec<&Finding> = self.items.iter().filter(|item| item.fixed).map(|item| &item.finding).collect();
        let subject = match fixed[..] {
            [only] => format!("Fix: {}", text::one_line(&only.title, 66)),
            _ => "Fix what the review found".to_owned(),
        };
        let subject = self.subject.clone().unwrap_or_else(|| style.subject(&subject));
        let lines = fixed.iter().map(|finding| {
            format!("- {} ({}; raised by {})\n", finding.title, finding.place(), finding.raised_by.join(", "))
        });
        inert(&format!(
            "{subject}\n\n{}\n{}",
            lines.collect::<String>(),
            self.flags.iter().map(|flag| format!("Note, {flag}\n")).collect::<String>()
        ))
    }
}

impl FixLoop<'_> {
    /// `Some` once the loop is to end.
    pub(super) async fn iterate(&mut self, number: u32, is_last_look: bool) -> Result<Option<End>> {
        self.look(number).await?;
        let fixed = self.iterations.iter_mut().flat_map(|iteration| &mut iteration.items).filter(|item| item.fixed);
        let mut fixed = fixed.collect::<Vec<_>>();
        let mut has_returned = false;
        let blocking = || self.review.findings.iter().filter(|finding| finding.blocks());
        for item in blocking().filter_map(|finding| take_match(&mut fixed, finding, |item| &item.finding)) {
            item.fixed = false;
            item.note = "a later review found it again".to_owned();
            has_returned = true;
        }
        match () {
            () if self.review.stopped => return Ok(Some(End::Stopped)),
            () if has_returned => return Ok(Some(End::FindingReturned)),
            () if is_last_look && blocking().next().is_some() => return Ok(Some(End::IterationLimit)),
            () => {}
        }
        let Some(items) = self.choose(number).await else { return Ok(Some(End::Stopped)) };
        if items.is_empty() {
            return self.review.why_inconclusive().map_or(Ok(Some(self.end_with_nothing_to_do())), Err);
        }
        if self.has_head_moved(&format!("head/{number}")).await? {
            return Ok(Some(End::HeadMoved));
        }
        self.iterations.push(Iteration { number, items, ..Iteration::default() });
        let ended = self.fix_and_publish(number).await;
        let iteration = self.iterations.last().expect("it was just added");
        let unmet = iteration
            .items
            .iter()
            .filter(|item| item.finding.state == Standing::Requested && !(item.fixed && iteration.commit.is_some()));
        self.unmet.extend(unmet.map(|item| Finding { reason: item.note.clone(), ..item.finding.clone() }));
        Ok(ended?.map(|end| if end == End::NoProgress { self.end_with_nothing_to_do() } else { end }))
    }

    fn end_with_nothing_to_do(&self) -> End {
        match [&self.review.findings, &self.unmet].map(|findings| findings.iter().any(Finding::blocks)) {
            [true, _] => End::NoProgress,
            [_, true] => End::RequestsRemain,
            _ => End::Clean,
        }
    }

    async fn look(&mut self, number: u32) -> Result<()> {
        let first = &self.subject.brief;
        let tried = self
            .iterations
            .iter()
            .flat_map(|iteration| &iteration.items)
            .map(|item| &item.finding)
            .filter(|finding| finding.state != Standing::Requested);
        let brief = Brief {
            head: self.head.clone(),
            earlier: first.earlier.iter().chain(tried).cloned().collect(),
            ..first.clone()
        };
        self.review = self.panel.review(number, &brief, &["fix", "test"]).await?;
        self.review.dismiss_again(self.dismissed.clone());
        self.review.error.take().map_or(Ok(()), Err)
    }
}
