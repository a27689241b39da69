//! The files that users write.

use crate::sandbox::Sandbox;
use crate::support::has;

#[test]
fn a_wrong_key_or_value_gives_the_file_the_line_and_the_nearest_name() {
    for (config, place, hint) in [
        ("\nmodertor = 'ann'", "config.toml:2: unknown key `modertor`", "`moderator`"),
        ("[agents.a]\ncomand = 'x'", "config.toml:2: unknown key `comand`", "`command`"),
        ("[agents.a]\n\ncli = 'claud'", "config.toml:3: unknown name `claud`", "`claude`"),
        ("theme = 'grubox'", "config.toml:1: unknown theme `grubox`", "`gruvbox`"),
        ("[keys]\nster = 'e'", "config.toml:2: unknown name `ster`", "`steer`"),
        ("[keys]\nsteer = 'hyper-e'", "config.toml:2: unknown key `hyper-e`", "ctrl-s"),
        ("timeout = -1", "config.toml:1: -1 is not between", "config.example.toml"),
        ("roster = 'ann'", "config.toml:1: invalid type", "config.example.toml"),
    ] {
        let sandbox = Sandbox::empty();
        sandbox.write_config(config);
        let ran = sandbox.run(&["round-table", "Tabs?"]).exits(2);
        has(&ran.stderr, place);
        has(&ran.stderr, hint);
    }
}

#[test]
fn a_file_reads_the_same_with_a_bom_and_crlf() {
    let sandbox = Sandbox::table();
    let saved = format!("\u{feff}{}", sandbox.read("home/.config/magui/config.toml").replace('\n', "\r\n\r\n"));
    sandbox.write("project/other.toml", saved);
    sandbox.write_config("not even toml");
    sandbox.round_table(&["--config", "other.toml", "--rounds", "1"]);
    assert_eq!(sandbox.calls().len(), 6);
}
