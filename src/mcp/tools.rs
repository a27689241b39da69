//! The tools, and what each admits to doing. Trust, settings and servers are for the user alone, so they have none.

use std::path::PathBuf;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::app::{App, Arguments, Prepared, Request, Schema};
use crate::host::Handle;
use crate::model::{Context, Result, text};
use crate::print;
use crate::workflow::{self, Definition, Effect, Interface, from_json};

/// Takes the arguments once they have been checked against the schema.
type Handler = Box<dyn Fn(App, Value) -> LocalBoxFuture<'static, Result<Reply>>>;

pub struct Tool {
    pub name: String,
    pub schema: Schema,
    pub handler: Handler,
    about: &'static str,
    effect: Effect,
    /// It reaches no model and no other machine.
    is_local: bool,
}

pub enum Reply {
    /// The caller waits for this run, and is then told how it stands.
    Run(Box<Handle>),
    Text(String),
}

impl Reply {
    pub fn json(value: &impl Serialize) -> Result<Self> {
        Ok(Self::Text(print::to_terminal_safe(&serde_json::to_value(value).cannot("write JSON")?)))
    }
}

impl From<Handle> for Reply {
    fn from(handle: Handle) -> Self {
        Self::Run(Box::new(handle))
    }
}

/// For each tool that replies with a run.
#[derive(Deserialize, JsonSchema)]
pub struct Waiting {
    /// Return the run's id after this long if it is still going [default: 45]
    pub wait_seconds: Option<f64>,
}

/// For each tool that starts a run or carries one on. It stands in for the terminal.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Session {
    /// The working folder [default: the server's]
    dir: PathBuf,
    /// Stop at each question, for `answer` or `steer`
    pub interactive: bool,
}

impl Session {
    pub fn enter(&self, app: &App) -> Result<App> {
        app.in_dir(&self.dir)
    }
}

impl Tool {
    pub fn new<P: DeserializeOwned + JsonSchema + 'static>(
        name: &str,
        about: &'static str,
        effect: Effect,
        handler: impl AsyncFn(&App, P) -> Result<Reply> + 'static,
    ) -> Self {
        let handler = Rc::new(handler);
        let handler: Handler = Box::new(move |app, arguments| {
            let handler = Rc::clone(&handler);
            Box::pin(async move { (*handler)(&app, from_json(&arguments)?).await })
        });
        Self { name: name.to_owned(), schema: Schema::of::<P>(), handler, about, effect, is_local: false }
    }

    pub fn local(self) -> Self {
        Self { is_local: true, ..self }
    }

    pub fn waiting(self) -> Self {
        Self { schema: self.schema.and::<Waiting>(), ..self }
    }

    pub fn listing(&self) -> rmcp::model::Tool {
        let annotations = ToolAnnotations::new()
            .read_only(self.effect == Effect::ReadOnly)
            .destructive(self.effect.is_destructive())
            .open_world(!self.is_local);
        rmcp::model::Tool::new(self.name.clone(), self.about, self.schema.to_json()).with_annotations(annotations)
    }
}

/// One for each workflow in the registry.
pub fn workflows() -> impl Iterator<Item = Tool> {
    workflow::public().map(|(definition, interface)| Tool {
        name: tool_name(definition),
        schema: Schema::of_workflow(definition, interface).and::<Session>().and::<Waiting>(),
        handler: Box::new(move |app, arguments| Box::pin(start(app, definition, interface, arguments))),
        about: definition.about,
        effect: definition.effect,
        is_local: false,
    })
}

pub fn tool_name(definition: &Definition) -> String {
    definition.name.replace('-', "_")
}

async fn start(app: App, definition: &Definition, interface: &Interface, arguments: Value) -> Result<Reply> {
    let session: Session = from_json(&arguments)?;
    let app = session.enter(&app)?;
    let schema = Schema::of_workflow(definition, interface);
    let mut arguments: Arguments = from_json(&arguments)?;
    arguments.retain(|name, _| schema.has(name));
    let mut request = Request::from_arguments(definition.name, &arguments)?;
    request.origin.attended = session.interactive;
    match app.prepare(request, &app.config()?).await? {
        Prepared::Run(run) => app.launch(*run).await.map(Reply::from),
        Prepared::Preview(preview) => {
            for warning in &preview.warnings {
                app.user.notify(&format!("! {}\n", text::printable(warning)));
            }
            Reply::json(&print::Envelope::of_preview(preview))
        }
    }
}
