//! What a worktree gets of the user's installed packages. The package managers here are stand-ins; `tests/real` has
//! the real ones.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::sandbox::{SHARE_RELEASED, Sandbox};
use crate::support::{has, lacks};

const SITE_PACKAGES: &str = "lib/python3.11/site-packages";

impl Sandbox {
    fn project(&self) -> String {
        self.path("project").display().to_string()
    }

    /// Has ann do a task, and returns the result.
    #[track_caller]
    pub(super) fn routed(&self, script: &str, test: &str, code: i32) -> Value {
        self.casts("ann", &[("implement", &format!("{script}; echo Done."))]);
        self.run(&["route", "Do it", "--agents=ann", "--json", "--test", test]).exits(code).json()["result"].take()
    }

    fn script(&self, path: &str, source: &str) {
        self.write(path, source);
        std::fs::set_permissions(self.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// A package manager that notes its arguments in `installs`, and then runs a script.
    fn package_manager(&self, name: &str, script: &str) {
        self.program(name, &format!("#!/bin/sh\necho \"{name} $*\" >> \"$SANDBOX/released/installs\"\n{script}"));
        self.configure(SHARE_RELEASED);
    }

    /// An environment in which the project is installed as editable. Its `python` prints the code that it would import.
    fn make_venv(&self, venv: &str) {
        let path = self.path(venv).display().to_string();
        self.write(&format!("{venv}/pyvenv.cfg"), "home = /usr/bin\n");
        self.write(&format!("{venv}/{SITE_PACKAGES}/__editable__.app.pth"), format!("{}\n", self.project()));
        let python = format!(
            "#!/bin/sh\necho \"python $*\" >> '{path}/calls'\ncat \"$(cat '{path}/{SITE_PACKAGES}/__editable__.app.pth')/code.txt\""
        );
        self.script(&format!("{venv}/bin/python"), &python);
    }

    fn activate(&mut self, venv: &str) {
        self.vars.push(("VIRTUAL_ENV".into(), self.path(venv).display().to_string()));
        self.vars.push(("PATH".into(), format!("{}/bin:{}", self.path(venv).display(), self.path("bin").display())));
    }
}

fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::repository();
    files.iter().for_each(|(path, text)| sandbox.write(&format!("project/{path}"), text));
    sandbox.commit();
    sandbox
}

fn node_project() -> Sandbox {
    let sandbox = with_files(&[
        (".gitignore", "node_modules\ndist\n"),
        ("package.json", r#"{"dependencies": {"slug": "1"}}"#),
        ("package-lock.json", "{}"),
    ]);
    sandbox.write("project/node_modules/slug/index.js", "installed\n");
    sandbox
}

const EDIT: &str = "echo edited > code.txt";

#[test]
fn agents_and_tests_have_node_modules_and_its_programs() {
    let sandbox = node_project();
    sandbox.script("project/node_modules/slug/cli", "#!/bin/sh\n[ -L \"$0\" ] && echo linked");
    std::fs::create_dir(sandbox.path("project/node_modules/.bin")).unwrap();
    symlink("../slug/cli", sandbox.path("project/node_modules/.bin/slug")).unwrap();
    for config in ["", "copy = ['node_modules']"] {
        sandbox.configure(config);
        let result = sandbox.routed("cat node_modules/slug/index.js > seen.txt", "slug && cat seen.txt", 0);
        assert_eq!(result["tests"]["output"], "linked\ninstalled");
    }
}

#[test]
fn a_workspaces_links_lead_to_the_worktrees_code() {
    let sandbox = node_project();
    symlink("..", sandbox.path("project/node_modules/relative")).unwrap();
    symlink(sandbox.path("project"), sandbox.path("project/node_modules/absolute")).unwrap();
    let result = sandbox.routed(EDIT, "head -qn1 node_modules/relative/code.txt node_modules/absolute/code.txt", 0);
    assert_eq!(result["tests"]["output"], "edited\nedited");
}

#[test]
fn what_agents_and_tests_do_to_dependencies_reaches_neither_the_user_nor_later_tests() {
    let sandbox = node_project();
    let spoil = "echo overwrote > node_modules/slug/index.js; echo x > node_modules/extra";
    let test = format!("cat node_modules/slug/index.js; [ ! -e node_modules/extra ] && {{ {spoil}; }}");
    assert_eq!(sandbox.routed(&format!("{EDIT}; {spoil}"), &test, 0)["tests"]["output"], "installed");
    assert_eq!(sandbox.read("project/node_modules/slug/index.js"), "installed\n");
}

#[test]
fn a_dependency_that_an_agent_adds_is_installed_by_the_projects_package_manager() {
    for (file, command) in [
        ("package-lock.json", "npm install --no-audit --no-fund"),
        ("pnpm-lock.yaml", "pnpm install --no-frozen-lockfile"),
        ("yarn.lock", "yarn install --non-interactive --check-files"),
    ] {
        let sandbox = node_project();
        sandbox.write(&format!("project/{file}"), "{}");
        sandbox.package_manager(command.split(' ').next().unwrap(), "echo added > node_modules/added");
        let adding = r#"echo '{"dependencies": {"slug": "1", "added": "1"}}' > package.json"#;
        sandbox.routed(adding, "cat node_modules/added", 0);
        assert_eq!(sandbox.read("released/installs"), format!("{command}\n"));
    }
}

#[test]
fn an_edit_to_package_json_that_adds_nothing_installs_nothing() {
    let sandbox = node_project();
    sandbox.package_manager("npm", "exit 1");
    sandbox.routed(r#"echo '{"dependencies": {"slug": "1"}, "version": "2"}' > package.json"#, "true", 0);
    assert_eq!(sandbox.read("released/installs"), "");
}

#[test]
fn a_package_is_built_again_when_its_sources_change() {
    let sandbox = node_project();
    sandbox.write("project/package.json", r#"{"main": "./dist/index.js", "scripts": {"build": "tsc"}}"#);
    sandbox.write("project/dist/index.js", "stale\n");
    sandbox.package_manager("npm", "/bin/mkdir dist && cat code.txt > dist/index.js");
    assert_eq!(sandbox.routed(EDIT, "cat dist/index.js", 0)["tests"]["output"], "edited");
    assert_eq!(sandbox.read("released/installs"), "npm run build\n");
}

#[test]
fn an_editable_install_imports_the_worktrees_code() {
    for (venv, is_active) in [("project/.venv", false), ("project/env", true), ("home/envs/app", true)] {
        let mut sandbox = Sandbox::repository();
        sandbox.make_venv(venv);
        if is_active {
            sandbox.activate(venv);
        }
        assert_eq!(sandbox.routed(EDIT, "python", 0)["tests"]["output"], "edited", "{venv}");
    }
}

#[test]
fn the_setup_runs_in_a_copy_of_the_active_environment() {
    let mut sandbox = with_files(&[(".gitignore", ".venv\n")]);
    sandbox.make_venv("project/.venv");
    sandbox.activate("project/.venv");
    sandbox.configure("setup = 'python -m pip install -e .'");
    assert_eq!(sandbox.routed(EDIT, "cat $VIRTUAL_ENV/calls", 0)["tests"]["output"], "python -m pip install -e .");
    assert!(!sandbox.path("project/.venv/calls").exists());
}

#[test]
fn an_editable_install_outside_any_environment_is_overridden() {
    let sandbox = Sandbox::repository();
    sandbox.write(&format!("home/.local/{SITE_PACKAGES}/app.pth"), format!("{}\n", sandbox.project()));
    assert_eq!(sandbox.routed(EDIT, "cat $PYTHONPATH/code.txt", 0)["tests"]["output"], "edited");
}

#[test]
fn a_copy_of_the_project_in_its_environment_is_replaced_by_the_worktrees_code() {
    let sandbox = with_files(&[(".gitignore", ".venv\n")]);
    sandbox.make_venv("project/.venv");
    let origin = json!({"url": format!("file://{}", sandbox.project()), "dir_info": {}});
    sandbox.write(&format!("project/.venv/{SITE_PACKAGES}/app-1.dist-info/direct_url.json"), origin.to_string());
    let result = sandbox.routed(EDIT, "cat .venv/calls", 0);
    assert_eq!(result["tests"]["output"], "python -m pip install -e .");
}

#[test]
fn a_requirement_that_an_agent_adds_is_installed_in_the_worktrees_environment() {
    let sandbox = with_files(&[(".gitignore", ".venv\n"), ("requirements.txt", "")]);
    sandbox.make_venv("project/.venv");
    let result = sandbox.routed("echo six > requirements.txt", "cat .venv/calls", 0);
    assert_eq!(result["tests"]["output"], "python -m pip install -r requirements.txt");
}

#[test]
fn of_a_cargo_target_only_other_peoples_crates_are_copied() {
    let lock = "[[package]]\nname = 'app'\n[[package]]\nname = 'itoa'\nsource = 'registry+x'\n";
    let mut sandbox = with_files(&[(".gitignore", "target\n"), ("Cargo.toml", ""), ("Cargo.lock", lock)]);
    for target in ["project/target", "home/shared-target"] {
        for file in [".fingerprint/app-a1/x", ".fingerprint/itoa-b2/x", "deps/app-a1", "deps/libitoa-b2.rlib", "app"] {
            sandbox.write(&format!("{target}/debug/{file}"), "");
        }
        let result = sandbox.routed(EDIT, "cd ${CARGO_TARGET_DIR:-target}/debug && echo * deps/*", 0);
        assert_eq!(result["tests"]["output"], "deps deps/libitoa-b2.rlib");
        std::fs::remove_dir_all(sandbox.path(target)).unwrap();
        sandbox.vars.push(("CARGO_TARGET_DIR".into(), sandbox.path("home/shared-target").display().to_string()));
    }
}

#[test]
fn a_failed_run_keeps_no_dependencies_and_a_resume_has_them_again() {
    let sandbox = node_project();
    sandbox.agent("ann", "echo half > half.txt; exit 1");
    sandbox.run(&["route", "Do it", "--agents=ann", "--apply"]).exits(1);
    let worktree = sandbox.run_folder().join("trees/work");
    assert!(worktree.join("half.txt").exists() && !worktree.join("node_modules").exists());
    sandbox.agent("ann", "cat node_modules/slug/index.js > seen.txt; echo Done.");
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(sandbox.read("project/seen.txt"), "installed\n");
}

#[test]
fn what_a_tool_installs_is_not_delivered_even_with_no_gitignore() {
    let sandbox = Sandbox::repository();
    let script = "/bin/mkdir -p node_modules/a env __pycache__; echo {} > node_modules/.package-lock.json
        for file in node_modules/a/index.js env/pyvenv.cfg env/python __pycache__/a.pyc new.txt; do echo x > $file; done";
    let said = sandbox.route(script).stderr;
    lacks(&said, "Not part of the work");
    assert_eq!(sandbox.git(&["status", "--short"]), "?? new.txt");
}

#[test]
fn a_new_file_is_delivered_whatever_its_folder_is_called() {
    let sandbox = Sandbox::repository();
    let folders = ["src/target/debug", "fixtures/node_modules/a", ".venv", "keys.env"];
    sandbox.route(&format!("for folder in {}; do /bin/mkdir -p $folder; echo x > $folder/a; done", folders.join(" ")));
    let status = sandbox.git(&["status", "--short", "-uall"]);
    folders.iter().for_each(|folder| has(&status, &format!("{folder}/a")));
}

#[test]
fn what_the_user_never_installed_is_installed_only_for_tests_that_use_it() {
    for (test, installs) in [("true", ""), ("npm test", "npm install")] {
        let sandbox = with_files(&[("package.json", r#"{"devDependencies": {"prettier": "3"}}"#)]);
        sandbox.package_manager("npm", "");
        sandbox.routed(EDIT, test, 0);
        assert_eq!(sandbox.read("released/installs").get(..11).unwrap_or_default(), installs);
    }
}

#[test]
fn the_user_is_told_to_install_what_the_work_adds() {
    let sandbox = node_project();
    sandbox.package_manager("npm", "");
    sandbox.configure(&format!("test = 'true'\n{SHARE_RELEASED}"));
    has(&sandbox.route("echo {} > package.json").stderr, "The work changes the project's dependencies");
}
