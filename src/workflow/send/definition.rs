use serde::{Deserialize, Serialize};

pub const NAME: &str = "send";

#[derive(Default, Serialize, Deserialize, clap::Args)]
pub struct Params {
    /// What to say, or - to read it from stdin
    pub text: String,
    /// Let the agent change files in the working folder
    #[arg(long)]
    pub edit: bool,
    /// Carry on the agent's conversation of this name, or begin it
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub session: Option<String>,
    /// Forget what the session holds, and begin it again
    #[arg(long, requires = "session")]
    pub new: bool,
}
