use super::{Launch, Line, Wish};
use crate::model::Access;

/// Tools that start other agents, reach out, or act after the turn.
const NEVER: &str = "Agent,AgentSwarm,AskUserQuestion,CreateGoal,CronCreate,CronDelete,EnterPlanMode,ExitPlanMode,FetchURL,Skill,mcp__*";

pub fn launch(wish: &Wish) -> Launch {
    let mut line = Line::default();
    // In a repository it edits without asking, so the tools have to be taken away. It does ask for a command.
    let is_in_repository = || wish.site.dir.ancestors().any(|dir| dir.join(".git").exists());
    let changing = match wish.site.access {
        Access::ReadOnly | Access::Plan => ",Write,Edit,Bash",
        Access::Ask if is_in_repository() => ",Write,Edit",
        _ => "",
    };
    if wish.is_interface() {
        line.option("--session", wish.resume).option("-m", wish.model())
    } else {
        line.words("acp")
    };
    let shell = if wish.loses_shell() { ",Bash" } else { "" };
    line.env("KIMI_CODE_TOOLS_DISABLED", &format!("{NEVER}{changing}{shell}")).env("KIMI_CODE_TRUST_WORKSPACE", "0");
    (line, wish.acp(wish.model()))
}
