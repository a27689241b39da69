//! One iteration: review, choose, fix, test, commit, push, answer.

use serde::Serialize;
use serde_json::json;

use super::requests::{self, Request};
use super::{End, FIXER, Mender};
use crate::engine::{Ask, Place};
use crate::git::Diff;
use crate::github::inert;
use crate::model::{Access, Choice, Ending, Error, Execution, Finding, Gate, Note, Result, Standing, format, text};
use crate::workflow::code::review::{Brief, curate, take_match};
use crate::workflow::code::review_pr::inconclusive;
use crate::workflow::code::subject::Hosted;
use crate::workflow::code::workshop::Job;
use crate::workflow::code::{REPAIRS, is_halted, tests_in_words};
use crate::workflow::{prompts, reading};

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
    claim: Option<bool>,
    #[serde(skip)]
    request: Option<Request>,
}

impl Iteration {
    pub fn caveat(&self) -> String {
        tests_in_words(self.tests.as_ref(), &self.flags)
    }

    fn message(&self) -> String {
        let fixed: Vec<&Finding> = self.items.iter().filter(|item| item.fixed).map(|item| &item.finding).collect();
        let subject = match fixed[..] {
            [only] => format!("Fix: {}", text::one_line(&only.title, 66)),
            _ => "Fix what the review found".to_owned(),
        };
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

impl Mender<'_> {
    /// `Some` once the loop is to end.
    pub(super) async fn iterate(&mut self, number: u32, is_last_look: bool) -> Result<Option<End>> {
        self.look(number).await?;
        let fixed = self.iterations.iter().flat_map(|iteration| &iteration.items).filter(|item| item.fixed);
        let mut fixed: Vec<&Finding> = fixed.map(|item| &item.finding).collect();
        let blocking = || self.review.findings.iter().filter(|finding| finding.blocks());
        match () {
            () if self.review.stopped => return Ok(Some(End::Stopped)),
            () if blocking().any(|finding| take_match(&mut fixed, finding, |old| old).is_some()) => {
                return Ok(Some(End::FindingReturned));
            }
            () if is_last_look && blocking().next().is_some() => return Ok(Some(End::IterationLimit)),
            () => {}
        }
        let Some(items) = self.choose(number).await else { return Ok(Some(End::Stopped)) };
        if items.is_empty() {
            return inconclusive(&self.review).map_or(Ok(Some(self.end_with_nothing_to_do())), Err);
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
        let mut dismissed = self.dismissed.clone();
        for finding in &mut self.review.findings {
            finding.dismissed = take_match(&mut dismissed, finding, |old| old).is_some();
        }
        self.review.error.take().map_or(Ok(()), Err)
    }

    /// Shows the findings with people's requests, and returns those to fix; `None` if the user stops.
    async fn choose(&mut self, number: u32) -> Option<Vec<Item>> {
        let mut requests = std::mem::take(&mut self.requests);
        // A thread that magui opened belongs to the finding that it is about.
        let (mut own, others): (Vec<_>, Vec<_>) = requests
            .drain(..)
            .partition(|request| request.thread.as_ref().is_some_and(|thread| thread.comments[0].is_from_magui()));
        let mut listed = self.review.findings.clone();
        let mut sources: Vec<Option<Request>> =
            listed.iter().map(|finding| take_match(&mut own, finding, |request| &request.finding)).collect();
        for (id, request) in
            (listed.iter().map(|finding| finding.id).max().unwrap_or(0) + 1..).zip(own.into_iter().chain(others))
        {
            let excerpt = request
                .finding
                .path
                .as_ref()
                .zip(request.finding.line)
                .and_then(|(path, line)| self.review.diff.file(path)?.around(line, 6));
            listed.push(Finding { id, excerpt: excerpt.unwrap_or_default(), ..request.finding.clone() });
            sources.push(Some(request));
        }
        let is_due = |finding: &Finding| finding.blocks() || finding.state == Standing::Requested && finding.stands();
        let ask = |key, findings: &[Finding]| {
            let question = format!(
                "Fix {}? Dismiss or regrade any first.",
                format::plural(findings.iter().filter(|finding| is_due(finding)).count(), "item")
            );
            Gate::new(key, question, Choice::Finish)
                .offer(Choice::Continue, "fix them")
                .offer(Choice::Stop, "stop")
                .steerable()
        };
        let choice = if listed.iter().any(is_due) {
            curate(self.subject.shop.run, number, 1, &mut listed, ask).await
        } else {
            Choice::Finish
        };
        let found = self.review.findings.len();
        self.review.findings.clone_from_slice(&listed[..found]);
        self.dismissed.extend(listed.iter().filter(|finding| finding.dismissed).cloned());

        let mut items = vec![];
        for (finding, request) in listed.into_iter().zip(sources).filter(|(finding, _)| is_due(finding)) {
            match request {
                // Only a person's key, never the unattended choice, lets a stranger direct the fixer.
                Some(request) if !request.has_standing && choice != Choice::Continue => self.left_alone.push(request),
                request => items.push(Item { finding, fixed: false, note: String::new(), claim: None, request }),
            }
        }
        (choice != Choice::Stop).then_some(items)
    }

    async fn fix_and_publish(&mut self, number: u32) -> Result<Option<End>> {
        let (shop, run) = (&self.subject.shop, self.subject.shop.run);
        run.phase(&format!("fix {number}"), &["test", "review"]);
        if self.bench.is_none() {
            self.bench = Some(shop.bench("fix", &self.head).await?);
        }
        run.sit(&format!("fix/{number}"), FIXER, Place { dir: shop.folder("fix")?, access: Access::Edit }).await;
        let (mut turn, mut repairs, mut failure) = (1, 0, None);
        loop {
            if self.have_it_fixed(number, turn, failure.take()).await? {
                return Ok(Some(End::Stopped));
            }
            let diff = shop.repo().diff(&self.head, self.work()).await?;
            if diff.0.is_empty() {
                return Ok(Some(End::NoProgress));
            }
            failure = self.try_out(&format!("{number}/{turn}"), &diff).await?;
            match &failure {
                Some(failed) if failed.ending == Ending::Stopped => return Ok(Some(End::Stopped)),
                Some(failed) if repairs == REPAIRS || !shop.can_be_repaired(failed).await? => {
                    return Ok(Some(End::TestsFailed));
                }
                Some(_) => repairs += 1,
                None => {
                    let key = format!("publish/{number}/{turn}");
                    match self.offer(&key, &diff).await {
                        Choice::Stop => return Ok(Some(End::Stopped)),
                        // A steer sends the fixer back to work.
                        _ if !run.steering(&key).is_empty() => {}
                        choice => return self.publish(number, choice != Choice::Refuse).await,
                    }
                }
            }
            turn += 1;
        }
    }

    /// Returns whether the user stopped the run.
    async fn have_it_fixed(&mut self, number: u32, turn: u32, failure: Option<Execution>) -> Result<bool> {
        let (shop, key) = (&self.subject.shop, format!("fix/{number}#{turn}"));
        let (bench, iteration) = self.bench.as_mut().zip(self.iterations.last_mut()).expect("the iteration has begun");
        let findings: Vec<&Finding> = iteration.items.iter().map(|item| &item.finding).collect();
        let values = json!({
            "description": self.subject.brief.description, "findings": findings, "again": turn > 1, "failure": failure,
            "test": shop.chores.test, "steering": prompts::guidance(shop.run, &key, FIXER),
        });
        let title = if turn == 1 { format!("Fix {number}") } else { format!("Fix {number}, turn {turn}") };
        let ask = Ask::new(FIXER, prompts::render(shop.run, "code-fix", values)?);
        let closed = shop
            .edit(
                bench,
                Job {
                    key: &key,
                    title: &title,
                    ask,
                    message: "Work in progress on the review's findings",
                    required: true,
                },
            )
            .await?;

        let (_, data) = reading::split(closed.answer().unwrap_or_default(), &["items"]);
        for said in data["items"].as_array().into_iter().flatten() {
            let is_meant = |item: &&mut Item| reading::number(&said["id"]) == Some(item.finding.id);
            if let Some(item) = iteration.items.iter_mut().find(is_meant) {
                (item.claim, item.note) =
                    (said["fixed"].as_bool(), reading::phrase(&said["note"], 500).unwrap_or_default());
            }
        }
        Ok(closed.stopped)
    }

    /// Runs the tests and the proven findings' checks, and returns the first that fails.
    async fn try_out(&mut self, attempt: &str, diff: &Diff) -> Result<Option<Execution>> {
        let shop = &self.subject.shop;
        let (bench, iteration) = self.bench.as_mut().zip(self.iterations.last_mut()).expect("the iteration has begun");
        shop.run.phase(&format!("test {}", iteration.number), &["review"]);
        iteration.flags = shop.test_flags(diff);
        iteration.flags.iter().for_each(|flag| shop.run.warn(format!("In fix {}, {flag}.", iteration.number)));
        iteration.tests =
            shop.test(&format!("test/{attempt}"), &format!("Tests of fix {}", iteration.number), &bench.commit).await?;
        if let Some(failed) = iteration.tests.clone().filter(|tests| !tests.passed()) {
            return Ok(Some(failed));
        }
        for Item { finding, fixed, claim, request, .. } in &mut iteration.items {
            if let Some(script) = finding.check.as_ref().filter(|_| finding.state == Standing::Proven) {
                let checked = shop
                    .check(
                        &format!("recheck/{attempt}/{}", finding.id),
                        &format!("Check of finding {}, again", finding.id),
                        script,
                        &bench.commit,
                    )
                    .await?;
                if !checked.passed() {
                    iteration.tests = Some(checked.clone());
                    return Ok(Some(checked));
                }
            }
            // The next review has the last word on a finding. A person is told "fixed" only on the fixer's word and git's.
            let is_touched = finding.path.as_ref().is_none_or(|path| diff.file(path).is_some());
            *fixed = finding.state == Standing::Proven
                || if request.is_some() { *claim == Some(true) && is_touched } else { claim.unwrap_or(is_touched) };
        }
        Ok(None)
    }

    async fn offer(&self, key: &str, diff: &Diff) -> Choice {
        let (run, iteration) = (self.subject.shop.run, self.iterations.last().expect("the iteration has begun"));
        run.note(key, Note::Diff { title: format!("Fix {}", iteration.number), patch: diff.patch() });
        let facts = format!("{}. {}", diff.summary(), iteration.caveat());
        let gate = match self.subject.hosted.as_ref().filter(|_| self.pushes) {
            Some(Hosted { pull, .. }) => {
                Gate::new(key, format!("Push this to {}? {facts}", pull.head_branch), Choice::Continue)
                    .offer(Choice::Continue, "push")
                    .offer(Choice::Refuse, "keep it local")
            }
            None => Gate::new(key, format!("Keep this, and review again? {facts}"), Choice::Continue)
                .offer(Choice::Continue, "continue"),
        };
        run.gate(gate.offer(Choice::Stop, "stop").steerable()).await.choice
    }

    async fn publish(&mut self, number: u32, may_push: bool) -> Result<Option<End>> {
        let (shop, run) = (&self.subject.shop, self.subject.shop.run);
        let (bench, iteration) = self.bench.as_mut().zip(self.iterations.last_mut()).expect("the iteration has begun");
        let committing = async {
            shop.repo()
                .commit_for_user(&shop.repo().tree_of(&bench.commit).await?, &[&self.head], &iteration.message())
                .await
        };
        let commit: String = run.effect(&format!("commit/{number}"), committing).await?;
        (bench.commit, iteration.commit) = (commit.clone(), Some(commit.clone()));
        let before = std::mem::replace(&mut self.head, commit.clone());
        let Some(Hosted { pull, head: Some(remote), .. }) = &self.subject.hosted else { return Ok(None) };
        self.keep_branch().await?;
        let key = format!("push/{number}");
        match () {
            () if !self.pushes => return Ok(None),
            () if !may_push => return Ok(Some(End::NotPushed)),
            () if is_halted(run, &key) => return Ok(Some(End::Stopped)),
            () => run.sync().await,
        }
        let pushing = async {
            match shop.repo().head_of(remote, &pull.head_branch).await? {
                Some(theirs) if theirs == before => {
                    shop.repo().push(remote, &commit, &pull.head_branch, false).await.map(|()| true)
                }
                theirs => Ok(theirs.as_ref() == Some(&commit)),
            }
        };
        let again = |error: Error| {
            error.hint(format!("`magui resume {}` tries again, and repeats nothing that is done", run.spec().id))
        };
        let iteration = self.iterations.last_mut().expect("the iteration has begun");
        iteration.pushed = run.effect(&key, pushing).await.map_err(again)?;
        if !iteration.pushed {
            return Ok(Some(End::HeadMoved));
        }
        run.say(&key, "Pushed", format!("{commit:.7} is on {}.", pull.head_branch));
        let met: Vec<_> = iteration
            .items
            .iter()
            .filter(|item| item.fixed)
            .filter_map(|item| Some((item.request.as_ref()?, item.note.as_str())))
            .collect();
        let key = format!("answers/{number}");
        if !met.is_empty() && !is_halted(run, &key) {
            run.effect(&key, requests::answer(run, pull, &commit, &met)).await.map_err(again)?;
        }
        Ok(None)
    }

    async fn has_head_moved(&self, key: &str) -> Result<bool> {
        let Some(Hosted { pull, head: Some(remote), .. }) = self.subject.hosted.as_ref().filter(|_| self.pushes) else {
            return Ok(false);
        };
        let shop = &self.subject.shop;
        Ok(shop.run.effect(key, shop.repo().head_of(remote, &pull.head_branch)).await?.as_ref() != Some(&self.head))
    }
}
