//! What a collab came to.

use serde::Serialize;

use super::crew::Part;
use super::discussion::Discussion;
use super::halt::{Going, Halt};
use super::role::CollabRole;
use super::whole::Whole;
use super::{Params, Progress};
use crate::model::{Finding, Outcome, RunSpec, Status, format, text};
use crate::workflow::Workflow;
use crate::workflow::code::review::Verdict;
use crate::workflow::code::wording::{cost_list, last_words, tests_in_words};
use crate::workflow::code::worktrees::{Delivery, Worktrees};
use crate::workflow::transcript::{Transcript, nested};

const MAX_FILES_NAMED: usize = 30;

#[derive(Serialize)]
struct CollabResult<'a> {
    kind: Kind,
    roles: Roles<'a>,
    discussion: Option<&'a Discussion>,
    contract: Option<&'a String>,
    verdict: Option<Verdict>,
    findings: &'a [Finding],
    unresolved: bool,
    #[serde(flatten)]
    whole: &'a Whole,
    #[serde(flatten)]
    delivery: &'a Delivery,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Opinion,
    Build,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Roles<'a> {
    Planned(&'a [CollabRole]),
    Built(&'a [Part]),
}

/// Whether a run is a collab whose task asked for an opinion, so that it ended with its discussion.
pub fn is_opinion(spec: &RunSpec, outcome: &Outcome) -> bool {
    spec.workflow == Params::DEFINITION.name && outcome.result["kind"] == serde_json::json!(Kind::Opinion)
}

impl Progress {
    pub(super) fn outcome(self, worktrees: &Worktrees, task: &str, ended: Going, delivery: &Delivery) -> Outcome {
        let run = worktrees.run;
        let Self { plan, discussion, parts: built, whole } = &self;
        let stands = match &ended {
            Ok(()) if plan.is_opinion => discussion.verdict(),
            Ok(()) => whole.caveat(),
            Err(Halt::Stopped) => "You stopped the run.".to_owned(),
            Err(Halt::Failed(_)) if delivery.error.is_some() => whole.caveat(),
            Err(Halt::Failed(_)) if delivery.branch.is_some() => format!("The run ended early. {}", whole.caveat()),
            Err(Halt::Failed(_)) => "The run ended early.".to_owned(),
        };
        let headline = format!("{stands} {}", delivery.report).trim_end().to_owned();
        let tests = whole.commit.as_ref().map(|_| {
            let conflicts = Some(whole.conflicts.join(", ")).filter(|paths| !paths.is_empty());
            let facts = [
                conflicts.map(|paths| format!("Conflicts were resolved in {paths}.")),
                Some(whole.mended.join(", "))
                    .filter(|paths| !paths.is_empty())
                    .map(|paths| format!("Repairs and fixes changed {paths}.")),
                Some(tests_in_words(whole.tests.as_ref(), &whole.flags) + worktrees.baseline_in_words()),
                (whole.repairs > 0)
                    .then(|| format!("That is after {}.", format::plural(whole.repairs as usize, "repair"))),
                whole.tests.as_ref().filter(|tests| !tests.passed()).map(|tests| format!("\n\n{}", last_words(tests))),
            ];
            facts.into_iter().flatten().collect::<Vec<_>>().join(" ")
        });
        let sections = [
            ("Plan", plan.markdown(run)),
            ("Discussion", discussion.markdown()),
            (if plan.is_opinion { "Answer" } else { "Contract" }, nested(&discussion.contract, 2)),
            ("Files", parts(built)),
            ("Tests", tests.unwrap_or_default() + &whole.test_changes.markdown()),
            ("Review", whole.review.as_ref().map(|review| review.markdown()).unwrap_or_default()),
            ("Cost", cost_list(run)),
        ];
        let sections = sections.iter().filter(|(_, body)| !body.is_empty());
        let mut report = format!("# {}\n\n{headline}", worktrees.heading(task));
        report.extend(sections.map(|(title, body)| format!("\n\n## {title}\n\n{}", body.trim_end())));

        let unresolved = whole.is_unresolved();
        let result = CollabResult {
            kind: if plan.is_opinion { Kind::Opinion } else { Kind::Build },
            roles: if built.is_empty() { Roles::Planned(&plan.roles) } else { Roles::Built(built) },
            discussion: (discussion.rounds > 0).then_some(discussion),
            contract: (!discussion.contract.is_empty()).then_some(&discussion.contract),
            verdict: whole.commit.is_some().then(|| whole.verdict()),
            findings: whole.review.as_ref().map_or(&[][..], |review| &review.findings),
            unresolved,
            whole,
            delivery,
        };
        let ending = match ended {
            Ok(()) => Ok(Status::Done),
            Err(Halt::Stopped) => Ok(Status::Stopped),
            Err(Halt::Failed(error)) => Err(error),
        };
        if let Ok(status) = ending {
            Transcript::in_run_folder(run).add(&report);
            if !plan.is_opinion || status == Status::Stopped {
                run.say_result(headline);
            }
        }
        Outcome::of(ending, report, result).with_work(delivery.commit.clone(), unresolved)
    }
}

impl Discussion {
    fn markdown(&self) -> String {
        if self.rounds == 0 {
            return String::new();
        }
        let statements = self.statements.iter().map(|said| {
            let open: String = said.open.iter().map(|point| format!("\n- Open: {point}")).collect();
            let heading = format!("Round {}, {}: {}", said.round, said.role, said.position.to_lowercase());
            format!("\n\n### {heading}\n\n{}\n{open}", nested(&said.text, 3)).trim_end().to_owned()
        });
        format!("{}\n\n{}", self.verdict(), self.open_list()).trim_end().to_owned() + &statements.collect::<String>()
    }
}

/// Each role's files, as git saw them change.
pub fn parts(parts: &[Part]) -> String {
    let part = |part: &Part| {
        let files = part.files.iter().take(MAX_FILES_NAMED).map(|file| {
            let from = file.renamed_from.as_ref().map(|old| format!(" from `{}`", text::one_line(old, 200)));
            format!("`{}` ({}{})", text::one_line(&file.path, 200), file.change, from.unwrap_or_default())
        });
        let more = part.files.len().checked_sub(MAX_FILES_NAMED).filter(|&more| more > 0);
        let files: Vec<String> = files.chain(more.map(|more| format!("{more} more"))).collect();
        let files = if files.is_empty() { "no files".to_owned() } else { files.join(", ") };
        let flags: String = part.flags.iter().map(|flag| format!(" **Flagged:** {flag}.")).collect();
        format!("- **{}** ({}): {files}.{flags}\n", part.role.name, part.role.agent)
    };
    parts.iter().map(part).collect()
}
