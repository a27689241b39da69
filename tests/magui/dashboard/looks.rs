//! Themes, colours and keys.

use regex_lite::Regex;
use vt100::Color;

use super::{AFTER_ROUND_1, ESC, HAND_BACK, after_round_1, open_table};
use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

fn table_with(config: &str, variable: (&str, &str)) -> Sandbox {
    let mut sandbox = Sandbox::table();
    sandbox.configure(config);
    sandbox.vars.push((variable.0.into(), variable.1.into()));
    sandbox
}

fn has_paper(color: Color) -> impl Fn(&vt100::Screen) -> bool {
    move |screen| screen.cell(3, 30).is_some_and(|cell| cell.bgcolor() == color)
}

#[test]
fn only_the_colours_that_the_terminal_has_are_used() {
    let sets = |output: &str, codes: &str| {
        Regex::new(&format!(r"\x1b\[([\d;]*;)?({codes})(;[\d;]*)?m")).unwrap().is_match(output)
    };
    for (config, variable, expected) in [
        ("", ("COLORTERM", "truecolor"), [true, false, false]),
        ("theme = 'nord'", ("COLORTERM", ""), [true, true, false]),
        ("theme = 'nord'", ("COLORTERM", "truecolor"), [true, false, true]),
        ("theme = 'nord'", ("NO_COLOR", "1"), [false, false, false]),
    ] {
        let output = after_round_1(&table_with(config, variable)).output();
        assert_eq!([r"[349]\d", "[34]8;5", "[34]8;2"].map(|codes| sets(&output, codes)), expected, "{variable:?}");
    }
}

#[test]
fn the_picker_previews_a_users_theme_and_saves_the_choice() {
    let sandbox = table_with("", ("COLORTERM", "truecolor"));
    sandbox.write("home/.config/magui/themes/mine.toml", "inherits = 'nord'\n[palette]\nbase = '#010203'");
    let mut terminal = open_table(&sandbox);
    terminal.press("Tjjjjjj").see("▸ mine").until("the preview", has_paper(Color::Rgb(1, 2, 3)));
    terminal.press(ESC).until("the old theme", has_paper(Color::Default));
    terminal.press("Tjjjjjj\r").see("The theme mine is saved");
    open_table(&sandbox).until("the saved theme", has_paper(Color::Rgb(1, 2, 3)));
}

#[test]
fn a_fault_in_a_theme_or_a_key_is_named_before_any_call() {
    let sandbox = Sandbox::table();
    sandbox.write("home/.config/magui/themes/mine.toml", "\n[styles]\nok = 'gren bold'");
    for (config, parts) in [
        ("theme = 'mine'", ["mine.toml:3", "green"]),
        ("theme = 'nrod'", ["config.toml:4", "nord"]),
        ("[keys]\nsteer = 'ctl+s'", ["config.toml:5", "unknown key `ctl+s`"]),
        ("[keys]\nsteer = 'f2'\nstop = 'f2'", ["config.toml:6", "already the key for `steer`"]),
    ] {
        sandbox.configure(config);
        let stderr = sandbox.run(&["round-table", "Tabs?"]).exits(2).stderr;
        parts.iter().for_each(|part| has(&stderr, part));
    }
    assert_eq!(sandbox.calls(), [""; 0]);
}

#[test]
fn rebound_keys_work_and_show_in_the_footer_and_the_help() {
    let sandbox = Sandbox::table();
    sandbox.configure("[keys]\ncontinue = 'f5'\nsteer = ['ctrl-s', 'x']\nsubmit = 'ctrl-d'\nhand_back = 'ctrl-b'");
    let mut terminal = open_table(&sandbox);
    lacks(&terminal.see("F5 continue").see("Ctrl-s steer").screen(), "x stop");
    terminal.press("c?").see("Ctrl-s x").press(ESC).see("F5 continue");
    assert_eq!(sandbox.calls(), ["mod cast"]);
    terminal.press("\x1b[15~").see(AFTER_ROUND_1).press("xone\rtwo\x04").see("synthesis/2?");
    has(&sandbox.prompt("ann", "round/2"), "one\ntwo");

    let mut terminal = sandbox.open_panes(&["stty raw; echo RE''ADY; cat > got"]);
    terminal.see("READY").see("Ctrl-b magui's keys").press(HAND_BACK).press("\x02").see("b to all");
    sandbox.holds("got", HAND_BACK);
}
