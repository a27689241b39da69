//! Steering a run that is under way.

use super::App;
use super::runs::{WhichRun, is_under_way};
use crate::config::unknown;
use crate::host::Handle;
use crate::model::{Command, Error, Result, Steer};
use crate::workflow::{FileFlag, Files, Reach, input};

#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
#[group(skip)]
pub struct SteerRequest {
    #[command(flatten)]
    run: WhichRun,
    /// The guidance, or - to read it from stdin
    text: String,
    /// Say it to one seat [default: everyone]
    #[arg(long, value_name = "SEAT")]
    to: Option<String>,
    #[command(flatten)]
    files: FileFlag,
}

impl App {
    /// With no run named, it steers the newest that is under way in this project.
    pub async fn steer(&self, SteerRequest { run, text, to, files }: SteerRequest) -> Result<Handle> {
        let text = input::text("text", text, self)?;
        let id = match run.id {
            Some(id) => id,
            None => {
                self.refuse_run_as_text(&text).await?;
                let newest = self.newest_here(self.nearness(), is_under_way).await?;
                newest
                    .ok_or_else(|| Error::usage("no run is under way here").hint("name one that `magui runs` lists"))?
            }
        };
        self.steer_run(&id, Steer::new(text, to), files, Reach::Anywhere).await
    }

    /// Returns once the run has journalled the steer.
    pub async fn steer_run(&self, id: &str, mut steer: Steer, files: FileFlag, reach: Reach) -> Result<Handle> {
        let mut handle = self.open_awake(id).await?;
        if steer.text.trim().is_empty() {
            return Err(Error::usage("the guidance is empty"));
        }
        if let Some(seat) = steer.to.as_ref().filter(|seat| !handle.state.seats.contains_key(*seat)) {
            return Err(unknown("seat", seat, handle.state.seats.keys()));
        }
        let files = match reach {
            Reach::Anywhere => Files::new(files.file, reach).read(&self.environment.dir, || self.user.stdin()).await?,
            Reach::WorkingFolder => Files::new(files.file, reach).read(&handle.spec.dir, || None).await?,
        };
        self.run_folders().folder(&handle.spec.id).attach(&mut steer.text, files).await?;
        if !handle.send_and_wait(Command::Steer(steer)).await {
            let status = handle.state.status();
            return Err(Error::usage(format!("run {} is {status}, and takes no guidance", handle.spec.id)));
        }
        Ok(handle)
    }
}
