//! The list of runs. Hosts never write it: a reader first folds in the journals that have changed.

use std::collections::HashMap;

use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};

use super::{RunSummary, Store};
use crate::journal::StoredRun;
use crate::model::{Cause, Context, Event, Result, RunState, Status};

impl Store {
    /// Newest first.
    pub fn runs(&mut self) -> Result<Vec<RunSummary>> {
        self.refresh()?;
        let query = "SELECT id, workflow, status, open, title, dir, created, phase, cost_usd, resumable, unresolved, details FROM runs ORDER BY created DESC, id DESC";
        let listed = self.rows(query, [], |row| {
            let run: String = row.get(0)?;
            let lost_its_host = row.get(3)? && !self.runs.folder(&run).has_host();
            let status = row.get_ref(2)?.as_str()?.parse().unwrap_or(Status::Interrupted);
            let created = Timestamp::from_millisecond(row.get(6)?).unwrap_or_default();
            let workflow = row.get(1)?;
            let title = row.get(4)?;
            let dir = row.get(5)?;
            let phase = row.get(7)?;
            let cost_usd = row.get(8)?;
            let resumable = row.get(9)?;
            let unresolved = row.get(10)?;
            let details = serde_json::from_str(row.get_ref(11)?.as_str().unwrap_or_default()).unwrap_or_default();
            let mut summary = RunSummary {
                run,
                workflow,
                status,
                title,
                dir,
                created,
                resumable,
                unresolved,
                phase,
                cost_usd,
                details,
            };
            if lost_its_host {
                summary.abandon();
            }
            Ok(summary)
        });

        listed.cannot("list the runs")
    }

    pub(super) fn refresh(&mut self) -> Result<()> {
        let ids = self.runs.ids()?;
        self.fold_in(ids).cannot("update the list of runs")
    }

    fn fold_in(&mut self, ids: Vec<String>) -> rusqlite::Result<()> {
        let known = self.rows("SELECT id, journal_bytes FROM runs", [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut known: HashMap<String, i64> = known.into_iter().collect();
        let size = |id: &str| self.runs.folder(id).journal_file().metadata().map_or(0, |file| file.len().cast_signed());
        let changed: Vec<_> =
            ids.into_iter().map(|id| (size(&id), id)).filter(|(bytes, id)| known.remove(id) != Some(*bytes)).collect();
        if changed.is_empty() && known.is_empty() {
            return Ok(());
        }

        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for id in known.keys().chain(changed.iter().map(|(_, id)| id)) {
            transaction.prepare_cached("DELETE FROM runs WHERE id = ?")?.execute([id])?;
        }
        for (bytes, id) in &changed {
            // One unreadable run must not hide the others. `magui show` says what is wrong with it.
            if let Ok(stored) = self.runs.folder(id).read() {
                insert(&transaction, id, *bytes, &stored)?;
            }
        }
        transaction.commit()
    }
}

fn insert(db: &Connection, id: &str, bytes: i64, stored: &StoredRun) -> rusqlite::Result<()> {
    let StoredRun { spec, records, .. } = stored;
    let state = RunState::from_records(records);
    let summary = RunSummary::of(id, spec, &state);
    let created = spec.created.as_millisecond();
    let status = state.status().to_string();
    let run = params![
        id,
        bytes,
        spec.workflow,
        summary.title,
        summary.dir,
        created,
        status,
        state.is_live(),
        state.is_resumable(),
        summary.phase,
        state.usage.cost_usd,
        state.is_unresolved(),
        serde_json::json!(summary.details).to_string()
    ];
    db.prepare_cached("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(run)?;
    super::scorecard::insert(db, id, stored, &state)?;

    // A call counts from its start, since one that never ended was made all the same.
    let mut agents = HashMap::new();
    let mut in_flight = HashMap::new();
    for record in records {
        match &record.event {
            Event::Seated(seat) => _ = agents.insert(&seat.id, spec.agent(&seat.agent)),
            Event::CallStarted { step, seat } => {
                let Some(agent) = agents.get(seat).copied().flatten() else { continue };
                let call = params![id, record.at.as_millisecond(), agent.id, agent.base, agent.cli_name()];
                let row = db
                    .prepare_cached("INSERT INTO calls (run, at, agent, base, cli) VALUES (?, ?, ?, ?, ?)")?
                    .insert(call)?;
                in_flight.insert((step, seat), row);
            }
            Event::Forked { .. } => _ = db.execute("DELETE FROM calls WHERE run = ?", [id])?,
            Event::CallEnded(turn) => {
                let (input, output) =
                    turn.usage.tokens.map(|tokens| (tokens.input.cast_signed(), tokens.output.cast_signed())).unzip();
                let ended = params![
                    turn.seconds,
                    input,
                    output,
                    turn.usage.cost_usd,
                    (turn.cause() != Some(Cause::Cancelled))
                        .then(|| turn.cause().is_some_and(|cause| cause != Cause::Unreadable)),
                    in_flight.remove(&(&turn.step, &turn.seat))
                ];
                db.prepare_cached(
                    "UPDATE calls SET seconds = ?, input = ?, output = ?, cost_usd = ?, failed = ? WHERE rowid = ?",
                )?
                .execute(ended)?;
            }
            _ => {}
        }
    }
    Ok(())
}
