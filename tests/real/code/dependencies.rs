//! Worktrees of projects that the real package managers have installed. There is no network, so each project keeps
//! the packages that it depends on in `third_party`.

use serde_json::json;

use crate::rig::{PROJECT, Rig, TOOLS, inside};
use crate::support::{has, lacks, write};

/// A project in which a library says `right`, and a test imports it through the package manager's links.
struct Project<'a> {
    files: Vec<(&'a str, &'a str)>,
    /// What the user has run.
    install: &'a str,
    library: &'a str,
    /// A change that passes only if a new dependency is installed.
    good_change: &'a str,
}

impl Rig {
    /// Races a good change against one that breaks the library, with no configuration but the agents'.
    fn race_in(&mut self, project: &Project) {
        let path = self.shell(PROJECT, "echo $PATH");
        self.vars.push(("PATH".to_owned(), format!("{}:{TOOLS}/bin:{path}", self.home("bin").display())));
        for (path, text) in &project.files {
            write(format!("{PROJECT}/{path}"), text);
        }
        write(
            format!("{PROJECT}/.gitignore"),
            "node_modules\n.yarn\n.pnp.*\ndist\ntarget\n*.egg-info\ngo.work\n.venv\n",
        );
        let packages = format!("mkdir third_party; cp {TOOLS}/wheels/* {TOOLS}/tarballs/* third_party");
        self.shell(PROJECT, &format!("{packages}; {}; git add -A; git commit -qm Start", project.install));

        let bad_change = format!("sed -i s/right/wrong/ {}", project.library);
        for (name, change) in [("good", project.good_change), ("bad", &bad_change)] {
            self.program(
                name,
                &format!("#!/bin/sh\ncat > /dev/null\n[ $MAGUI_STEP != implement ] || {{ {change}\n}}\necho Done."),
            );
        }
        self.configure("roster = ['good', 'bad']\n[agents.good]\ncommand = 'good'\n[agents.bad]\ncommand = 'bad'");
        let listing =
            "find . ~/.cache/pypoetry/virtualenvs -name .git -prune -o ! -type d -printf '%p %s %T@ %l\n' | sort";
        let before = self.shell(PROJECT, listing);

        let ran = self.run(&["race", "Change it", "--json"]).exits(0);
        let entrants = &ran.json()["result"]["entrants"];
        let results = [0, 1].map(|place| json!([entrants[place]["seat"], entrants[place]["passed"]]));
        assert_eq!(results, [json!(["good", true]), json!(["bad", false])], "{}", self.commands_run());
        assert!(ran.stderr.contains("Tests, before the work: it passed"), "{}", self.commands_run());
        has(&ran.stderr, "Tests of bad: it failed");
        assert!(before == self.shell(PROJECT, listing), "the user's files have changed");
    }

