//! What `team work` works on: a task for ann, and a message for bob.

use super::Trial;
use crate::support::text;

const STEPS: [(i64, &str); 2] = [(1, "task/1#ann/1"), (2, "mail/2#bob/1")];

impl Trial {
    pub(super) fn is_of_a_team(&self) -> bool {
        self.name.starts_with("team_")
    }

    /// Makes the list, or puts another text into the one that is there.
    pub(super) fn fill_list(&self, task: &str) {
        if self.team(&["list", "--json"]).is_empty() {
            for words in
                ["create crew ann bob --moderator=mod", "tasks crew add Task --to=ann", "msg crew Mail --to=bob"]
            {
                self.sandbox.run(&["team"].into_iter().chain(words.split(' ')).collect::<Vec<_>>()).exits(0);
            }
        }
        self.sandbox.database().execute("UPDATE items SET text = ? WHERE reply_to IS NULL", [task]).unwrap();
    }

    /// Opens again each item whose step is not closed in a journal this short. The others stay settled, also where
    /// the journal does not say so yet.
    pub(super) fn rewind_list(&self, journal: &str) {
        let is_closed = |step: &str| journal.lines().any(|line| line.contains("step_closed") && line.contains(step));
        for (id, _) in STEPS.iter().filter(|(_, step)| self.is_of_a_team() && !is_closed(step)) {
            let database = self.sandbox.database();
            database.execute("UPDATE items SET status = 'working', result = NULL WHERE id = ?", [id]).unwrap();
            database.execute("DELETE FROM items WHERE reply_to = ?", [id]).unwrap();
        }
    }

    /// The task, the message and each reply.
    pub(super) fn listed(&self) -> Vec<String> {
        let lists = ["tasks crew --json", "inbox crew bob --json", "inbox crew --json"];
        let lists = lists.into_iter().filter(|_| self.is_of_a_team());
        let items = lists.flat_map(|words| self.team(&words.split(' ').collect::<Vec<_>>()));
        items.map(|item| format!("{} {}", text(&item["status"]), item["result"])).collect()
    }

    fn team(&self, words: &[&str]) -> Vec<serde_json::Value> {
        self.sandbox.run(&[&["team"], words].concat()).exits(0).json().as_array().unwrap().clone()
    }
}
