//! What an agent is asked, and the text that it gets for that.

use std::rc::Rc;

use super::{AttachedFile, command, spec};
use crate::model::{AgentSpec, Driver, text};

pub struct Request<'a> {
    pub step: &'a str,
    pub prompt: &'a str,
    /// The seat's earlier turns, for when its agent does not remember them.
    pub history: &'a [Exchange],
    /// How many earlier turns are left out of the history so that it fits the model's context.
    pub left_out: usize,
    /// The files that the history and the prompt mention.
    pub(super) files: &'a [AttachedFile],
    /// The agent is told that it cannot be shown the images.
    pub(super) hides_images: bool,
}

#[derive(Clone)]
pub struct Exchange {
    pub step: String,
    pub prompt: Rc<str>,
    pub answer: Rc<str>,
}

impl Exchange {
    fn bytes(&self) -> usize {
        self.prompt.len() + self.answer.len()
    }
}

impl<'a> Request<'a> {
    pub fn new(step: &'a str, prompt: &'a str, history: &'a [Exchange], files: &'a [AttachedFile]) -> Self {
        Self { step, prompt, history, left_out: 0, files, hides_images: false }
    }

    /// At most half of the history, and at most `limit` bytes of it: the first turn, which sets the task, and the latest.
    pub(super) fn shorter_history(&self, limit: usize) -> Vec<Exchange> {
        let mut room = limit.min(self.history.iter().map(Exchange::bytes).sum::<usize>() / 2);
        let mut fits = |exchange: &&Exchange| room.checked_sub(exchange.bytes()).map(|rest| room = rest).is_some();
        let Some((first, later)) = self.history.split_first() else { return vec![] };
        let first = Some(first).filter(&mut fits);
        let latest = later.iter().rev().take_while(fits).count();
        first.into_iter().chain(&later[later.len() - latest..]).cloned().collect()
    }

    /// Whether a replay has the history's last answer, as often as that was given.
    pub(super) fn ends_in(&self, replayed: &str) -> bool {
        self.history.last().is_none_or(|last| {
            let given = self.history.iter().filter(|exchange| exchange.answer == last.answer).count();
            replayed.matches(last.answer.trim()).count() >= given
        })
    }

    /// The text, after what the first message of a conversation must begin with.
    pub(super) fn text_after(&self, preamble: Option<&str>, agent: &AgentSpec, agent_remembers: bool) -> String {
        let is_first = !agent_remembers || self.history.is_empty();
        let preamble = if is_first { preamble.unwrap_or_default() } else { "" };
        format!("{preamble}{}", self.text(agent, agent_remembers))
    }

    pub(super) fn text(&self, agent: &AgentSpec, agent_remembers: bool) -> String {
        let mut text = String::new();
        // An interactive program takes its instructions as a message of their own.
        let has_its_own_way =
            agent.cli().is_some_and(|cli| spec(cli).takes_instructions) || agent.driver == Driver::Interactive;
        let is_first_prompt = !agent_remembers || self.history.is_empty();
        if is_first_prompt
            && !has_its_own_way
            && let Some(instructions) = &agent.instructions
        {
            text += &format!("<instructions>\n{instructions}\n</instructions>\n\n");
        }
        text += &self.files_text(agent_remembers);
        if !agent_remembers && self.left_out > 0 {
            text += &format!(
                "Our conversation grew too long, so {} of my earlier messages are left out here.\n\n",
                self.left_out
            );
        }
        if !agent_remembers && !self.history.is_empty() {
            text += "Our conversation so far is repeated here, and my new message follows it.\n\n";
            for Exchange { prompt, answer, .. } in self.history {
                let answer = text::quoted(answer);
                text += &format!(
                    "<earlier-message>\n{prompt}\n</earlier-message>\n<earlier-reply>\n{answer}\n</earlier-reply>\n\n"
                );
            }
        }
        // A CLI would take these for a command or an option of its own.
        let signs: &[char] = match agent.driver {
            Driver::Command => &['-'],
            Driver::Remote => &[],
            _ => &['/', '!', '$'],
        };
        if text.is_empty() && self.prompt.trim_start().starts_with(signs) && !command::reads_stdin(agent) {
            text += "Message:\n";
        }
        text + self.prompt
    }
}
