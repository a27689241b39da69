//! With the real CLIs, tests/real has the rest.

use crate::sandbox::Sandbox;
use crate::support::{MAGUI, has};

#[test]
fn without_install_it_only_prints() {
    let sandbox = Sandbox::empty();
    sandbox.program("claude", "#!/bin/sh\necho \"$*\" >> \"$SANDBOX/calls\"\n");
    let printed = sandbox.run(&["setup"]).exits(0).stdout;
    for line in ["claude mcp add --scope user magui --", "codex mcp add magui --", "gemini mcp add --scope user magui"]
    {
        has(&printed, &format!("{line} {MAGUI} mcp\n"));
    }
    assert!(sandbox.calls().is_empty());
    assert_eq!(std::fs::read_dir(sandbox.path("home")).unwrap().count(), 0);
}

#[test]
fn one_cli_that_fails_is_reported_and_does_not_stop_the_others() {
    let sandbox = Sandbox::empty();
    has(&sandbox.run(&["setup", "--install"]).exits(2).stderr, "none of claude, codex and gemini");
    sandbox.program("claude", "#!/bin/sh\necho 'too old' >&2; exit 1\n");
    sandbox.program("codex", "#!/bin/sh\necho \"$*\" >> \"$SANDBOX/calls\"\n");
    has(&sandbox.run(&["setup", "gemini", "--install"]).exits(2).stderr, "`gemini` is not on PATH");
    sandbox.write("home/.codex/config.toml", "\u{feff}[mcp_servers.magui]\r\ncommand = '/moved/magui'\r\n");
    has(&sandbox.run(&["setup", "--install"]).exits(1).stderr, "too old");
    assert_eq!(sandbox.read("calls"), format!("mcp remove magui\nmcp add magui -- {MAGUI} mcp\n"));
}
