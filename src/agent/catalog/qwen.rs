use super::{Launch, Line, Wish};

pub fn launch(wish: &Wish) -> Launch {
    let mut line = Line::default();
    // Safe mode drops hooks, servers and allow lists, so every change is asked for. `auto-edit` writes anywhere.
    if wish.is_interface() {
        line.pair(wish.session("--resume"))
    } else {
        line.words("--acp")
    };
    line.words("--safe-mode --approval-mode default").option("-m", wish.model());
    let changing = if wish.read_only() { ",edit,write_file,notebook_edit,run_shell_command" } else { "" };
    let shells = if wish.loses_shell() { ",run_shell_command,monitor" } else { "" };
    line.option(
        "--exclude-tools",
        &*format!("agent,ask_user_question,enter_plan_mode,exit_plan_mode,skill{changing}{shells}"),
    );
    (line, wish.acp(None))
}
