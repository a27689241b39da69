//! The one message that shows a step while it is worked on.

use super::RunView;
use crate::discord::buttons::Act;
use crate::discord::digest;
use crate::discord::rest::Post;
use crate::discord::secrets::masked_command;
use crate::model::{Usage, format, text};
use crate::view_model::CallState;

const TOOLS_SHOWN: usize = 5;

impl RunView {
    /// The key of the step that is being worked on, and a message that shows it.
    pub fn progress(&self) -> Option<(String, Post)> {
        if !self.state.is_live() {
            return None;
        }
        let open = self.state.open_steps().next()?;
        let key = open.step.key.clone();
        let since = self.opened.as_second();
        let tool = |tool: &str| format!("`{}`", text::one_line(&masked_command(tool), 100).replace('`', "'"));
        let (mut text, buttons);
        if self.is_room() {
            text = format!("⏳ **{}** is working; it began <t:{since}:R>", self.state.label(open.step.seats.first()?));
            let latest = &self.tools[self.tools.len().saturating_sub(TOOLS_SHOWN)..];
            text.extend(latest.iter().map(|(_, used)| format!("\n-# ▸ {}", tool(used))));
            buttons = vec![self.button("Interrupt", Act::Interrupt(digest(&key)))];
        } else {
            text = format!("⏳ **{}**, begun <t:{since}:R>", open.step.title);
            for (seat, call) in &open.calls {
                let doing = match (call.running_since, &call.last) {
                    (Some(_), _) => self
                        .tools
                        .iter()
                        .rfind(|(user, _)| user == seat)
                        .map_or("working".to_owned(), |(_, used)| tool(used)),
                    (None, Some(turn)) => {
                        turn.failure.as_ref().map_or("answered".to_owned(), |_| turn.status().to_string())
                    }
                    (None, None) => "waiting".to_owned(),
                };
                let steer = self.state.steer_status(seat).map(|status| format!(" · steer {status}"));
                text += &format!("\n-# {}: {doing}{}", self.state.label(seat), steer.unwrap_or_default());
            }
            let steer = self.state.takes_steers().then(|| self.button("Steer", Act::Steer));
            buttons = steer.into_iter().chain([self.button("Stop", Act::Stop)]).collect();
        }
        Some((key, Post { buttons, ..text.into() }))
    }

    /// What a step's progress message shrinks to.
    pub fn summary(&self, key: &str) -> String {
        // A full disk or a power cut can take a step out of the journal.
        let Some(step) = self.state.steps.get(key) else { return "-# Cut short.".to_owned() };
        let turns = || step.calls.values().filter_map(|call| call.last.as_ref());
        let mut usage = Usage::default();
        step.calls.values().for_each(|call| usage += call.usage);
        let seconds = turns().map(|turn| turn.seconds).reduce(f64::max).map(format::duration);
        let calls: Vec<CallState> = turns().flat_map(|turn| &turn.tools).map(CallState::after_turn).collect();
        let tools = match (calls.len(), calls.iter().filter(|&&state| state == CallState::Failed).count()) {
            (0, _) => None,
            (count, 0) => Some(format::plural(count, "tool call")),
            (count, failed) => Some(format!("{}, {failed} failed", format::plural(count, "tool call"))),
        };
        let figures: Vec<String> =
            [step.step.title.clone()].into_iter().chain(seconds).chain(tools).chain(format::usage(usage)).collect();
        format!("-# {}", figures.join(" · "))
    }
}
