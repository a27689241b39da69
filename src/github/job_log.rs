//! Why a check failed: the part of its job's log that matters, or its annotations.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Deserialize;

use super::{Check, CheckSource, Pull, gh};
use crate::blocking::unblock;
use crate::model::{Result, format, text};

const MAX_EXCERPT_BYTES: usize = 12_000;
const MAX_LINE_BYTES: usize = 400;
const MAX_COMMAND_LINES: usize = 8;
const LAST_LINES: usize = 25;
const LINES_BEFORE_A_FAULT: usize = 2;
const LINES_AFTER_A_FAULT: usize = 10;
const MAX_ANNOTATIONS: usize = 30;
/// The runner's own marks.
const STEP_START: &str = "##[group]Run ";
const GROUP_END: &str = "##[endgroup]";
const ERROR: &str = "##[error]";

#[derive(Deserialize)]
struct Annotation {
    path: String,
    start_line: Option<u32>,
    message: Option<String>,
}

impl Pull {
    /// Empty for a check that has nothing to tell but its summary.
    pub async fn check_output(&self, check: &Check) -> Result<String> {
        match check.source {
            // A check run that a workflow makes by itself looks like a job, and has no log.
            CheckSource::Job(id) => match self.job_log(id).await {
                Ok(log) => Ok(unblock(move || excerpt(&String::from_utf8_lossy(&log))).await),
                Err(error) => self.annotations(id).await.ok().filter(|found| !found.is_empty()).ok_or(error),
            },
            CheckSource::App(id) => self.annotations(id).await,
            CheckSource::Status | CheckSource::Workflow | CheckSource::Expected => Ok(String::new()),
        }
    }

    /// `gh run view --log` would refuse until every other job of the run has ended.
    async fn job_log(&self, id: u64) -> Result<Vec<u8>> {
        let path = format!("repos/{}/actions/jobs/{id}/logs", self.repo);
        let args = ["api", "--hostname", &self.host, &path];
        // A new gh prints no coloured log without this flag, and an old one does not know it.
        match gh::bytes("/".as_ref(), &[&args[..], &["--allow-escape-sequences"]].concat()).await {
            Err(error) if error.message.contains("unknown flag") => gh::bytes("/".as_ref(), &args).await,
            log => log,
        }
    }

    async fn annotations(&self, id: u64) -> Result<String> {
        let found: Vec<Annotation> = self.items(&format!("check-runs/{id}/annotations?per_page=100"), ".[]").await?;
        let line = |Annotation { path, start_line, message }: &Annotation| {
            let line = format!("{path}:{}: {}", start_line.unwrap_or(1), message.as_deref().unwrap_or_default());
            text::one_line(&line, MAX_LINE_BYTES)
        };
        Ok(found.iter().take(MAX_ANNOTATIONS).map(line).collect::<Vec<_>>().join("\n"))
    }
}

/// The steps that failed. Of long ones it keeps the command, the end, and the lines around the first faults.
fn excerpt(log: &str) -> String {
    let lines: Vec<String> = log.trim_start_matches('\u{feff}').lines().map(plain).collect();
    // A step that may fail is followed by others, so the last one is the likeliest cause.
    let steps: Vec<Range<usize>> = failed_steps(&lines).into_iter().rev().collect();
    let commands = steps
        .iter()
        .flat_map(|step| step.clone().take(MAX_COMMAND_LINES).take_while(|&index| lines[index] != GROUP_END));
    let ends = steps.iter().flat_map(|step| step.clone().rev().take(LAST_LINES));
    let faults = steps.iter().flat_map(|step| {
        let around = |index: usize| {
            index.saturating_sub(LINES_BEFORE_A_FAULT).max(step.start)..(index + LINES_AFTER_A_FAULT + 1).min(step.end)
        };
        step.clone().filter(|&index| tells_of_a_fault(&lines[index])).flat_map(around)
    });
    let rest = steps.iter().flat_map(|step| step.clone().rev());

    let mut kept = BTreeSet::new();
    let mut bytes = 0;
    for index in commands.chain(ends).chain(faults).chain(rest) {
        if kept.insert(index) {
            bytes += lines[index].len() + 1;
        }
        if bytes > MAX_EXCERPT_BYTES {
            break;
        }
    }

    let mut shown = vec![];
    let mut next = kept.first().copied().unwrap_or_default();
    for index in kept {
        if index > next {
            shown.push(format!("[{} left out]", format::plural(index - next, "line")));
        }
        if lines[index] != GROUP_END {
            shown.push(lines[index].trim_start_matches("##[group]").to_owned());
        }
        next = index + 1;
    }
    shown.join("\n")
}

