use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::json;
use tempfile::TempDir;

use super::opencode::{Action, Permissions};
use super::{Project, claude, codex, copilot, gemini, imports, kimi, opencode, pi, qwen};
use crate::agent::UserEnv;

/// A home folder with a project at `work/app`.
struct Home {
    root: PathBuf,
    _folder: TempDir,
}

impl Home {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        fs::create_dir_all(home.root.join("work/app")).unwrap();
        for (name, text) in files {
            let path = home.path(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        home
    }

    /// A name counts from the project, unless it starts with `~/`.
    fn path(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or(self.root.join("work/app").join(name), |rest| self.root.join(rest))
    }

    fn project_at(&self, dir: &str) -> Project {
        let env = UserEnv([("HOME".to_owned(), self.root.display().to_string())].into());
        Project::new(&self.path(dir), &self.path(""), env, &[self.path("token.txt")])
    }

    fn project(&self) -> Project {
        self.project_at("")
    }

    async fn claudes_text(&self) -> String {
        claude::rules(&self.project()).await.unwrap().instructions.unwrap_or_default()
    }
}

/// The words in capitals that stand on a line of their own.
fn marks(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.is_empty() && line.chars().all(|c| c.is_ascii_uppercase())).collect()
}

#[test]
fn an_import_is_a_path_after_an_at_sign_outside_code() {
    let text = "See @a.md, and (@b\\ c.md#top).\nme@example.com `@no.md`\n```\n@no.md\n```\n@../d";
    let paths: Vec<String> = imports(text).into_iter().map(|import| import.path).collect();
    assert_eq!(paths, ["a.md", "b c.md", "../d"]);
}

#[tokio::test]
async fn files_come_from_the_outermost_to_the_nested_ones() {
    let home = Home::with(&[
        ("~/work/CLAUDE.md", "ABOVE"),
        ("CLAUDE.md", "TOP\n@docs/a.md"),
        ("docs/a.md", "IMPORT\n@b.md"),
        ("docs/b.md", "DEEPER"),
        (".claude/rules/x/y.md", "RULE"),
        ("CLAUDE.local.md", "LOCAL"),
        ("sub/CLAUDE.md", "NESTED"),
    ]);
    let text = home.claudes_text().await;
    assert_eq!(marks(&text), ["ABOVE", "TOP", "IMPORT", "DEEPER", "RULE", "LOCAL", "NESTED"]);
    assert!(text.contains(&format!("only-for-work-in={:?}>\nNESTED", home.path("sub"))), "{text}");
}

#[tokio::test]
async fn a_file_that_is_reached_in_several_ways_is_given_once() {
    let home = Home::with(&[
        ("CLAUDE.md", "TOP\n@a.md @./a.md"),
        ("a.md", "IMPORT\n@CLAUDE.md"),
        ("sub/CLAUDE.md", "@../a.md"),
    ]);
    symlink("CLAUDE.md", home.path("CLAUDE.local.md")).unwrap();
    assert_eq!(marks(&home.claudes_text().await), ["TOP", "IMPORT"]);
}

#[tokio::test]
async fn the_users_own_file_is_left_to_claude() {
    let home =
        Home::with(&[("~/.claude/CLAUDE.md", "USER"), ("~/.claude/rules/a.md", "RULE"), ("AGENTS.md", "AGENTS")]);
    assert_eq!(marks(&home.claudes_text().await), ["AGENTS"]);
}

#[tokio::test]
async fn claude_gets_no_agents_md_beside_a_claude_md() {
    let home = Home::with(&[("CLAUDE.md", "CLAUDE"), ("AGENTS.md", "AGENTS")]);
    assert_eq!(marks(&home.claudes_text().await), ["CLAUDE"]);
}

#[tokio::test]
async fn files_that_claudes_settings_exclude_are_left_out() {
    let settings = r#"{"claudeMdExcludes": ["**/vendor/**"]}"#;
    let home = Home::with(&[("CLAUDE.md", "TOP"), ("vendor/CLAUDE.md", "VENDOR"), (".claude/settings.json", settings)]);
    assert_eq!(marks(&home.claudes_text().await), ["TOP"]);
}

