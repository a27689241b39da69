//! Repositories that are set up in less plain ways, and untracked files that must stay where they are.

use super::each;
use crate::sandbox::Sandbox;
use crate::support::{has, lacks, text};

#[test]
fn a_branch_named_magui_does_not_block_the_works_branch() {
    let sandbox = Sandbox::repository();
    sandbox.git(&["branch", "magui"]);
    let result = sandbox.routed("echo x > new.txt", "true", 0);
    assert!(text(&result["branch"]).starts_with("magui-route-"));
}

fn sparse() -> Sandbox {
    let sandbox = Sandbox::repository();
    ["app/a", "lib/b", "docs/c"].iter().for_each(|path| sandbox.write(&format!("project/{path}"), "old\n"));
    sandbox.commit();
    sandbox.git(&["sparse-checkout", "set", "--sparse-index", "app"]);
    sandbox
}

#[test]
fn an_edit_outside_a_sparse_checkout_is_tested_and_applied() {
    let sandbox = sparse();
    let result = sandbox.routed("/bin/mkdir lib; echo new > lib/b; echo added > lib/d", "cat lib/b lib/d", 0);
    assert_eq!(result["tests"]["output"], "new\nadded");
    sandbox.run(&["apply"]).exits(0);
    assert_eq!([sandbox.read("project/lib/b"), sandbox.read("project/lib/d")], ["new\n", "added\n"]);
}

#[test]
fn a_worktree_is_as_sparse_as_the_users_and_deletes_nothing_by_that() {
    let sandbox = sparse();
    let result = sandbox.routed("echo new > app/a", "echo *", 0);
    assert_eq!(result["tests"]["output"], "app code.txt");
    assert_eq!(sandbox.git(&["diff", "--name-status", "main", text(&result["branch"])]), "M\tapp/a");
}

#[test]
fn a_filter_finds_its_key_as_git_crypt_does() {
    let sandbox = Sandbox::repository();
    sandbox.write("project/.git/git-crypt/key", "n-za-m");
    sandbox.program("cipher", "#!/bin/sh\nkey=$(cat \"$(git rev-parse --git-dir)/git-crypt/key\") && tr a-z \"$key\"");
    for (name, value) in [("clean", "cipher"), ("smudge", "cipher"), ("required", "true")] {
        sandbox.git(&["config", &format!("filter.cipher.{name}"), value]);
    }
    sandbox.write("project/.gitattributes", "vault filter=cipher\n");
    let script = "echo one > vault; git add -A; git -c user.name=A -c user.email=a@example.com commit -qm Vault";
    let mut shell = std::process::Command::new(sandbox.path("bin/sh"));
    shell.env_clear().env("PATH", sandbox.path("bin")).current_dir(sandbox.path("project"));
    assert!(shell.args(["-ec", script]).status().unwrap().success());

    let result =
        sandbox.routed("echo two >> vault; git diff --numstat > seen.txt", "cat vault seen.txt | tr '\\t' ' '", 0);
    assert_eq!(result["tests"]["output"], "one\ntwo\n1 0 vault");
    assert_eq!(sandbox.git(&["show", &format!("{}:vault", text(&result["branch"]))]), "bar\ngjb");
}

#[test]
fn a_filter_that_is_a_script_in_the_project_runs_as_the_user_has_it() {
    for command in ["sh filter.sh", "sh \"$(git rev-parse --show-toplevel)/filter.sh\""] {
        let sandbox = Sandbox::repository();
        sandbox.write("project/filter.sh", "tr a-z A-Z\n");
        sandbox.write("project/.gitattributes", "*.loud filter=loud\n");
        sandbox.commit();
        sandbox.git(&["config", "filter.loud.clean", command]);
        let result = sandbox.routed("echo 'echo hijacked' > filter.sh; echo words > new.loud", "true", 0);
        assert_eq!(sandbox.git(&["show", &format!("{}:new.loud", text(&result["branch"]))]), "WORDS");
    }
}

#[test]
fn untracked_credentials_reach_no_prompt_and_are_named() {
    let sandbox = Sandbox::with_bug();
    let names = [".env.bak", ".npmrc", "credentials.json", "id_dsa", "notes.txt", "secrets.yaml", "terraform.tfstate"];
    names.iter().for_each(|name| sandbox.write(&format!("project/{name}"), "MARK\n"));
    sandbox.write("project/notes.txt", ["MARK ghp_", "q7Lm2Xv9Rt4Kp8Wz3Nc6Hb5Jd1Fg0Ys7Ua2I"].concat());
    sandbox.write("project/.env.example", "TEMPLATE=\n");
    sandbox.all_cast(&[]);
    let run = sandbox.run(&["review", "--json"]).exits(0).json();
    lacks(&sandbox.prompt("ann", "review/1"), "MARK");
    has(&sandbox.prompt("ann", "review/1"), "TEMPLATE");
    assert_eq!(each(&run["result"]["unread"], "what"), names);
}

#[test]
fn a_large_untracked_file_does_not_enter_the_repository() {
    let sandbox = Sandbox::repository();
    sandbox.write("project/dump.sql", vec![b'x'; 6 << 20]);
    has(&sandbox.route("echo x > new.txt").stderr, "(untracked, and large): dump.sql");
    let id = sandbox.git(&["hash-object", "dump.sql"]);
    lacks(&sandbox.git(&["cat-file", "--batch-all-objects", "--batch-check"]), &id);
}

#[test]
fn an_agents_file_with_a_credential_files_name_is_applied_once() {
    let sandbox = Sandbox::repository();
    sandbox.route("echo save-exact=true > .npmrc");
    has(&sandbox.run(&["apply"]).exits(0).stdout, "already");
    assert_eq!(sandbox.read("project/.npmrc"), "save-exact=true\n");
}

#[test]
fn a_large_projects_reviewers_get_nothing_that_its_tests_left() {
    let sandbox = Sandbox::repository().planning(&[]);
    (0..1200).for_each(|number| sandbox.write(&format!("project/many/{number:0>200}"), ""));
    std::os::unix::fs::symlink("code.txt", sandbox.path("project/link")).unwrap();
    sandbox.write("project/.gitignore", "left\n");
    sandbox.commit();
    let looking = format!(r#"{{ echo *; cat ann.txt link; }} > "$SANDBOX/seen"; {}"#, super::CLEAN);
    sandbox.casts("bob", &[("review/*", &looking)]);
    sandbox.collab(&["--test", "echo x > left; echo spoilt > ann.txt"], 0);
    assert_eq!(sandbox.read("seen"), "ann.txt code.txt link many\nby ann\ncode.txt");
}
