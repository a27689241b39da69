use super::{Launch, Line, Wish};

/// Tools that start other agents, reach out, or act after the turn.
const NEVER: &str = "Agent,AgentSwarm,AskUserQuestion,CreateGoal,CronCreate,CronDelete,EnterPlanMode,ExitPlanMode,FetchURL,Skill,mcp__*";

pub fn launch(wish: &Wish) -> Launch {
    let mut line = Line::default();
    // It edits inside its folder without asking, so read-only has to take the tools away.
    let changing = if wish.read_only() { ",Write,Edit,Bash" } else { "" };
    if wish.is_interface() {
        line.option("--session", wish.resume).option("-m", wish.model())
    } else {
        line.words("acp")
    };
    line.env("KIMI_CODE_TOOLS_DISABLED", &format!("{NEVER}{changing}")).env("KIMI_CODE_TRUST_WORKSPACE", "0");
    (line, wish.acp(wish.model()))
}
