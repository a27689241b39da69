use crate::sandbox::PANELIST;
use crate::support::{has, lacks, text};

const CHAIN: &str = r#"
[[pipelines.audit]]
name = "faults"
agents = ["ann", "mod"]
prompt = "Faults of {{ task }}"

[[pipelines.audit]]
name = "hot-spots"
parallel = true
prompt = "Speed of {{ previous }}"

[[pipelines.audit]]
name = "report"
agent = "bob"
prompt = "<{{ stages['hot-spots'] }}> <{{ stages.faults }}>"
"#;

#[test]
fn the_stages_go_to_different_families_and_the_last_one_is_the_result() {
    let sandbox = super::table();
    let ran = sandbox.run(&["pipeline", "A poem", "--plain"]).exits(0);
    assert_eq!(sandbox.calls(), ["ann write", "bob synthesize", "cy review"]);
    assert_eq!(ran.stdout, "words of bob in synthesize\n");
    assert_eq!(sandbox.prompt("ann", "write"), "A poem");
    ["A poem", "ann in write", "cy in review"].iter().for_each(|part| has(&sandbox.prompt("bob", "synthesize"), part));

    sandbox.agent("mod", PANELIST);
    let run = sandbox.run(&["pipeline", "A poem", "--writer=mod", "--synth=MOD", "--json"]).exits(0).json();
    assert_eq!([0, 1, 2].map(|index| text(&run["result"]["stages"][index]["agent"])), ["mod", "ann", "mod"]);
    lacks(&sandbox.whole_prompt("mod", "synthesize"), "earlier-reply");
    has(&sandbox.run(&["pipeline", "A poem", "--writer=cy", "--skip=cy"]).exits(2).stderr, "--skip leaves it out");
}

#[test]
fn a_megabyte_passes_through_whole() {
    let sandbox = super::table();
    let draft: String = (0..50_000).map(|line| format!("{line:06} <b> {{{{ 語 }}}} &\n")).collect();
    assert!(draft.len() > 1 << 20);
    sandbox.write("draft", &draft);
    ["ann", "bob"].iter().for_each(|name| sandbox.agent(name, r#"cat "$SANDBOX/draft""#));
    assert!(sandbox.run(&["pipeline", "Count"]).exits(0).stdout == draft);
    assert!(sandbox.prompt("cy", "review").contains(&draft) && sandbox.prompt("bob", "synthesize").contains(&draft));
}

#[test]
fn a_failed_stage_stops_it_and_resume_goes_on_from_there() {
    let sandbox = super::table();
    sandbox.agent("cy", "exit 1");
    assert_eq!(sandbox.run(&["pipeline", "A poem"]).exits(1).stdout, "");
    assert_eq!(sandbox.calls(), ["ann write", "cy review"]);
    sandbox.agent("cy", PANELIST);
    assert_eq!(sandbox.run(&["resume"]).exits(0).stdout, "words of bob in synthesize\n");
    assert_eq!(sandbox.count("ann write"), 1);
}

#[test]
fn a_chain_runs_its_parallel_steps_at_once_and_needs_them_all() {
    let sandbox = super::table();
    super::configure(&sandbox, &CHAIN.replace('\n', "\r\n"));
    sandbox.agent("ann", &format!("hold cy; {PANELIST}"));
    sandbox.agent("cy", &format!(r#"echo > "$SANDBOX/released/cy"; {PANELIST}"#));
    sandbox.agent("mod", "exit 1");
    sandbox.run(&["pipeline", "the code", "--chain=Audit"]).exits(1);
    sandbox.agent("mod", PANELIST);
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(sandbox.calls(), ["ann faults", "bob report", "cy hot-spots", "mod faults", "mod faults"]);
    assert_eq!(sandbox.prompt("cy", "hot-spots"), "Speed of the code");
    assert_eq!(
        sandbox.prompt("bob", "report"),
        "<words of cy in hot-spots> <## faults: ann\n\nwords of ann in faults\n\n## faults: mod\n\nwords of mod in faults>"
    );
}

#[test]
fn a_broken_chain_is_refused_before_any_call() {
    let sandbox = super::table();
    for (right, wrong, complaint) in [
        ("stages.faults", "stages.fualts", "did you mean `stages.faults`"),
        ("previous", "stages.faults", "unknown value `stages.faults`"),
        ("['hot-spots']", "['hot']", "stage `report`"),
        ("{{ task }}", "{{ task", "stage `faults`"),
        ("\"report\"", "\"faults\"", "a name of its own"),
        ("\"bob\"", "\"bbo\"", "unknown agent `bbo`"),
        ("parallel", "paralel", "did you mean `parallel`"),
    ] {
        super::configure(&sandbox, &CHAIN.replace(right, wrong));
        let told = sandbox.run(&["pipeline", "x", "--chain=audit"]).exits(2).stderr;
        ["config.toml:", complaint].iter().for_each(|part| has(&told, part));
    }
    super::configure(&sandbox, &CHAIN.replace("{{ task }}", "{task}").replace("{{ previous }}", "{previous}"));
    has(&sandbox.run(&["pipeline", "x", "--chain=audit"]).exits(2).stderr, "no stage is given the task");
    super::configure(&sandbox, CHAIN);
    has(&sandbox.run(&["pipeline", "x", "--chain=audi"]).exits(2).stderr, "did you mean `audit`");
    sandbox.write("project/magui.toml", CHAIN);
    has(&sandbox.run(&["pipeline", "x", "--chain=audit"]).exits(2).stderr, "magui trust");
    assert_eq!(sandbox.calls(), [""; 0]);
}

#[test]
fn the_dashboard_waits_between_stages_and_takes_steering() {
    let sandbox = super::table();
    let mut terminal = sandbox.open(&["pipeline", "A poem"]);
    terminal.see("ann · write").see("Next: review.").press("s").see("Enter send").press("no rhymes\r");
    terminal.see("Next: synthesize.").press("c").see("words of bob").see("✓ done").press("q").exits(0);
    has(&sandbox.prompt("cy", "review"), "no rhymes");
    has(&sandbox.prompt("bob", "synthesize"), "no rhymes");

    sandbox
        .open(&["pipeline", "A poem"])
        .see("Next: review.")
        .press("x")
        .see("■ stopped")
        .press("q")
        .exits(1)
        .see("Stopped before");
    assert_eq!(sandbox.count("cy review"), 1);
}

#[test]
fn a_stage_named_ranking_is_not_taken_for_a_ballot() {
    let sandbox = super::table();
    super::configure(&sandbox, "[[pipelines.own]]\nname = 'ranking'\nagent = 'ann'\nprompt = '{{ task }}'");
    sandbox.agent("ann", r#"echo 'Here: {"ranking": ["tea", "coffee"]}'"#);
    sandbox.open(&["pipeline", "Drinks", "--chain=own"]).see(r#"Here: {"ranking": ["tea", "coffee"]}"#);
}
