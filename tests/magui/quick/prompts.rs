use crate::support::has;

#[test]
fn a_file_replaces_a_prompt_however_it_was_saved() {
    let sandbox = super::table();
    sandbox.write("home/.config/magui/prompts/Pipeline-Review.MD", "\u{feff}Be harsh.\r\n{{ stages.write }}\r\n");
    sandbox.write("home/.config/magui/prompts/.#rank.md", "{{");
    sandbox.run(&["pipeline", "A poem"]).exits(0);
    assert_eq!(sandbox.prompt("cy", "review"), "Be harsh.\nwords of ann in write");
    let list = sandbox.run(&["prompts"]).exits(0).stdout;
    has(list.lines().find(|line| line.starts_with("pipeline-review")).unwrap(), "yours");
}

#[test]
fn every_prompt_can_be_printed_and_used_as_a_start() {
    let sandbox = super::table();
    for line in sandbox.run(&["prompts"]).exits(0).stdout.lines().skip(1) {
        let name = line.split(' ').next().unwrap();
        let source = sandbox.run(&["prompts", name]).exits(0).stdout;
        sandbox.write(&format!("home/.config/magui/prompts/{name}.md"), format!("My {name}.\n{source}"));
    }
    sandbox.run(&["round-table", "Tabs?", "--rounds=1"]).exits(0);
    has(&sandbox.prompt("ann", "round/1"), "My round.");
    sandbox.run(&["send", "ann-team", "Hello"]).exits(0);
    has(&sandbox.prompt("ann-team", "answer"), "My merge-drafts.");
}

#[test]
fn a_mistake_in_one_is_told_before_any_call() {
    for (file, source, complaint) in [
        ("rnak.md", "x", "did you mean `rank`"),
        ("rank.md", "{{ qestion }}", "did you mean `question`"),
        ("rank.md", "Fine.\n{% if %}", "line 2"),
        ("rank.md", "\r\n", "empty"),
    ] {
        let sandbox = super::table();
        sandbox.write(&format!("home/.config/magui/prompts/{file}"), source);
        let told = sandbox.run(&["ask", "Why?"]).exits(2).stderr;
        [file, complaint].iter().for_each(|part| has(&told, part));
        has(&sandbox.run(&["doctor"]).exits(1).stdout, file);
        assert_eq!(sandbox.calls(), [""; 0]);
    }
}
