//! Attached files as an agent gets them: a text inside the prompt, and an image beside it.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Listener, Request};
use crate::model::{Attachment, FileKind, text};

pub struct AttachedFile {
    attachment: Attachment,
    content: Content,
}

enum Content {
    Text(String),
    Image(Image),
}

pub struct Image {
    pub media_type: &'static str,
    pub base64: String,
    pub path: PathBuf,
}

/// Whether an image would reach an agent's model.
#[derive(Clone, Copy)]
pub enum Sight {
    Sees,
    Unknown,
    Blind,
    /// Its prompts are typed into its own interface.
    InInterface,
}

impl AttachedFile {
    pub fn new(attachment: Attachment, kind: FileKind, path: PathBuf, contents: &[u8]) -> Self {
        let content = match kind.image_type() {
            Some(media_type) => Content::Image(Image { media_type, base64: BASE64_STANDARD.encode(contents), path }),
            None => Content::Text(text::fenced(&text::quoted(&String::from_utf8_lossy(contents)), "")),
        };
        Self { attachment, content }
    }

    fn image(&self) -> Option<&Image> {
        match &self.content {
            Content::Image(image) => Some(image),
            Content::Text(_) => None,
        }
    }
}

impl Image {
    /// As ACP and pi take it.
    pub(super) fn block(&self) -> Value {
        json!({"type": "image", "mimeType": self.media_type, "data": self.base64})
    }
}

impl Request<'_> {
    /// The files that this conversation has not had yet.
    fn due_files(&self, agent_remembers: bool) -> impl Iterator<Item = &AttachedFile> {
        self.files.iter().filter(move |file| {
            let is_in = |text: &str| Attachment::mentioned_in(text).any(|found| found.id == file.attachment.id);
            let was_mentioned = self.history.iter().any(|exchange| is_in(&exchange.prompt));
            if was_mentioned { !agent_remembers } else { is_in(self.prompt) }
        })
    }

    pub(super) fn images(&self, agent_remembers: bool) -> Vec<&Image> {
        if self.hides_images {
            return vec![];
        }
        self.due_files(agent_remembers).filter_map(AttachedFile::image).collect()
    }

    /// What goes before the message: each text, and which image is which.
    pub(super) fn files_text(&self, agent_remembers: bool) -> String {
        let mut text = String::new();
        let mut images = 0;
        for AttachedFile { attachment: Attachment { name, id }, content } in self.due_files(agent_remembers) {
            let name = text::quoted(name);
            text += &match content {
                Content::Text(block) => format!("The user attached the file {name} (#{id}):\n{block}\n\n"),
                Content::Image(_) if self.hides_images => format!(
                    "The user attached the image {name} (#{id}), but it cannot be shown to you. \
                     Say so where that matters, and do not guess what it shows.\n\n"
                ),
                Content::Image(_) => {
                    images += 1;
                    format!("The user attached the image {name} (#{id}), which is image {images} of this message.\n\n")
                }
            };
        }
        text
    }

    /// The request as an agent with this sight gets it. The user is told of any image that it may go without.
    pub(super) fn for_sight(&self, sight: Sight, agent_remembers: bool, listener: &dyn Listener) -> Self {
        let images = self.due_files(agent_remembers).filter(|file| file.image().is_some());
        let names = images.map(|file| file.attachment.name.as_str()).collect::<Vec<_>>().join(", ");
        match sight {
            _ if names.is_empty() => {}
            Sight::Sees => {}
            Sight::Unknown => listener.warn(&format!(
                "does not say whether its model can see images, so it may work without {names}. \
                 If you know, set `images` in its table"
            )),
            Sight::Blind => listener.warn(&format!("cannot see images, so it works without {names}")),
            Sight::InInterface => {
                listener.warn(&format!("cannot be given images in its own interface, so it works without {names}"))
            }
        }
        Self { hides_images: matches!(sight, Sight::Blind | Sight::InInterface), ..*self }
    }
}
