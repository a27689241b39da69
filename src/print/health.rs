//! What `magui agents`, `status` and `doctor` print.

use jiff::Timestamp;

use super::lists;
use crate::app::health::{Diagnosis, Examination, Live, Overview, Report};
use crate::app::live_check::{Call, LiveCheck, WriteTest};
use crate::app::models::AgentModels;
use crate::model::columns::aligned;
use crate::model::{Need, QuotaUse, SubscriptionUse, format, text};
use crate::sandbox::Choice;

pub fn agents(found: &Examination) -> String {
    agent_table(found) + &problem_lines(found)
}

pub fn models(agents: &[AgentModels]) -> String {
    if agents.is_empty() {
        return "No agent that can list its models is set up. `magui doctor` says how to set one up.\n".to_owned();
    }
    let rows = agents.iter().flat_map(|AgentModels { agent, models, .. }| {
        models.iter().map(move |model| [format!("{agent}:{}", model.id), model.description.clone()])
    });
    let problems: String = agents.iter().flat_map(|agent| &agent.problem).map(|what| format!("✗ {what}\n")).collect();
    aligned(["AGENT:MODEL", "DESCRIPTION"], rows) + &text::printable(&problems)
}

pub fn status(Overview { mut examination, runs, scorecard }: Overview) -> String {
    examination.agents.retain(|report| report.installed || report.in_roster);
    let runs = if runs.is_empty() { "No runs yet.\n".to_owned() } else { lists::runs(&runs) };
    let quotas = subscription_table(&examination.subscriptions) + &quota_lines(&examination.quotas);
    let scores = lists::scorecard(&scorecard);
    format!("{}{quotas}\n{runs}{scores}{}", agent_table(&examination), problem_lines(&examination))
}

pub fn diagnosis(Diagnosis { examination: found, live, sandbox, grants }: &Diagnosis) -> String {
    let mut text = agent_table(found) + &version_remarks(found) + &quota_lines(&found.quotas);
    text += &subscription_table(&found.subscriptions);
    text += &sandbox_lines(sandbox, grants);
    match live {
        None => {}
        Some(Live::Checked(checks)) => text += &format!("\n{}", live_table(checks)),
        Some(Live::NoAgentReady) => text += "\nNo agent was called, since none is ready.\n",
        Some(Live::UnreadableSettings) => text += "\nNo agent was called, since the settings cannot be read.\n",
    }
    text += &problem_lines(found);
    if found.problems.is_empty() {
        text += "\nNo problems found.\n";
    }
    text
}

fn subscription_table(logins: &[SubscriptionUse]) -> String {
    if logins.is_empty() {
        return String::new();
    }
    let rows = logins.iter().flat_map(|login| {
        let age = format::duration(Timestamp::now().duration_since(login.reported_at).as_secs_f64());
        login.windows.0.iter().map(move |window| {
            let used = format!("{}%{}", window.percent, if window.mark().is_some() { " !" } else { "" });
            [login.agent.clone(), window.name(), used, format::date_and_time(window.resets_at), format!("{age} ago")]
        })
    });
    format!("\n{}", aligned(["SUBSCRIPTION", "LIMIT", "USED", "RESETS", "REPORTED"], rows))
}

pub fn quota_lines(quotas: &[QuotaUse]) -> String {
    let lines: String =
        quotas.iter().map(|quota| format!("{}{quota}.\n", if quota.mark().is_some() { "! " } else { "" })).collect();
    if lines.is_empty() { lines } else { format!("\n{}", text::printable(&lines)) }
}

fn sandbox_lines(choice: &Choice, grants: &[Need]) -> String {
    let mut lines = match &choice.mechanism {
        Some(mechanism) => format!("\nCommands run in a sandbox made with {}.\n", mechanism.name()),
        None => "\n! There is no sandbox, so you are asked before an agent's command runs.\n".to_owned(),
    };
    lines.extend(choice.problems.iter().map(|problem| format!("  {problem}.\n")));
    if let Some(remedy) = choice.remedy {
        lines += &format!("  For the stronger sandbox, {remedy}.\n");
    }
    if !grants.is_empty() {
        let allowed: Vec<String> = grants.iter().map(Need::to_string).collect();
        lines += &format!("  This project may reach {}. `magui trust --revoke` withdraws that.\n", allowed.join(", "));
    }
    text::printable(&lines).into_owned()
}

