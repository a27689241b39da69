//! `magui config`, `prompts` and `team`.

use jiff::Timestamp;

use super::args::{ConfigAction, TeamAction};
use super::{Invocation, SUCCESS, emit, emit_json, tell};
use crate::config::{Config, unknown};
use crate::model::{Error, Result, template, text};
use crate::print::table::aligned;
use crate::store::Team;
use crate::workflow;

impl Invocation {
    pub fn configure(&self, action: Option<ConfigAction>, json: bool) -> Result<u8> {
        let (key, value, project) = match action {
            Some(ConfigAction::Set { key, value, project }) => (key, Some(value), project),
            Some(ConfigAction::Unset { key, project }) => (key, None, project),
            None => return self.show_settings(json),
        };
        let usual = || if project { self.around.project_file() } else { self.around.user_file() };
        let path = self.config_file.clone().unwrap_or_else(usual);
        Config::change(&self.around, &path, &key, value.as_deref())?;
        tell(&format!("{} {key} in {}.\n", if value.is_some() { "Set" } else { "Removed" }, path.display()));
        Ok(SUCCESS)
    }

    fn show_settings(&self, json: bool) -> Result<u8> {
        let config = self.config()?;
        config.check()?;
        let untrusted = self.untrusted(&config, true)?;
        untrusted
            .iter()
            .for_each(|claim| tell(&format!("{} is left out until you run `magui trust`.\n", claim.path.display())));
        let settings = config.without(&untrusted)?.settings()?;
        if json {
            return emit_json(&settings);
        }
        let notes = settings.iter().flat_map(|setting| &setting.notes).flat_map(|note| note.lines());
        let notes: String = notes.map(|line| format!("# {}\n", text::printable(line))).collect();
        let rows = settings
            .into_iter()
            .map(|setting| [format!("{} = {}", setting.key, setting.value), format!("# {}", setting.source)]);
        emit(&(notes + &aligned(["", ""], rows))).map(|()| SUCCESS)
    }

    pub fn prompts(&self, name: Option<&str>) -> Result<u8> {
        let (config, built_in) = (self.config()?, workflow::templates());
        if let Some(name) = name {
            let source = built_in.get(&name.to_lowercase()).ok_or_else(|| unknown("prompt", name, built_in.keys()))?;
            return emit(source).map(|()| SUCCESS);
        }
        let used = config.templates(built_in.clone())?;
        let row = |(name, source): (&String, &String)| {
            let origin = if used[name] == *source { "built-in" } else { "yours" };
            [name.clone(), origin.to_owned(), template::variables(source, false).unwrap_or_default().join(", ")]
        };
        tell(&format!("A file NAME.md in {} replaces one.\n", config.prompts_dir().display()));
        emit(&aligned(["NAME", "SOURCE", "VALUES"], built_in.iter().map(row))).map(|()| SUCCESS)
    }

    pub async fn team(&self, action: TeamAction) -> Result<u8> {
        let store = self.store()?;
        let (teams, json) = match action {
            TeamAction::Create { name, members, moderator, force } => {
                let team = Team { name, members, moderator, created: Timestamp::now() };
                self.check_team(&team)?;
                if !store.save_team(&team, force)? {
                    return Err(
                        Error::usage(format!("there is a team `{}` already", team.name)).hint("--force replaces it")
                    );
                }
                (vec![team], false)
            }
            TeamAction::Work(command) => return self.teamwork(command).await,
            TeamAction::Destroy { name } => {
                store.remove_team(&self.find_team(&name)?.name)?;
                tell(&format!("The team `{name}` is gone, with its tasks and messages. Its runs are kept.\n"));
                return Ok(SUCCESS);
            }
            TeamAction::Show { name, json: true } => return emit_json(&self.find_team(&name)?),
            TeamAction::Show { name, json } => (vec![self.find_team(&name)?], json),
            TeamAction::List { json } => (store.teams()?, json),
        };
        if json {
            return emit_json(&teams);
        }
        let row = |team: Team| [team.name, team.members.join(", "), team.moderator.unwrap_or_else(|| "-".to_owned())];
        emit(&aligned(["TEAM", "MEMBERS", "MODERATOR"], teams.into_iter().map(row))).map(|()| SUCCESS)
    }

    pub fn find_team(&self, name: &str) -> Result<Team> {
        let teams = self.store()?.teams()?;
        let error = unknown("team", name, teams.iter().map(|team| &team.name));
        let error = if teams.is_empty() { error.hint("`magui team create NAME AGENT...` makes one") } else { error };
        teams.into_iter().find(|team| team.name.eq_ignore_ascii_case(name)).ok_or(error)
    }

    fn check_team(&self, team: &Team) -> Result<()> {
        if team.name.is_empty() || !team.name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err(
                Error::usage(format!("`{}` cannot be a team's name", team.name)).hint("use letters, digits, - and _")
            );
        }
        let config = self.config()?;
        team.members.iter().try_for_each(|member| config.agent(member).map(drop))?;
        let is_member = |name: &&String| {
            team.members.iter().any(|member| config.agent(member).is_ok_and(|agent| agent.spec.id == **name))
        };
        team.moderator.iter().filter(|name| !is_member(name)).try_for_each(|name| config.agent(name).map(drop))
    }
}
