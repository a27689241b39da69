//! Runs as earlier builds stored them. When the format changes, `MAGUI_STORE=1 cargo test stored` adds the new
//! one's; those that are there never change.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Trial;
use crate::sandbox::Sandbox;
use crate::support::{has, text, write};

super::for_every_workflow!(a_stored_run_is_shown_and_resumed);

/// Stands for the sandbox's folder.
const ROOT: &str = "@ROOT@/";

pub fn formats() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored-runs")
}

fn a_stored_run_is_shown_and_resumed(trial: Trial) {
    if std::env::var_os("MAGUI_STORE").is_some() {
        store(Trial::of(trial.name));
    }
    for format in fs::read_dir(formats()).unwrap() {
        let (trial, stored) = (Trial::of(trial.name), format.unwrap().path().join(trial.name));
        let sandbox = &trial.sandbox;
        let Restored { shown, folder, journal } = sandbox.restore_with_commits(&stored);
        sandbox.assert_shows(&shown);

        // As if it had been cut off just before its last step.
        let kept = &journal[..=journal[..journal.rfind("\"step_opened\"").unwrap()].rfind('\n').unwrap()];
        write(folder.join("events.jsonl"), kept);
        let resumed = sandbox.run(&["resume", "--json"]).exits(trial.code).json();
        assert_eq!(sandbox.calls().len(), journal[kept.len()..].matches("\"call_ended\"").count());
        assert_eq!(
            [&resumed["status"], &resumed["result"]["applied"]],
            [&shown["status"], &shown["result"]["applied"]]
        );
    }
}

#[test]
fn a_run_in_format_1_is_applied() {
    for (name, file, work) in
        [("route", "bob.txt", "by bob\n"), ("collab", "ann.txt", "by ann\n"), ("fix", "new.txt", "mended\n")]
    {
        let sandbox = Trial::of(name).sandbox;
        sandbox.restore_with_commits(&formats().join("format-1").join(name));
        sandbox.run(&["apply"]).exits(0);
        assert_eq!(sandbox.read(&format!("project/{file}")), work, "{name}");
    }
}

#[test]
fn one_agents_result_of_a_race_in_format_1_is_applied() {
    let sandbox = Trial::of("race").sandbox;
    sandbox.restore_with_commits(&formats().join("format-1/race"));
    has(&sandbox.run(&["apply", "--agent=cy"]).exits(0).stdout, "Its tests fail");
    assert_eq!(sandbox.read("project/cy.txt"), "by cy\n");
}

fn store(trial: Trial) {
    let (sandbox, shown) = (&trial.sandbox, trial.succeeds());
    let Some(stored) = sandbox.store(trial.name, &shown) else { return };
    let pack = sandbox.git(&[
        "-c",
        "alias.all=!git cat-file --batch-all-objects --batch-check='%(objectname)' | git pack-objects -q ../all",
        "all",
    ]);
    fs::copy(sandbox.path(&format!("all-{pack}.pack")), stored.join("objects.pack")).unwrap();
}

pub struct Restored {
    /// What `show --json` printed when it was stored.
    pub shown: Value,
    pub folder: PathBuf,
    pub journal: String,
}

impl Sandbox {
    /// Stores the newest run, and returns where, unless its format has one of that name already.
    pub fn store(&self, name: &str, shown: &Value) -> Option<PathBuf> {
        let spec: Value = serde_json::from_slice(&fs::read(self.run_folder().join("spec.json")).unwrap()).unwrap();
        let stored = Some(formats().join(format!("format-{}/{name}", spec["format"]))).filter(|new| !new.exists())?;
        let journal = fs::read_to_string(self.run_folder().join("events.jsonl")).unwrap();
        for (name, text) in
            [("spec.json", format!("{spec}\n")), ("shown.json", format!("{shown}\n")), ("events.jsonl", journal)]
        {
            self.write_fixture(&stored.join(name), &text);
        }
        Some(stored)
    }

    pub fn restore(&self, stored: &Path) -> Restored {
        let read = |name| self.read_fixture(&stored.join(name));
        let (shown, journal): (Value, _) = (serde_json::from_str(&read("shown.json")).unwrap(), read("events.jsonl"));
        let folder = self.path("home/.local/state/magui/runs").join(text(&shown["run"]));
        write(folder.join("spec.json"), read("spec.json"));
        write(folder.join("events.jsonl"), &journal);
        fs::create_dir(folder.join("prompts")).unwrap();
        Restored { shown, folder, journal }
    }

    pub fn restore_with_commits(&self, stored: &Path) -> Restored {
        fs::copy(stored.join("objects.pack"), self.path("project/.git/objects/pack/stored.pack")).unwrap();
        self.git(&["index-pack", ".git/objects/pack/stored.pack"]);
        self.restore(stored)
    }

    /// A later build may show more.
    pub fn assert_shows(&self, shown: &Value) {
        assert_keeps(&self.newest(), shown, "");
    }

    pub fn write_fixture(&self, file: &Path, text: &str) {
        write(file, text.replace(&*self.path("").to_string_lossy(), ROOT));
    }

    pub fn read_fixture(&self, file: &Path) -> String {
        fs::read_to_string(file).unwrap().replace(ROOT, &self.path("").to_string_lossy())
    }
}

/// Every field that was there is still there and equal. An object at any depth may have gained others.
fn assert_keeps(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (field, then) in then {
                let now = now.get(field).unwrap_or_else(|| panic!("{path}/{field} is gone"));
                assert_keeps(now, then, &format!("{path}/{field}"));
            }
        }
        (Value::Array(now), Value::Array(then)) => {
            assert_eq!(now.len(), then.len(), "the length of {path}");
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_keeps(now, then, &format!("{path}/{index}"));
            }
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}