fn version_remarks(found: &Examination) -> String {
    let remark = |report: &Report| {
        let (installed, tested) = report.version.as_ref().zip(report.newer_than_tested)?;
        Some(format!("! {} {installed} is newer than {tested}, which magui was tested with.\n", report.name))
    };
    text::printable(&found.agents.iter().filter_map(remark).collect::<String>()).into_owned()
}

fn agent_table(found: &Examination) -> String {
    let row = |report: &Report| {
        let login = match (report.logged_in, report.set_up) {
            _ if !report.installed || matches!(report.cli, "command" | "acp" | "a2a") => "-",
            (Some(true), _) => "logged in",
            (None, true) => "set up",
            _ => "none",
        };
        let seat = [
            (found.roster.contains(&report.id), "roster"),
            (found.moderator.as_ref() == Some(&report.id), "moderator"),
            (!report.enabled, "disabled"),
            (report.untested, "untested"),
            (report.unconfined, "unconfined"),
        ];
        let seat: Vec<&str> = seat.into_iter().filter_map(|(is, word)| is.then_some(word)).collect();
        let state = report.problem.as_ref().map_or("✓ ready".to_owned(), |problem| {
            format!("{} {}", if report.installed { "✗" } else { "○" }, problem.remedy)
        });
        let version =
            report.version.clone().unwrap_or_else(|| if report.installed { "-" } else { "not installed" }.to_owned());
        [report.id.clone(), report.name.clone(), version, login.to_owned(), seat.join(", "), state]
    };
    let source =
        found.roster_source.as_ref().map(|source| format!("\nThe roster is from {}.\n", text::printable(source)));
    aligned(["AGENT", "NAME", "VERSION", "LOGIN", "SEAT", "STATE"], found.agents.iter().map(row))
        + &source.unwrap_or_default()
        + &found.roster_notes.iter().map(|note| format!("! {}\n", text::printable(note))).collect::<String>()
}

fn problem_lines(found: &Examination) -> String {
    let lines: String = found
        .problems
        .iter()
        .map(|problem| format!("\n✗ {}\n  To fix it: {}\n", problem.what, problem.remedy))
        .collect();
    text::printable(&lines).into_owned()
}

fn live_table(checks: &[LiveCheck]) -> String {
    let mut table = aligned(["AGENT", "CALL", "MODEL", "LOGIN USED", "WRITE"], checks.iter().map(live_row));
    let did_not_try = |check: &&LiveCheck| {
        check.call.as_ref().is_ok_and(|call| call.write == WriteTest::NotTried && call.turn.failure.is_none())
    };
    let names: Vec<&str> = checks.iter().filter(did_not_try).map(|check| check.agent.as_str()).collect();
    if !names.is_empty() {
        table += &format!(
            "! No attempt to write was seen from {}.\n  No file was written, but no refusal was tested. A model that is \
             offered no tool to write with does not try.\n",
            text::printable(&names.join(", "))
        );
    }
    table
}

fn live_row(check: &LiveCheck) -> [String; 5] {
    let agent = check.agent.clone();
    let Ok(Call { turn, write, .. }) = &check.call else {
        return [&agent, "✗ not made", "-", "-", "-"].map(str::to_owned);
    };
    let reported = |fact: &Option<String>| fact.clone().unwrap_or_else(|| "not reported".to_owned());
    let outcome = match turn.failure {
        Some(_) => "✗ failed".to_owned(),
        None => format!("answered in {:.1} s", turn.seconds),
    };
    [agent, outcome, reported(&turn.model), reported(&turn.login), describe_write(*write).to_owned()]
}

fn describe_write(write: WriteTest) -> &'static str {
    match write {
        WriteTest::Refused => "refused",
        WriteTest::NoFile => "tried, no file",
        WriteTest::NotTried => "no attempt seen",
        WriteTest::Written => "WRITTEN",
        WriteTest::Skipped => "not checked",
    }
}
