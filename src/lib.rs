//! magui runs AI coding agents side by side, with a moderator.
//!
//! A module imports only from the layers below it. `docs/architecture.md` has the reasons.
//!
//! | Layer | Job |
//! |---|---|
//! | `cli` | Arguments, wiring and exit codes; the only reader of argv and the environment |
//! | `tui`, `discord`, `mcp`, `a2a` | Front ends: they show a run and pass on commands |
//! | `print` | Plain text and JSON, for any front end |
//! | `app` | What a user can ask for, as typed calls |
//! | `host` | One process per run: its socket, wire format and client |
//! | `workflow` | The registry, and each workflow: its declaration, its body and its prompts |
//! | `engine` | The `Run` that a workflow acts through: steps, replay, retries, budget, gates |
//! | `config` | Settings, and the roster that they describe |
//! | `agent`, `view_model`, `store` | Driving agent CLIs; what a run has to show; what spans runs |
//! | `dependencies`, `sandbox` | Giving a copy of a project the user's installed packages; confining commands |
//! | `executable`, `git`, `github`, `journal`, `logging`, `term`, `trash` | magui's own file; git and gh as programs; a run's folder; the log; PTYs, processes and screens; deleting in the background |
//! | `model`, `blocking`, `file_tree`, `open_files` | Plain data and its rules, with no I/O; slow calls on other threads; copying folders; the limit on open files |

mod a2a;
mod agent;
mod app;
mod blocking;
mod cli;
mod config;
mod dependencies;
mod discord;
mod engine;
mod executable;
mod file_tree;
mod git;
mod github;
mod host;
mod journal;
mod logging;
mod mcp;
mod model;
mod open_files;
mod print;
mod sandbox;
mod store;
mod term;
mod trash;
mod tui;
mod view_model;
mod workflow;

pub use cli::main;
