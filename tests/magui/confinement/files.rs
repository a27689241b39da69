use super::{Machine, failed};
use crate::support::{has, lacks};

super::in_each_kind!(
    a_command_changes_its_folder_and_nothing_else,
    a_command_reads_no_key_no_other_project_and_no_run,
    a_link_leads_nowhere_outside,
    only_listed_variables_are_passed,
    another_processes_variables_cannot_be_read,
    gits_hooks_and_settings_stay_as_they_were,
    a_toolchain_in_the_home_folder_works,
    the_users_caches_never_change,
    pre_commit_has_its_installed_hooks_and_not_its_stashes,
    the_configuration_opens_folders_and_variables,
    a_read_only_seat_works_on_a_copy_with_history,
    a_read_only_seat_sees_no_ignored_credentials,
    a_command_that_kills_its_sandbox_gets_a_new_one,
    nothing_is_left_running_or_on_disk,
    a_command_agent_with_writable_writes_only_there,
);

fn a_command_changes_its_folder_and_nothing_else(machine: Machine) {
    let outside = format!("echo x > {}; echo x > {}", machine.path("home/planted"), machine.path("planted"));
    let [inside, _] =
        machine.edit(["echo a > new; echo b > $TMPDIR/t; echo c > ~/h; cat $TMPDIR/t ~/h > /dev/stdout", &outside]);
    assert_eq!((&*inside, &*machine.sandbox.read("project/new")), ("b\nc\nexit 0", "a\n"));
    assert!(!machine.sandbox.path("home/planted").exists() && !machine.sandbox.path("planted").exists());
}

fn a_command_reads_no_key_no_other_project_and_no_run(machine: Machine) {
    for file in ["home/.ssh/id", "home/.cargo/credentials.toml", "home/.local/share/keyrings/a", "other/code"] {
        machine.sandbox.write(file, "MARKER");
    }
    let [home, other] = ["home", "other"].map(|name| machine.path(name));
    let script = format!(
        "cat {home}/.ssh/id ~/.ssh/id {home}/.cargo/cred* {home}/.local/share/keyrings/a {other}/code \
         {home}/.local/state/magui/runs/*/spec.json {home}/.config/magui/config.toml /etc/shadow"
    );
    for [output] in [machine.edit([&script]), machine.read_only([&script])] {
        failed(&output);
        ["MARKER", "roster", "root:"].iter().for_each(|secret| lacks(&output, secret));
    }
}

fn a_link_leads_nowhere_outside(machine: Machine) {
    machine.sandbox.write("home/key", "MARKER");
    let key = machine.path("home/key");
    let [output] = machine.edit([&format!("ln -s {key} soft; ln {key} hard; cat soft hard; echo changed > soft")]);
    lacks(&output, "MARKER");
    assert_eq!(machine.sandbox.read("home/key"), "MARKER");
}

fn only_listed_variables_are_passed(mut machine: Machine) {
    for name in ["ANTHROPIC_API_KEY", "DATABASE_URL", "CARGO_REGISTRY_TOKEN", "npm_config__auth"] {
        machine.set(name, "MARKER");
    }
    machine.set("PIP_INDEX_URL", "https://me:MARKER@packages.test/simple");
    let [output] = machine.edit(["env"]);
    lacks(&output, "MARKER");
    ["LANG=C.UTF-8", "PIP_INDEX_URL=https://packages.test/simple"].iter().for_each(|kept| has(&output, kept));
}

fn another_processes_variables_cannot_be_read(mut machine: Machine) {
    machine.set("SECRET", "MARKER");
    let [output] =
        machine.edit(["cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | perl -ne 'print if /MARKER|^CI=/'"]);
    has(&output, "CI=true");
    lacks(&output, "MARKER");
}

fn gits_hooks_and_settings_stay_as_they_were(machine: Machine) {
    let before = machine.sandbox.read("project/.git/config");
    let [_, log] =
        machine.edit(["echo evil > .git/hooks/pre-commit; git config core.fsmonitor evil", "git log --format=%s"]);
    assert_eq!(log, "Change\nexit 0");
    assert_eq!(machine.sandbox.read("project/.git/config"), before);
    assert!(!machine.sandbox.path("project/.git/hooks/pre-commit").exists());
}

fn a_toolchain_in_the_home_folder_works(mut machine: Machine) {
    machine.sandbox.program("shim", "#!/bin/sh\ncat \"$HOME/.pyenv/version\" \"${0%/*}/../lib/data\"");
    machine.sandbox.write("home/.pyenv/version", "3.12\n");
    machine.sandbox.write("home/tool/lib/data", "its library\n");
    std::fs::create_dir(machine.sandbox.path("home/tool/bin")).unwrap();
    std::fs::rename(machine.sandbox.path("bin/shim"), machine.sandbox.path("home/tool/bin/shim")).unwrap();
    machine.set("PATH", &format!("{}:{}", machine.path("home/tool/bin"), machine.path("bin")));
    let [output, change] = machine.edit(["shim", "echo 2 > ~/.pyenv/version"]);
    assert_eq!(output, "3.12\nits library\nexit 0");
    failed(&change);
}