/// Each from its start to its last error. With no error, it is all that comes before the clean-up.
fn failed_steps(lines: &[String]) -> Vec<Range<usize>> {
    let mut steps: Vec<Range<usize>> = vec![];
    let mut start = 0;
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with(STEP_START) {
            start = index;
        } else if line.starts_with(ERROR) {
            steps.pop_if(|last| last.start == start);
            steps.push(start..index + 1);
        }
    }
    if steps.is_empty() {
        steps.push(0..lines.iter().position(|line| line == "Post job cleanup.").unwrap_or(lines.len()));
    }
    steps
}

/// A line without its time, its colours and what a progress bar drew over.
fn plain(line: &str) -> String {
    let is_time = |word: &str| word.ends_with('Z') && word.parse::<jiff::Timestamp>().is_ok();
    let line = match line.split_once(' ') {
        Some((time, rest)) if is_time(time) => rest,
        _ => line,
    };
    let line = text::printable(line.trim_end().rsplit('\r').next().unwrap_or_default());
    line[..line.floor_char_boundary(MAX_LINE_BYTES)].to_owned()
}

fn tells_of_a_fault(line: &str) -> bool {
    static FAULT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i:\berror(\[\w+\]| TS\d+)?:|\bfatal:)|\w(Error|Exception)\b|\bFAIL(ED|URE)?\b|##\[error\]|panicked at|^panic:|^not ok |^Traceback|^E  |[✗✕✖●]";
        Regex::new(pattern).expect("a valid pattern")
    });
    FAULT.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(step: &str) -> String {
        let job = format!(
            "##[group]Run actions/checkout@v4\n##[endgroup]\nSyncing repository\n##[group]Run cargo test\n##[endgroup]\n\
             {step}\n##[error]Process completed with exit code 101.\nPost job cleanup.\nCleaning up orphan processes"
        );
        job.lines().fold("\u{feff}".to_owned(), |log, line| log + "2025-01-01T00:00:00.1234567Z " + line + "\r\n")
    }

    #[test]
    fn only_the_failed_step_is_kept_without_times_or_colours() {
        let kept = excerpt(&log("10%\r100%\n\x1b[31merror\x1b[0m: no"));
        assert_eq!(kept, "Run cargo test\n100%\nerror: no\n##[error]Process completed with exit code 101.");
    }

    #[test]
    fn a_fault_in_the_middle_of_a_long_step_is_kept() {
        let passes = "test parser::reports_an_error ... ok\n".repeat(5000);
        let kept = excerpt(&log(&format!("{passes}thread 'a' panicked at a.rs:3:\n  left: 1\n{passes}1 failed")));
        for part in ["Run cargo test", "panicked at a.rs:3:\n  left: 1", "lines left out]", "1 failed"] {
            assert!(kept.contains(part), "{part} in {kept}");
        }
        assert!(kept.len() < MAX_EXCERPT_BYTES + 1000);
    }

    #[test]
    fn a_log_with_no_error_gives_its_end() {
        assert_eq!(excerpt("compiling\nKilled\nPost job cleanup.\ngit version"), "compiling\nKilled");
        assert_eq!(excerpt(""), "");
    }
}