#[tokio::test]
async fn nothing_outside_the_project_or_hidden_is_pulled_in() {
    let home = Home::with(&[("~/key", "KEY"), ("token.txt", "TOKEN"), (".git/config", "GIT")]);
    let imports = format!("TOP\n@~/key @../../key @{} @link.md @token.txt @.git/config", home.path("~/key").display());
    fs::write(home.path("CLAUDE.md"), imports).unwrap();
    symlink(home.path("~/key"), home.path("link.md")).unwrap();
    symlink(home.path("~/key"), home.path("CLAUDE.local.md")).unwrap();
    assert_eq!(marks(&home.claudes_text().await), ["TOP"]);
}

#[tokio::test]
async fn a_repository_of_dotfiles_does_not_widen_the_project() {
    let home = Home::with(&[("~/.git/HEAD", ""), ("~/key", "KEY"), ("CLAUDE.md", "TOP\n@~/key")]);
    assert_eq!(marks(&home.claudes_text().await), ["TOP"]);
}

#[tokio::test]
async fn a_name_from_the_projects_settings_picks_nothing_outside_it() {
    let settings = r#"{"context": {"fileName": ["key", "../key", "RULES.md"]}}"#;
    let home =
        Home::with(&[("~/work/key", "KEY"), ("~/.qwen/key", "KEY"), ("RULES.md", "RULES"), (qwen::SETTINGS, settings)]);
    assert_eq!(marks(&qwen::rules(&home.project()).await.unwrap().instructions.unwrap()), ["RULES"]);
}

#[tokio::test]
async fn a_cli_that_would_follow_a_link_out_of_the_project_is_not_started() {
    let home = Home::with(&[("~/key", "KEY")]);
    symlink(home.path("~/key"), home.path("AGENTS.md")).unwrap();
    symlink(home.path("~/key"), home.path("GEMINI.md")).unwrap();
    let project = home.project();
    assert!(copilot::check(&project).await.unwrap_err().message.contains("AGENTS.md"));
    assert!(kimi::check(&project).await.is_err());
    assert!(pi::instructions(&project).await.is_err());
    assert!(codex::Rules::of(&project).check().await.is_err());
    assert!(gemini::instructions(&project, true).await.is_err());
}

#[tokio::test]
async fn copilot_is_stopped_by_an_import_of_a_hidden_file_but_not_by_one_that_it_ignores() {
    let home = Home::with(&[("~/key", "KEY"), ("token.txt", "TOKEN"), ("AGENTS.md", "@~/key")]);
    assert!(copilot::check(&home.project()).await.is_ok());
    fs::write(home.path("AGENTS.md"), "@token.txt").unwrap();
    assert!(copilot::check(&home.project()).await.is_err());
}

#[tokio::test]
async fn what_does_not_fit_is_named() {
    let large = "LARGE\n".repeat(20_000);
    let home = Home::with(&[("CLAUDE.md", "TOP\n@large.md"), ("large.md", &large), ("sub/CLAUDE.md", "NESTED")]);
    let text = home.claudes_text().await;
    assert_eq!(marks(&text), ["TOP", "NESTED"]);
    assert!(text.contains(&format!("- file={:?}", home.path("large.md"))), "{text}");
}

#[tokio::test]
async fn crlf_and_a_byte_order_mark_change_nothing() {
    let settings = "\u{feff}{\r\n\"permissions\": {\"deny\": [\"WebFetch\"]}}\r\n";
    let home = Home::with(&[
        ("CLAUDE.md", "\u{feff}@a.md\r\nTOP\r\n"),
        ("a.md", "IMPORT\r\n"),
        (".claude/settings.json", settings),
    ]);
    let rules = claude::rules(&home.project()).await.unwrap();
    assert!(rules.instructions.unwrap().contains(">\n@a.md\nTOP\n</instructions>"));
    assert_eq!(marks(&home.claudes_text().await), ["TOP", "IMPORT"]);
    assert_eq!(rules.deny, ["WebFetch"]);
}