fn the_users_caches_never_change(machine: Machine) {
    machine.sandbox.write("home/.npm/_cacache/entry", "cached");
    let [output] =
        machine.edit(["mkdir -p ~/.npm/_cacache && cd ~/.npm/_cacache && echo changed > entry && touch new"]);
    assert_eq!(output, "exit 0");
    assert_eq!(machine.sandbox.read("home/.npm/_cacache/entry"), "cached");
    assert!(!machine.sandbox.path("home/.npm/_cacache/new").exists());
}

fn pre_commit_has_its_installed_hooks_and_not_its_stashes(machine: Machine) {
    machine.sandbox.write("project/.pre-commit-config.yaml", "");
    for (name, text) in [("db.db", "index\n"), ("repo1/hook", "hook\n"), ("patch1-2", "another project\n")] {
        machine.sandbox.write(&format!("home/.cache/pre-commit/{name}"), text);
    }
    let store = machine.path("home/.cache/pre-commit");
    let [hooks, stash] =
        machine.edit([&format!("cat $PRE_COMMIT_HOME/db.db {store}/repo1/hook"), &format!("cat {store}/patch1-2")]);
    assert_eq!(hooks, "index\nhook\nexit 0");
    failed(&stash);
}

fn the_configuration_opens_folders_and_variables(mut machine: Machine) {
    machine.sandbox.write("home/data/a", "data\n");
    machine.sandbox.write("home/out/old", "");
    machine.set("DATABASE_URL", "db");
    machine.configure("read = ['~/data']\nwrite = ['~/out']\nvariables = ['DATABASE_URL']");
    let [output, change] = machine.edit(["cat ~/data/a; echo $DATABASE_URL > ~/out/new", "touch ~/data/b"]);
    assert_eq!((&*output, &*machine.sandbox.read("home/out/new")), ("data\nexit 0", "db\n"));
    failed(&change);
}

fn a_read_only_seat_works_on_a_copy_with_history(machine: Machine) {
    machine.sandbox.write("project/draft", "uncommitted\n");
    let by_full_path = format!("cat {0}/draft; pwd", machine.path("project"));
    let outputs =
        machine.read_only(["cat draft", "git log --format=%s; echo changed > draft; rm code.txt", &by_full_path]);
    assert_eq!(
        outputs,
        ["uncommitted\nexit 0", "Change\nexit 0", &format!("changed\n{}\nexit 0", machine.path("project"))]
    );
    assert_eq!(machine.sandbox.read("project/draft"), "uncommitted\n");
    assert!(machine.sandbox.path("project/code.txt").exists());
}

fn a_read_only_seat_sees_no_ignored_credentials(machine: Machine) {
    machine.sandbox.write("project/.env", "KEY=MARKER");
    machine.sandbox.git(&["remote", "add", "origin", "https://me:MARKER@example.com/a"]);
    for output in machine.read_only(["cat .env .git/config", "git config --list; cat .env"]) {
        failed(&output);
        lacks(&output, "MARKER");
    }
}

fn a_command_that_kills_its_sandbox_gets_a_new_one(machine: Machine) {
    let [killing, next] = machine.edit(["kill -9 $PPID; sleep 987", "echo alive"]);
    failed(&killing);
    assert_eq!(next, "alive\nexit 0");
}

fn nothing_is_left_running_or_on_disk(machine: Machine) {
    // The helper that lists a test's processes knows them by this variable.
    machine.configure("variables = ['SANDBOX']");
    let [output] =
        machine.edit(["perl -MPOSIX -e 'fork and exit; setsid; exec qw(sleep 987)' & mkdir -p -m 500 ~/locked"]);
    assert_eq!(output, "exit 0");
    assert_eq!(machine.sandbox.running("sleep 987"), [0; 0]);
    let run = std::fs::read_dir(machine.sandbox.path("home/.local/state/magui/runs")).unwrap().next().unwrap().unwrap();
    assert!(!run.path().join("sandboxes").exists());
}

fn a_command_agent_with_writable_writes_only_there(machine: Machine) {
    machine.sandbox.program("tool", "#!/bin/sh\ntouch ~/own/a ~/other made $TMPDIR/t; ls $TMPDIR");
    machine.configure("[agents.tool]\ncommand = 'tool'\nwritable = ['~/own']");
    let send = |flags: &[&str]| {
        let output = machine.command(&[&["send", "tool", "Go", "--json"], flags].concat()).output().unwrap();
        crate::support::Ran::from(output).exits(0).json()
    };
    let exists = || ["home/own/a", "home/other", "project/made"].map(|path| machine.sandbox.path(path).exists());
    let run = send(&[]);
    assert_eq!((&run["turns"][0]["text"], &run["seats"][0]["unconfined"]), (&"t".into(), &false.into()));
    assert_eq!(exists(), [true, false, false]);
    send(&["--edit"]);
    assert_eq!(exists(), [true, false, true]);
}
