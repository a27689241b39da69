//! `review-pr` and `review`: one review, posted or printed.

mod definition;

use serde::Serialize;

pub use self::definition::*;

use super::posting::{self, Draft, Posted};
use super::review::{Panel, Review, Verdict, blocking_in_words, curate, sarif, seat_reviewers};
use super::subject::{Hosted, Subject};
use crate::engine::Run;
use crate::model::{Choice, Context, Error, Finding, Gate, Miss, Outcome, ProjectCommands, Result, Status};
use crate::workflow::transcript::Transcript;

#[derive(Serialize)]
struct ReviewResult<'a> {
    #[serde(flatten)]
    review: &'a Review,
    commit: &'a str,
    verdict: Verdict,
    unresolved: bool,
    pull: Option<String>,
    posted: Option<String>,
}

pub async fn of_pull(
    run: &Run,
    PullParams { pull, no_post, options }: PullParams,
    project_commands: ProjectCommands,
) -> Result<Outcome> {
    let seats = seat_reviewers(run);
    conduct(Subject::open(run, project_commands, Some(&pull), None).await?, seats, !no_post, options).await
}

pub async fn of_local(
    run: &Run,
    LocalParams { base, options }: LocalParams,
    project_commands: ProjectCommands,
) -> Result<Outcome> {
    let seats = seat_reviewers(run);
    conduct(Subject::open(run, project_commands, None, base.as_deref()).await?, seats, false, options).await
}

async fn conduct(subject: Subject<'_>, seats: Vec<String>, posts: bool, options: Options) -> Result<Outcome> {
    let run = subject.worktrees.run;
    let panel = Panel { worktrees: &subject.worktrees, seats, run_checks: options.run_checks };
    let sarif_file = options.sarif.map(|path| run.spec().dir.join(path));
    if let Some(path) =
        sarif_file.as_ref().filter(|path| path.is_dir() || !path.parent().is_some_and(std::path::Path::is_dir))
    {
        return Err(Error::usage(format!("cannot write {}", path.display()))
            .hint("give --sarif a file in a folder that exists"));
    }
    let mut review = panel.review(1, &subject.brief, if posts { &["post"] } else { &[] }).await?;
    let mut posted = None;
    if review.error.is_none() && !review.stopped && (review.verdict() != Verdict::Inconclusive) {
        let destination = if posts { subject.hosted.as_ref() } else { None };
        match settle(run, &mut review, destination).await {
            Ok(done) => posted = done,
            Err(error) => review.error = Some(error),
        }
    }
    if posts && posted.is_none() && review.error.is_none() {
        run.miss("post", Miss::Skipped);
    }
    if let Some(path) = sarif_file {
        let written =
            std::fs::write(&path, format!("{:#}\n", sarif(&review))).cannot(format_args!("write {}", path.display()));
        review.error = review.error.or(written.err());
    }

    let ending = match &posted {
        Some(Posted { url: Some(url) }) => format!("\n\nPosted: {url}"),
        Some(Posted { url: None }) => "\n\nNothing new was found, so nothing was posted.".to_owned(),
        None => if posts { "\n\nNothing was posted." } else { "" }.to_owned(),
    };
    let report = format!("# Review of {}\n\n{}{ending}", subject.title(), review.markdown());

    if review.error.is_none() {
        Transcript::in_run_folder(run).add(&report);
        run.say_result(format!("{}{ending}", review.summary()));
    }
    let error = review.error.take().or_else(|| review.why_inconclusive());
    let status = if review.stopped { Status::Stopped } else { Status::Done };
    let verdict = review.verdict();
    let unresolved = verdict == Verdict::Findings;
    let result = ReviewResult {
        review: &review,
        commit: &review.commit,
        verdict,
        unresolved,
        pull: subject.hosted.map(|hosted| hosted.pull.url),
        posted: posted.and_then(|posted| posted.url),
    };
    Ok(Outcome::of(error.map_or(Ok(status), Err), report, result).with_work(None, unresolved))
}

/// Lets the user go over the findings, and posts them if there is somewhere to.
async fn settle(run: &Run, review: &mut Review, hosted: Option<&Hosted>) -> Result<Option<Posted>> {
    let ask = |key, findings: &[Finding]| {
        let blocking = blocking_in_words(findings);
        let gate =
            Gate::new(key, format!("{blocking}. You can dismiss any, or change their severity."), Choice::Continue);
        gate.offer(Choice::Continue, if hosted.is_some() { "see the review" } else { "finish" })
            .offer(Choice::Stop, "stop")
    };
    run.phase(if hosted.is_some() { "post" } else { "findings" }, &[]);
    for visit in 1.. {
        review.stopped =
            !review.findings.is_empty() && curate(run, 1, visit, &mut review.findings, ask).await == Choice::Stop;
        if review.stopped || review.verdict() == Verdict::Inconclusive {
            break;
        }
        let Some(Hosted { pull, feedback, .. }) = hosted else { break };
        let draft = Draft::new(review, feedback, true, &run.secrets());
        if draft.is_old {
            return Ok(Some(Posted { url: None }));
        }
        let key = format!("preview/{visit}");
        let title = "The review, as it will be posted";
        if visit == 1 {
            run.say_part_of_report(key, title, draft.preview());
        } else {
            run.say(key, title, draft.preview());
        }
        let gate = Gate::new(format!("post/{visit}"), format!("Post this review on {}?", pull.url), Choice::Allow);
        let gate =
            gate.offer(Choice::Allow, "post it").offer(Choice::Refuse, "do not post").offer(Choice::Stop, "stop");
        let gate = if review.findings.is_empty() { gate } else { gate.offer(Choice::Redo, "back to the findings") };
        match run.gate(gate).await.choice {
            Choice::Redo => continue,
            Choice::Allow if !run.is_stopped_before("post") => {
                let retry = |error: Error| Error {
                    hint: Some(format!("`magui resume {}` posts it without reviewing again", run.spec().id)),
                    ..error
                };
                return run.effect("post", posting::post(pull, review, &run.secrets())).await.map(Some).map_err(retry);
            }
            choice => review.stopped = choice != Choice::Refuse,
        }
        break;
    }
    Ok(None)
}