    fn commands_run(&self) -> String {
        self.shell(PROJECT, r#"grep '"executed"' ~/.local/state/magui/runs/*/events.jsonl"#)
    }
}

/// `link` is how one package of the workspace names another.
fn race_in_node_workspace(install: &str, link: &str, more_files: &[(&str, &str)]) {
    let library = json!({
        "name": "lib", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": "node build.js"},
        "dependencies": {"is-number": "file:../../third_party/is-number-7.0.0.tgz"},
    })
    .to_string();
    let app =
        json!({"name": "app", "version": "1.0.0", "scripts": {"test": "node test.js"}, "dependencies": {"lib": link}});
    let app = app.to_string();
    let files = [
        ("package.json", r#"{"private": true, "workspaces": ["packages/*"]}"#),
        ("packages/lib/package.json", &library),
        ("packages/lib/index.js", "require('is-number'); module.exports = 'right'\n"),
        ("packages/lib/build.js", "require('fs').cpSync('index.js', 'dist/index.js')\n"),
        ("packages/app/package.json", &app),
        ("packages/app/test.js", "require('assert').equal(require('lib'), 'right')\n"),
    ];
    let project = Project {
        files: [&files, more_files].concat(),
        install: &format!("{install}; (cd packages/lib; node build.js)"),
        library: "packages/lib/index.js",
        good_change: r#"cd packages/lib; echo "require('ms')" >> index.js
            sed -i 's|"is-number"|"ms":"file:../../third_party/ms-2.1.3.tgz",&|' package.json"#,
    };
    inside(|rig| {
        if install.starts_with("yarn-4") {
            rig.program("yarn", "#!/bin/sh\nexec yarn-4 \"$@\"");
        }
        rig.race_in(&project);
    });
}

#[test]
fn an_npm_workspace() {
    race_in_node_workspace("npm install --no-audit", "1.0.0", &[]);
}

#[test]
fn a_pnpm_workspace() {
    race_in_node_workspace("pnpm install", "workspace:*", &[("pnpm-workspace.yaml", "packages: ['packages/*']\n")]);
}

#[test]
fn a_yarn_1_workspace() {
    race_in_node_workspace("yarn install", "1.0.0", &[]);
}

#[test]
fn a_yarn_4_workspace_with_no_node_modules() {
    race_in_node_workspace("yarn-4 install", "workspace:*", &[(".yarnrc.yml", "enableTelemetry: false\n")]);
}

/// These two copy such a package into node_modules, where npm links to it.
#[test]
fn a_package_that_pnpm_or_yarn_has_installed_from_a_folder() {
    inside(|rig| {
        for install in ["pnpm install", "yarn install"] {
            rig.shell(PROJECT, "find . -mindepth 1 -delete; git init -q; rm -rf ~/.local/state/magui");
            let manifest = r#"{"scripts": {"test": "node test.js"}, "dependencies": {"lib": "file:./lib"}}"#;
            rig.race_in(&Project {
                files: vec![
                    ("package.json", manifest),
                    ("test.js", "require('assert').equal(require('lib'), 'right')\n"),
                    ("lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#),
                    ("lib/index.js", "module.exports = 'right'\n"),
                ],
                install,
                library: "lib/index.js",
                good_change: "echo '// More' >> lib/index.js",
            });
        }
    });
}

const PYTHON_LIBRARY: &str = "import six\nWORD = 'right'\n";
const PYTHON_TEST: (&str, &str) = (
    "tests/test_lib.py",
    "import unittest, lib\nclass Test(unittest.TestCase):\n    def test(self): self.assertEqual(lib.WORD, 'right')\n",
);
const SETUPTOOLS: &str = "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n";

/// setuptools links to a package in a folder of another name by an import hook, and not by a path.
#[test]
fn an_editable_install_by_pip() {
    let manifest = format!(
        "{SETUPTOOLS}[project]\nname = 'lib'\nversion = '1'\n[tool.setuptools]\npackages = ['lib']\npackage-dir.lib = 'code'\n"
    );
    let library = "code/__init__.py";
    let project = Project {
        files: vec![
            ("pyproject.toml", &manifest),
            ("requirements.txt", "--no-index\n--find-links third_party\n-e .\nsix\n"),
            (library, PYTHON_LIBRARY),
            PYTHON_TEST,
        ],
        install: "python3 -m venv .venv; .venv/bin/pip install -r requirements.txt",
        library,
        good_change: &format!("echo idna >> requirements.txt; echo 'import idna' >> {library}"),
    };
    inside(|rig| rig.race_in(&project));
}

#[test]
fn a_uv_workspace() {
    let library = format!("{SETUPTOOLS}[project]\nname = 'lib'\nversion = '1'\ndependencies = ['six']\n");
    let workspace = "[project]\nname = 'app'\nversion = '1'\ndependencies = ['lib']\n[tool.uv]\nno-index = true\n\
        find-links = ['third_party']\nworkspace.members = ['packages/*']\nsources.lib.workspace = true\n";
    let project = Project {
        files: vec![
            ("pyproject.toml", workspace),
            ("packages/lib/pyproject.toml", &library),
            ("packages/lib/src/lib/__init__.py", PYTHON_LIBRARY),
            PYTHON_TEST,
        ],
        install: "uv sync",
        library: "packages/lib/src/lib/__init__.py",
        good_change: r#"cd packages/lib; sed -i "s/'six'/&, 'idna'/" pyproject.toml; echo 'import idna' >> src/lib/__init__.py"#,
    };
    inside(|rig| rig.race_in(&project));
}

#[test]
fn a_poetry_project_whose_environment_is_in_the_home_folder() {
    let manifest = "[tool.poetry]\nname = 'lib'\nversion = '1'\n[tool.poetry.dependencies]\npython = '^3.9'\n\
        six = {path = 'third_party/six-1.17.0-py2.py3-none-any.whl'}\n";
    let project = Project {
        files: vec![("pyproject.toml", manifest), ("src/lib/__init__.py", PYTHON_LIBRARY), PYTHON_TEST],
        install: "poetry install",
        library: "src/lib/__init__.py",
        good_change: r#"echo "idna = {path = 'third_party/idna-3.10-py3-none-any.whl'}" >> pyproject.toml
            echo 'import idna' >> src/lib/__init__.py"#,
    };
    inside(|rig| rig.race_in(&project));
}

#[test]
fn a_cargo_workspace_builds_only_its_own_crates() {
    let manifest =
        |name: &str, rest: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n{rest}");
    let workspace = manifest("app", "[dependencies]\nword.path = 'word'\n[workspace]\n");
    let library = manifest("word", "[dependencies]\nforeign.git = 'file:///tmp/foreign'\n");
    let foreign = manifest("foreign", "");
    let project = Project {
        files: vec![
            ("Cargo.toml", &workspace),
            ("src/lib.rs", "#[test]\nfn word() { assert_eq!(word::WORD, \"right\") }\n"),
            ("word/Cargo.toml", &library),
            ("word/src/lib.rs", "pub use foreign;\npub const WORD: &str = \"right\";\n"),
            ("../foreign/Cargo.toml", &foreign),
            ("../foreign/src/lib.rs", ""),
        ],
        install: "(cd ../foreign; git init -q; git add -A; git commit -qm Start); cargo test",
        library: "word/src/lib.rs",
        good_change: "echo '// More' >> word/src/lib.rs",
    };
    inside(|rig| {
        rig.race_in(&project);
        let journal = rig.commands_run();
        has(&journal, "Compiling word");
        lacks(&journal, "Compiling foreign");
    });
}

#[test]
fn a_go_workspace_that_git_ignores() {
    let test = "package app\nimport (\"testing\"; \"example.com/lib\")\nfunc TestWord(t *testing.T) { if lib.Word != \"right\" { t.Fail() } }\n";
    let project = Project {
        files: vec![
            ("go.mod", "module example.com/app\ngo 1.21\n"),
            ("app_test.go", test),
            ("lib/go.mod", "module example.com/lib\ngo 1.21\n"),
            ("lib/lib.go", "package lib\nconst Word = \"right\"\n"),
        ],
        install: "go work init . $PWD/lib",
        library: "lib/lib.go",
        good_change: "echo '// More' >> lib/lib.go",
    };
    inside(|rig| rig.race_in(&project));
}
