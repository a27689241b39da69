//! The user's own say on the findings.

use super::{blocking_in_words, dismissals};
use crate::engine::Run;
use crate::model::{Choice, Finding, Findings, Gate, GateKind, Note};

/// Asks until the user stops dismissing and regrading, and returns what they chose then.
pub async fn curate(
    run: &Run,
    number: u32,
    visit: u32,
    findings: &mut [Finding],
    ask: impl Fn(String, &[Finding]) -> Gate,
) -> Choice {
    for showing in 1.. {
        let key = format!("findings/{number}/shown-{visit}-{showing}");
        run.note(&key, Note::Findings(Findings { review: number, is_final: true, list: findings.to_vec() }));
        let gate = ask(key.clone(), findings).of_kind(GateKind::Table).offer(Choice::Edit, "edit severities");
        let decision = run.gate(Gate { draft: Some(Finding::grades(findings)), ..gate }).await;
        if decision.choice != Choice::Edit {
            return decision.choice;
        }
        let before = findings.to_vec();
        for line in decision.text.unwrap_or_default().lines().filter(|line| !line.trim().is_empty()) {
            if Finding::regrade(findings, line).is_none() {
                run.warn(format!("\"{line}\" was not understood. Write a finding's number, and then critical, major, minor or dismissed."));
            }
        }
        dismissals::save_changes(run, &key, &before, findings).await;
    }
    unreachable!("the showings never run out")
}

/// Asks whether the blocking findings go back to those who built the work. `Choice::Continue` sends them.
pub async fn ask_to_send_back(run: &Run, number: u32, findings: &mut [Finding], to: &str) -> Choice {
    let ask = |key, findings: &[Finding]| {
        Gate::new(key, format!("Send {} back to {to}?", blocking_in_words(findings)), Choice::Continue)
            .offer(Choice::Continue, "fix them")
            .offer(Choice::Refuse, "leave them")
            .offer(Choice::Stop, "stop")
            .steerable()
    };
    curate(run, number, 1, findings, ask).await
}
