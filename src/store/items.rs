//! A team's task list and mailboxes, which many processes change at once.

use jiff::Timestamp;
use rusqlite::{Params, Row, params};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::model::{Context, Result};

/// A task, or a message if it has a sender.
#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    pub id: i64,
    #[serde(rename = "from")]
    pub sender: Option<String>,
    /// Whose it is. A task that is nobody's goes to the first member that is free.
    #[serde(rename = "to")]
    pub owner: Option<String>,
    pub reply_to: Option<i64>,
    pub text: String,
    pub created: Timestamp,
    pub status: ItemStatus,
    pub worker: Option<String>,
    pub run: Option<String>,
    /// The answer, or why there is none.
    pub result: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ItemStatus {
    Pending,
    Working,
    Done,
    Failed,
}

/// A member in one run.
#[derive(Clone)]
pub struct Worker {
    pub team: String,
    pub member: String,
    pub run: String,
}

impl Item {
    /// Who the person at the keyboard is, as a sender and as a mailbox.
    pub const USER: &'static str = "user";

    pub fn is_open(&self) -> bool {
        matches!(self.status, ItemStatus::Pending | ItemStatus::Failed)
    }

    fn is_free_for(&self, worker: &Worker) -> bool {
        let is_held = self.run.as_ref() == Some(&worker.run) && self.worker.as_ref() == Some(&worker.member);
        self.owner.as_deref().is_none_or(|owner| owner == worker.member)
            && (self.is_open() || self.status == ItemStatus::Working && is_held)
    }
}

impl Store {
    /// Returns its id. No member answers a reply or the user's mail, so those are done as they come.
    pub fn add_item(
        &self,
        team: &str,
        sender: Option<&str>,
        owner: Option<&str>,
        reply_to: Option<i64>,
        text: &str,
    ) -> Result<i64> {
        let status =
            if reply_to.is_some() || owner == Some(Item::USER) { ItemStatus::Done } else { ItemStatus::Pending };
        let insert =
            "INSERT INTO items (team, sender, owner, reply_to, text, created, status) VALUES (?, ?, ?, ?, ?, ?, ?)";
        let row = params![team, sender, owner, reply_to, text, Timestamp::now().as_millisecond(), status.to_string()];
        self.db.prepare(insert).and_then(|mut insert| insert.insert(row)).cannot("add to the team's list")
    }

    /// Oldest first.
    pub fn tasks(&self, team: &str) -> Result<Vec<Item>> {
        self.items("team = ? AND sender IS NULL", [team])
    }

    pub fn inbox(&self, team: &str, owner: &str) -> Result<Vec<Item>> {
        self.items("team = ? AND owner = ? AND sender IS NOT NULL", [team, owner])
    }

    pub fn unfinished(&self, team: &str) -> Result<Vec<Item>> {
        self.items("team = ? AND status != 'done'", [team])
    }

    /// Gives a task to a member. Returns false, and changes nothing, unless it is open.
    pub fn assign(&self, team: &str, id: i64, owner: &str) -> Result<bool> {
        self.exclusively(|| {
            let is_open = self.unfinished(team)?.iter().any(|item| item.id == id && item.is_open());
            let assign = "UPDATE items SET owner = ?, status = 'pending', result = NULL WHERE id = ?";
            Ok(is_open && self.db.execute(assign, (owner, id)).cannot("assign the task")? > 0)
        })
    }

    pub fn remove_item(&self, id: i64) -> Result<()> {
        self.db.execute("DELETE FROM items WHERE id = ?", [id]).map(drop).cannot("remove the task")
    }

    /// Takes the next wanted item that is free for a member: its mail, then its own tasks, then anybody's.
    pub fn claim(&self, worker: &Worker, is_wanted: impl Fn(&Item) -> bool) -> Result<Option<Item>> {
        self.exclusively(|| {
            // Only ids, since reading the whole list for each item makes a long one slow.
            let in_order = "SELECT id FROM items WHERE team = ? AND status IN ('pending', 'failed', 'working') \
                AND (owner IS NULL OR owner = ?) ORDER BY sender IS NULL, owner IS NULL, id";
            let ids = self.rows(in_order, [&worker.team, &worker.member], |row| row.get::<_, i64>(0));
            let mut next = None;
            for id in ids.cannot("read the team's list")? {
                next = self.items("id = ?", [id])?.pop().filter(|item| item.is_free_for(worker) && is_wanted(item));
                if next.is_some() {
                    break;
                }
            }
            let take = "UPDATE items SET status = 'working', worker = ?, run = ?, result = NULL WHERE id = ?";
            let taken = next.as_ref().map(|item| self.db.execute(take, (&worker.member, &worker.run, item.id)));
            taken.transpose().cannot("take a task").map(|_| next)
        })
    }

    /// Records how an item ended and posts a message's reply, unless another has taken it over.
    pub fn settle(&self, worker: &Worker, item: &Item) -> Result<()> {
        self.exclusively(|| {
            let update = "UPDATE items SET status = ?, result = ? WHERE id = ? AND status = 'working' AND run = ? AND worker = ?";
            let row = params![item.status.to_string(), item.result, item.id, worker.run, worker.member];
            if self.db.execute(update, row).cannot("record a task's result")? > 0
                && let (ItemStatus::Done, Some(sender), Some(reply)) = (item.status, &item.sender, &item.result)
            {
                self.add_item(&worker.team, Some(&worker.member), Some(sender), Some(item.id), reply)?;
            }
            Ok(())
        })
    }

    fn items(&self, condition: &str, values: impl Params) -> Result<Vec<Item>> {
        let query = format!("SELECT * FROM items WHERE {condition} ORDER BY id");
        self.rows(&query, values, |row| self.item(row)).cannot("read the team's list")
    }

    /// One that a run was working on when it lost its host is pending again.
    fn item(&self, row: &Row) -> rusqlite::Result<Item> {
        let run: Option<String> = row.get("run")?;
        let is_hosted = || run.as_ref().is_some_and(|run| self.runs.folder(run).has_host());
        let status = row.get_ref("status")?.as_str()?.parse().ok();
        Ok(Item {
            id: row.get("id")?,
            sender: row.get("sender")?,
            owner: row.get("owner")?,
            reply_to: row.get("reply_to")?,
            text: row.get("text")?,
            created: Timestamp::from_millisecond(row.get("created")?).unwrap_or_default(),
            status: status
                .filter(|status| *status != ItemStatus::Working || is_hosted())
                .unwrap_or(ItemStatus::Pending),
            worker: row.get("worker")?,
            run,
            result: row.get("result")?,
        })
    }
}
