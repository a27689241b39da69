//! Which attached files a call has.

use std::fs;

use super::{Ask, Run};
use crate::agent::{AttachedFile, Exchange};
use crate::blocking::unblock;
use crate::journal::Runs;
use crate::model::{Attachment, Failure, Result};

impl Run {
    /// The prompt, after the labels of the files that the run started with. Every prompt has them, since any may be
    /// the first of a conversation.
    pub(super) fn labelled(&self, prompt: &str) -> String {
        match &self.spec().attachments[..] {
            [] => prompt.to_owned(),
            attachments => format!("{}\n\n{prompt}", Attachment::labels(attachments)),
        }
    }

    pub(super) fn with_labels(&self, asks: &[Ask]) -> Vec<Ask> {
        if self.spec().attachments.is_empty() {
            return asks.to_vec();
        }
        asks.iter().map(|ask| Ask { prompt: self.labelled(&ask.prompt).into(), ..ask.clone() }).collect()
    }

    /// The files that the prompts mention. A label that names none of this run's files is only text.
    pub(super) async fn files_for(&self, history: &[Exchange], prompt: &str) -> Result<Vec<AttachedFile>, Failure> {
        let prompts = history.iter().map(|exchange| &*exchange.prompt).chain([prompt]);
        let mut mentioned = indexmap::IndexMap::new();
        for attachment in prompts.flat_map(Attachment::mentioned_in) {
            mentioned.entry(attachment.id.clone()).or_insert(attachment);
        }
        if mentioned.is_empty() {
            return Ok(vec![]);
        }
        let folder = self.folder.clone();
        let required = self.spec().attachments.clone();
        unblock(move || {
            let mut files = vec![];
            for attachment in mentioned.into_values() {
                let lost = |why: &str| Failure::other(format!("the run's copy of {} {why}", attachment.name));
                match folder.find_attachment(&attachment) {
                    Some((path, kind)) => {
                        let contents = fs::read(&path).map_err(|error| lost(&format!("cannot be read: {error}")))?;
                        files.push(AttachedFile::new(attachment, kind, path, &contents));
                    }
                    None if required.contains(&attachment) => {
                        return Err(lost("is gone").with_remedy("start a new run"));
                    }
                    None => {}
                }
            }
            Ok(files)
        })
        .await
    }

    /// Takes over the files of a session's earlier messages, whose steps are named after their runs.
    pub(super) async fn recall_files(&self, history: &[Exchange]) -> Result<()> {
        if history.iter().all(|exchange| Attachment::mentioned_in(&exchange.prompt).next().is_none()) {
            return Ok(());
        }
        // Any of those runs has all the files before it, and some may have been removed.
        let runs = Runs::in_state_dir(self.state_dir());
        for exchange in history {
            self.folder.share_attachments(&runs.folder(&exchange.step)).await?;
        }
        Ok(())
    }
}