#[tokio::test]
async fn a_settings_file_that_cannot_be_read_is_a_failure() {
    let home = Home::with(&[(".claude/settings.json", r#"{"permissions": {"deny": ["#)]);
    let failure = claude::rules(&home.project()).await.err().unwrap();
    assert!(failure.message.contains(".claude/settings.json"), "{}", failure.message);
}

#[tokio::test]
async fn claudes_paths_count_from_the_folder_of_their_settings() {
    let settings = r#"{"permissions": {"allow": ["Bash"], "deny": ["Read(/a)", "Read(//etc/b)", "Bash(./c)"]}}"#;
    let home = Home::with(&[(".git/HEAD", ""), ("sub/file", ""), (".claude/settings.json", settings)]);
    let deny = claude::rules(&home.project_at("sub")).await.unwrap().deny;
    assert_eq!(deny, ["Read(/a)", &format!("Read(/{})", home.path("a").display()), "Read(//etc/b)", "Bash(./c)"]);
}

#[tokio::test]
async fn a_worktree_has_the_rules_above_the_users_copy_and_its_local_deny_rules() {
    let local = r#"{"permissions": {"deny": ["WebFetch"]}}"#;
    let home = Home::with(&[
        ("~/work/CLAUDE.md", "ABOVE"),
        (".claude/settings.local.json", local),
        ("~/tree/CLAUDE.md", "TREE"),
    ]);
    let rules = claude::rules(&home.project_at("~/tree")).await.unwrap();
    assert_eq!(marks(&rules.instructions.unwrap()), ["ABOVE", "TREE"]);
    assert_eq!(rules.deny, ["WebFetch"]);
}

#[tokio::test]
async fn qwen_keeps_the_users_deny_rules_and_widens_one_with_a_comma() {
    let home = Home::with(&[
        ("~/.qwen/settings.json", "// Mine.\n{\"tools\": {\"exclude\": [\"glob\"]}}"),
        (qwen::SETTINGS, r#"{"permissions": {"deny": ["Read(./keys/{a,b})"]}}"#),
    ]);
    assert_eq!(qwen::rules(&home.project()).await.unwrap().deny, ["Read(./keys/**)", "glob"]);
}

#[test]
fn geminis_list_of_core_tools_denies_the_others() {
    let settings = r#"{"tools": {"core": ["glob", "run_shell_command(git)"], "exclude": ["ShellTool(git push)"]}}"#;
    let home = Home::with(&[(gemini::SETTINGS, settings)]);
    let limits = gemini::limits(&home.project(), &["glob", "read_file", "run_shell_command"]).unwrap();
    assert_eq!(limits.tools, ["read_file"]);
    assert_eq!(limits.commands, ["git push"]);
}

#[test]
fn opencodes_rules_take_rights_away_and_give_none() {
    let settings =
        r#"{"permission": {"edit": "allow", "read": "allow", "bash": {"git *": "deny", "git log": "allow"}}}"#;
    let home = Home::with(&[("opencode.jsonc", settings)]);
    let mut permissions = Permissions::default();
    permissions.set("*", "*", Action::Deny);
    permissions.set("read", "*", Action::Allow);
    permissions.set("read", "*.env", Action::Deny);
    permissions.set("bash", "*", Action::Ask);
    permissions.restrict(&home.project()).unwrap();
    assert_eq!(
        serde_json::to_string(&permissions).unwrap(),
        r#"{"*":"deny","read":{"*":"allow","*.env":"deny"},"bash":{"*":"ask","git *":"deny","git log":"ask"}}"#
    );
}

#[tokio::test]
async fn opencode_gets_the_projects_files_that_its_settings_name() {
    let settings = json!({"instructions": ["docs/*.md", "STYLE.md", "../key", "~/work/key"]}).to_string();
    let home = Home::with(&[
        ("opencode.json", &settings),
        ("~/work/key", "KEY"),
        ("CLAUDE.md", "FALLBACK"),
        ("STYLE.md", "STYLE"),
        ("docs/a.md", "GLOB"),
        ("docs/deep/b.md", "DEEP"),
    ]);
    let text = opencode::instructions(&home.project(), false).await.unwrap().unwrap();
    assert_eq!(marks(&text), ["FALLBACK", "GLOB", "STYLE"]);
}

#[test]
fn trust_in_codex_covers_a_worktree_only_while_its_settings_are_the_same() {
    let home = Home::with(&[
        (codex::SETTINGS, "model = 'a'"),
        ("~/tree/.codex/config.toml", "model = 'a'"),
        ("~/.codex/x", ""),
    ]);
    let is_trusted = || codex::Rules::of(&home.project_at("~/tree")).is_trusted_by_user();
    assert!(!is_trusted());
    let users = format!("[projects.{:?}]\ntrust_level = 'trusted'", home.path("~/work/app"));
    fs::write(home.path("~/.codex/config.toml"), users).unwrap();
    assert!(is_trusted());
    fs::write(home.path("~/tree/.codex/config.toml"), "model = 'b'").unwrap();
    assert!(!is_trusted());
}
