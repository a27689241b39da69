//! `magui report`: one file to attach to a bug report. Whatever is broken, it says so and goes on.

mod redact;
mod run;
mod structure;

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use jiff::ZonedDateTime;
use sysinfo::System;
use toml::{Table, Value};

use self::redact::Redactor;
use super::output::{SUCCESS, emit, tell};
use crate::a2a::TokenFile;
use crate::app::{App, WhichRun, new_id};
use crate::config::{Environment, read_text};
use crate::git;
use crate::journal::{RunFolder, Runs};
use crate::model::{Context, Result, dotenv, text};
use crate::print::health::diagnosis;

/// Variables whose names begin so can change what magui or an agent does.
const VARIABLE_PREFIXES: &str = "MAGUI_ AGENT_ ANTHROPIC_ CLAUDE_ CODEX_ COPILOT_ GEMINI_ GH_ GITHUB_ GOOGLE_ KIMI_ \
    CLINE_ GROK_ XAI_ OPENAI_ OPENCODE_ PI_ QWEN_ XDG_ HTTP_PROXY HTTPS_PROXY TMUX SSH_TTY";
const PROMPT_SETTINGS: [&str; 2] = ["instructions", "prompt"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// Also include the run's title, prompts, answers and error messages, and what its agents printed
    #[arg(long)]
    with_prompts: bool,
}

struct Section {
    title: String,
    body: String,
}

impl Section {
    fn new(title: impl Into<String>, body: String) -> Self {
        Self { title: title.into(), body }
    }
}

pub async fn report(app: &App, args: Args) -> Result<u8> {
    let folder = run_to_report(app, args.run.id.as_deref()).await?;
    // The run may have been started in another folder, with other settings and other keys.
    let mut origins = vec![app.clone()];
    if let Some(spec) = folder.as_ref().and_then(|folder| folder.spec().ok()) {
        origins.push(App {
            environment: Environment { dir: spec.dir, ..app.environment.clone() },
            config_file: spec.config,
            user: app.user.clone(),
        });
    }
    let mut redactor = Redactor::default();
    origins.iter().for_each(|origin| add_secrets(origin, &mut redactor));
    let mut sections = vec![
        Section::new("Versions", versions(app).await),
        Section::new("Agents", app.diagnose(false).await.map_or_else(|error| error.message, |found| diagnosis(&found))),
        Section::new("Variables that are set", variable_names(app)),
    ];
    let files: IndexSet<PathBuf> = origins.iter().flat_map(settings_files).collect();
    for file in files {
        let body = settings(&file, args.with_prompts, &mut redactor);
        sections.push(Section::new(format!("Settings in {}", file.display()), body));
    }
    match &folder {
        Some(folder) => sections.extend(run::sections(folder, args.with_prompts, &mut redactor)),
        None => sections.push(Section::new("Run", "There are no runs.".to_owned())),
    }

    let contents = if args.with_prompts {
        "It includes prompts and answers. Keys are hidden where they could be recognised."
    } else {
        "Keys, prompts and answers are left out."
    };
    let mut report = format!("# magui report\n\n{contents}\n");
    for Section { title, body } in sections {
        let body = redactor.redacted(&text::printable(&body));
        report += &format!("\n## {}\n\n{}\n", text::printable(&title), text::fenced(&body, "text"));
    }
    let path = app.environment.dir.join(format!("magui-report-{}.md", new_id(&ZonedDateTime::now())));
    let file = File::options().write(true).create_new(true).mode(0o600).open(&path);
    file.and_then(|mut file| file.write_all(report.as_bytes()))
        .cannot(format_args!("write {}", path.display()))
        .map_err(|error| error.hint("name a folder that you can write to with -C"))?;
    emit(&format!("{}\n", path.display()))?;
    tell(&format!("The report is in that file. {contents} Read it before you share it.\n"));
    Ok(SUCCESS)
}

async fn run_to_report(app: &App, id: Option<&str>) -> Result<Option<RunFolder>> {
    let runs = Runs::in_state_dir(&app.environment.state_dir);
    match app.find_id(id, "report on", &[&|_| true]).await {
        Ok(id) => Ok(Some(runs.folder(&id))),
        Err(error) if id.is_some() => Err(error),
        // The index of runs may be the very thing that is broken. An id begins with its date.
        Err(_) => Ok(runs.ids().unwrap_or_default().iter().max().map(|id| runs.folder(id))),
    }
}

fn settings_files(app: &App) -> Vec<PathBuf> {
    match &app.config_file {
        Some(file) => vec![file.clone()],
        None => vec![app.environment.user_file(), app.environment.project_file()],
    }
}

/// Those that are kept outside the settings files.
fn add_secrets(app: &App, redactor: &mut Redactor) {
    let environment = &app.environment;
    let mut variables: Vec<(String, String)> = environment.vars.clone().into_iter().collect();
    for dir in [&*environment.dir].into_iter().chain(environment.repository()) {
        variables.extend(dotenv::parse(&read_text(&dir.join(".env")).ok().flatten().unwrap_or_default()));
    }
    for (name, value) in &variables {
        redactor.add_variable(name, value);
        if name.starts_with("AGENT_") || name == "CLAUDE_CMD" {
            redactor.command_line(value);
        }
    }
    for name in environment.remote_names() {
        if let Some(token) = environment.remote(&name).ok().flatten().and_then(|remote| remote.token) {
            redactor.add_secret(&token);
        }
    }
    if let Ok(Some(token)) = read_text(&TokenFile::in_state_dir(&environment.state_dir).0) {
        redactor.add_secret(&token);
    }
}

async fn versions(app: &App) -> String {
    let git = git::version(&app.environment.dir).await.unwrap_or_else(|error| error.message);
    let system = System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.to_owned());
    let terminal = ["TERM", "TERM_PROGRAM", "COLORTERM"].map(|name| app.environment.var(name).unwrap_or("-"));
    [
        format!("magui {}", env!("CARGO_PKG_VERSION")),
        format!("{system}, kernel {}, {}", System::kernel_version().unwrap_or_default(), std::env::consts::ARCH),
        git,
        format!("terminal: {}", terminal.join(", ")),
    ]
    .join("\n")
}

fn variable_names(app: &App) -> String {
    let is_relevant =
        |name: &&str| VARIABLE_PREFIXES.split_whitespace().any(|prefix| name.to_uppercase().starts_with(prefix));
    app.environment.vars.keys().map(String::as_str).filter(is_relevant).collect::<Vec<_>>().join("\n")
}

/// The file is read as plain TOML, so that one with a wrong key or value is shown too.
fn settings(file: &Path, with_prompts: bool, redactor: &mut Redactor) -> String {
    let text = match read_text(file) {
        Ok(Some(text)) => text,
        Ok(None) => return "There is no such file.".to_owned(),
        Err(error) => return error.message,
    };
    let Ok(table) = text.parse::<Table>() else {
        // With no structure to go by, any value might be a key.
        for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
            redactor.add_variable(name, value);
        }
        return "It is not valid TOML, so it is left out.".to_owned();
    };
    let mut settings = Value::Table(table);
    redactor.setting("", &mut settings);
    if !with_prompts {
        leave_out_prompts(&mut settings);
    }
    toml::to_string(&settings).unwrap_or_else(|error| error.to_string())
}

fn leave_out_prompts(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(leave_out_prompts),
        Value::Table(table) => {
            for (key, inner) in table.iter_mut() {
                if inner.is_str() && PROMPT_SETTINGS.contains(&key.to_lowercase().as_str()) {
                    *inner = "(left out)".into();
                }
                leave_out_prompts(inner);
            }
        }
        _ => {}
    }
}
