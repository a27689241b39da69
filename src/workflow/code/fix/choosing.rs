//! What the fixer is given: the findings, people's requests and what fails, less those that the user takes out.

use super::FixLoop;
use super::iteration::Item;
use super::requests::Request;
use crate::model::{Choice, Finding, Gate, Severity, Standing, Steer, format, text};
use crate::workflow::code::review::{curate, fit, match_earlier};

impl FixLoop<'_> {
    /// Whether the journal already has an iteration's list. A release that read less may have made it, and it stays.
    pub(super) fn has_chosen(&self, number: u32) -> bool {
        self.subject.worktrees.run.state().noted.contains(&format!("findings/{number}/shown-1-1"))
    }

    /// A steer that no step has taken asks for a change to a pull request, even if nothing else is wrong with it.
    pub(super) fn steers_as_requests(&self, number: u32) -> Vec<Finding> {
        let run = self.subject.worktrees.run;
        let key = format!("requests/{number}");
        let is_past = self.has_chosen(number) && !run.state().steering_taken.contains_key(&key);
        if self.subject.hosted.is_none() || is_past {
            return vec![];
        }
        let request = |steer: Steer| Finding {
            severity: Severity::Major,
            title: text::one_line(&steer.text, 100),
            detail: steer.text,
            raised_by: vec!["the user".to_owned()],
            state: Standing::Requested,
            ..Finding::default()
        };
        run.steering_due_to(&key, super::FIXER).into_iter().map(request).collect()
    }

    /// Shows the findings with people's requests, and returns those to fix; `None` if the user stops.
    pub(super) async fn choose(&mut self, number: u32, failures: Vec<Finding>) -> Option<Vec<Item>> {
        // A thread that magui opened belongs to the finding that it is about.
        let (own, others): (Vec<_>, Vec<_>) = std::mem::take(&mut self.requests)
            .into_iter()
            .partition(|request| request.thread.as_ref().is_some_and(|thread| thread.comments[0].is_from_magui()));
        let mut listed = self.review.findings.clone();
        let matches = match_earlier(&listed, own.iter().map(|request| &request.finding), fit);
        let mut own: Vec<Option<Request>> = own.into_iter().map(Some).collect();
        let mut sources: Vec<Option<Request>> = matches.into_iter().map(|index| own[index?].take()).collect();
        let next_id = |listed: &[Finding]| listed.iter().map(|finding| finding.id).max().unwrap_or(0) + 1;
        for (id, request) in (next_id(&listed)..).zip(own.into_iter().flatten().chain(others)) {
            let excerpt = request.finding.path.as_ref().map(|path| self.review.excerpt(path, request.finding.line));
            // A stranger directs the fixer only if a person picks that very request.
            let excerpt = excerpt.unwrap_or_default();
            let dismissed = !request.has_standing;
            listed.push(Finding { id, excerpt, dismissed, ..request.finding.clone() });
            sources.push(Some(request));
        }
        for (id, failure) in (next_id(&listed)..).zip(failures) {
            let dismissed = self.dismissed.iter().any(|old| old.title == failure.title);
            listed.push(Finding { id, dismissed, ..failure });
            sources.push(None);
        }
        let is_due = |finding: &Finding| finding.blocks() || finding.state == Standing::Requested && finding.stands();
        let strangers =
            listed.iter().filter(|finding| finding.state == Standing::Requested && finding.dismissed).count();
        let remark = format!(" Strangers' requests ({strangers}) begin dismissed.");
        let ask = |key, findings: &[Finding]| {
            let question = format!(
                "Fix {}? You can dismiss any first.{}",
                format::plural(findings.iter().filter(|finding| is_due(finding)).count(), "item"),
                if strangers > 0 { &remark } else { "" }
            );
            Gate::new(key, question, Choice::Finish)
                .offer(Choice::Continue, "fix them")
                .offer(Choice::Stop, "stop")
                .steerable()
        };
        let choice = if strangers > 0 || listed.iter().any(is_due) {
            curate(self.subject.worktrees.run, number, 1, &mut listed, ask).await
        } else {
            Choice::Finish
        };
        let found = self.review.findings.len();
        self.review.findings.clone_from_slice(&listed[..found]);

        let mut items = vec![];
        for (finding, request) in listed.into_iter().zip(sources) {
            match request {
                Some(request) if !request.has_standing && finding.dismissed && finding.state == Standing::Requested => {
                    self.left_alone.push(request)
                }
                _ if finding.dismissed => self.dismissed.push(finding),
                _ if !is_due(&finding) => {}
                request => items.push(Item::new(finding, request)),
            }
        }
        (choice != Choice::Stop).then_some(items)
    }
}
