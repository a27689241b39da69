use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

fn lines(sandbox: &Sandbox, input: &str) -> Vec<String> {
    let ran = sandbox.run_with_input(&["statusline"], input.as_bytes()).exits(0);
    ran.stdout.lines().map(str::to_owned).collect()
}

#[test]
fn it_shows_the_agents_and_the_live_runs_or_else_the_recent_ones() {
    let mut sandbox = Sandbox::table();
    has(&lines(&sandbox, "{}")[0], "\x1b[");
    sandbox.vars.push(("NO_COLOR".to_owned(), "1".to_owned()));
    assert_eq!(lines(&sandbox, ""), ["magui  ann · bob · cy"]);
    sandbox.agent("cy", "exit 1");
    for (agent, words) in [("bob", "Oldest"), ("bob", "Second\x1b[2J\nline"), ("cy", "Third")] {
        sandbox.run(&["send", agent, words]);
    }
    let recent = lines(&sandbox, "not JSON");
    assert!(
        recent.len() == 3 && recent[1].starts_with("✗ send  failed ") && recent[1].ends_with("Third"),
        "{recent:?}"
    );
    assert!(recent[2].starts_with("✓ send  done ") && recent[2].ends_with(" ago  Second line"), "{recent:?}");

    sandbox.agent("ann", "hold never");
    let mut table = sandbox.spawn(&["round-table", &"日本語 ".repeat(30), "--agents", "ann"]);
    sandbox.called("ann round/1");
    let live = lines(&sandbox, "{}");
    assert!(live.len() == 2 && live[1].starts_with("● round-table  round 1  ann  日本語"), "{live:?}");
    for width in [1, 12, 33, 80] {
        let fitted = lines(&sandbox, &json!({"terminal_width": width}).to_string());
        assert!(fitted.iter().all(|line| line.width() <= width) && fitted[1].width() + 3 >= width, "{fitted:?}");
    }
    sandbox
        .running("magui host")
        .into_iter()
        .for_each(|pid| crate::sandbox::signal(pid, rustix::process::Signal::KILL));
    table.wait().unwrap();
    sandbox.reaches("interrupted");
    has(&lines(&sandbox, "{}")[1], "◐ round-table  interrupted");
}

#[test]
fn it_takes_the_roster_of_claudes_folder_and_never_fails() {
    let sandbox = Sandbox::table();
    let input = json!({"cwd": "/nowhere", "workspace": {"current_dir": sandbox.path("other")}}).to_string();
    sandbox.write("other/magui.toml", "[agents.bob]\nenabled = false\n");
    lacks(&lines(&sandbox, &input)[0], "bob");
    sandbox.write("other/magui.toml", "roster = [");
    has(&lines(&sandbox, &input)[0], "magui doctor");
}
