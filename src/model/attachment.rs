//! Files that the user attaches. A text refers to one by its label, so the file goes wherever that text goes: into a
//! later prompt, to the agent that takes a seat over, or into a conversation that is told again.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Error, Result, format, text};

pub const MAX_TEXT_MIB: usize = 4;
pub const MAX_IMAGE_MIB: usize = 5;
/// For the images of one message. The models' servers refuse a request that is much larger.
const MAX_IMAGES_MIB: usize = 14;
const MAX_NAME_COLUMNS: usize = 200;
const ID_BYTES: usize = 6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// As the user gave it.
    pub name: String,
    /// The start of its contents' digest.
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum FileKind {
    Text,
    Png,
    Jpeg,
    Gif,
    Webp,
}

/// A file that has been read and checked, and that no run has yet.
#[derive(Clone)]
pub struct NewFile {
    pub attachment: Attachment,
    pub kind: FileKind,
    /// A text is printable UTF-8.
    pub contents: Vec<u8>,
}

impl Attachment {
    pub fn label(&self) -> String {
        format!("[Attached: {} #{}]", self.name, self.id)
    }

    /// Each whose label is in the text.
    pub fn mentioned_in(text: &str) -> impl Iterator<Item = Self> {
        static LABEL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"^(.+?) #([0-9a-f]{{{}}})\]", ID_BYTES * 2)).expect("a valid pattern")
        });
        let labels = text.split("[Attached: ").skip(1).filter_map(|rest| LABEL.captures(rest));
        labels.map(|label| Self { name: label[1].to_owned(), id: label[2].to_owned() })
    }

    pub fn without_labels(text: &str) -> String {
        Self::mentioned_in(text).fold(text.to_owned(), |text, attachment| text.replace(&attachment.label(), ""))
    }

    /// One label a line.
    pub fn labels<'a>(attachments: impl IntoIterator<Item = &'a Self>) -> String {
        attachments.into_iter().map(Self::label).collect::<Vec<_>>().join("\n")
    }
}

impl FileKind {
    /// `None` for a text.
    pub fn image_type(self) -> Option<&'static str> {
        match self {
            Self::Text => None,
            Self::Png => Some("image/png"),
            Self::Jpeg => Some("image/jpeg"),
            Self::Gif => Some("image/gif"),
            Self::Webp => Some("image/webp"),
        }
    }

    pub fn extension(self) -> &'static str {
        self.image_type().map_or("txt", |name| name.trim_start_matches("image/"))
    }

    /// By the contents, since a model's server refuses an image whose type is not the one declared.
    fn of(contents: &[u8]) -> Self {
        match contents {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Self::Png,
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] if contents.contains(&0) => Self::Gif,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Self::Webp,
            _ => Self::Text,
        }
    }
}

impl NewFile {
    /// No more than this has to be read to know that a file is too large.
    pub const MAX_BYTES: usize = (MAX_IMAGE_MIB << 20) + 1;

    pub fn new(name: &str, contents: Vec<u8>) -> Result<Self> {
        let name = text::one_line(name, MAX_NAME_COLUMNS);
        let kind = FileKind::of(&contents);
        let contents = match kind {
            FileKind::Text => decoded(&name, &contents)?.into_bytes(),
            _ if contents.len() > MAX_IMAGE_MIB << 20 => {
                return Err(Error::usage(format!(
                    "{name} is larger than the limit of {MAX_IMAGE_MIB} MiB for an image"
                ))
                .hint("crop it, scale it down, or save it as a JPEG"));
            }
            _ => contents,
        };
        let id = format::hex(&Sha256::digest(&contents)[..ID_BYTES]);
        Ok(Self { attachment: Attachment { name, id }, kind, contents })
    }

    /// For one that is known to be too large before its kind is.
    pub fn too_large(name: &str) -> Error {
        let limits = format!("{MAX_IMAGE_MIB} MiB for an image and {MAX_TEXT_MIB} MiB for a text");
        Error::usage(format!("{name} is larger than the limit of {limits}")).hint("attach a smaller file")
    }

    pub fn text(&self) -> Option<&str> {
        if self.kind == FileKind::Text { str::from_utf8(&self.contents).ok() } else { None }
    }

    /// Refuses files that are too large to go in one message.
    pub fn check_total(files: &[Self]) -> Result<()> {
        let mut text_bytes = 0;
        let mut image_bytes = 0;
        for file in files {
            let name = &file.attachment.name;
            *(if file.kind == FileKind::Text { &mut text_bytes } else { &mut image_bytes }) += file.contents.len();
            if text_bytes > MAX_TEXT_MIB << 20 {
                return Err(too_much_text(name));
            }
            if image_bytes > MAX_IMAGES_MIB << 20 {
                return Err(Error::usage(format!("{name} takes the images past the limit of {MAX_IMAGES_MIB} MiB"))
                    .hint("attach fewer of them, or smaller ones"));
            }
        }
        Ok(())
    }
}

pub fn too_much_text(name: &str) -> Error {
    Error::usage(format!("{name} takes the text past the limit of {MAX_TEXT_MIB} MiB"))
        .hint("put it in the project and name it in your text; agents can read it there")
}

fn decoded(name: &str, contents: &[u8]) -> Result<String> {
    let decoded = encoding_rs::UTF_8.decode(contents).0;
    // A text in an older encoding has a few such characters, and is still of use.
    let unreadable = decoded.matches(char::REPLACEMENT_CHARACTER).count();
    if decoded.contains('\0') || decoded.starts_with("%PDF-") || unreadable * 3 > decoded.chars().count() {
        return Err(Error::usage(format!("{name} is not text, and not a PNG, JPEG, GIF or WebP image"))
            .hint("convert it to UTF-8 text or to one of those"));
    }
    if contents.len() > MAX_TEXT_MIB << 20 {
        return Err(too_much_text(name));
    }
    let printable = text::printable(&decoded);
    if printable.trim().is_empty() {
        return Err(Error::usage(format!("{name} is empty")).hint("check what produced it, or leave it out"));
    }
    Ok(printable.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn png(bytes: usize) -> Vec<u8> {
        let mut contents = b"\x89PNG\r\n\x1a\n".to_vec();
        contents.resize(bytes, 0);
        contents
    }

    #[test]
    fn the_kind_comes_from_the_contents_and_not_from_the_name() {
        let kind = |contents: &[u8]| NewFile::new("shot.png", contents.to_vec()).map(|file| file.kind).ok();
        assert_eq!(kind(&png(20)), Some(FileKind::Png));
        assert_eq!(kind(b"\xff\xd8\xff\xe0\0"), Some(FileKind::Jpeg));
        assert_eq!(kind(b"GIF89a\x01\0\x01\0"), Some(FileKind::Gif));
        assert_eq!(kind(b"RIFF\x10\0\0\0WEBPVP8 "), Some(FileKind::Webp));
        for text in [&b"GIF89a is a format"[..], b"caf\xe9", b"\xff\xfeh\0i\0", b"<svg/>"] {
            assert_eq!(kind(text), Some(FileKind::Text));
        }
        for other in [&b"%PDF-1.7\n"[..], b"RIFF\x10\0\0\0WAVE", b"\x9c\x81\xf0\x85", b" \r\n", b""] {
            assert_eq!(kind(other), None);
        }
    }

    #[test]
    fn images_have_a_limit_each_and_a_limit_together() {
        assert!(NewFile::new("a", png((5 << 20) + 1)).is_err());
        let largest = NewFile::new("a", png(5 << 20)).unwrap();
        assert!(NewFile::check_total(&vec![largest.clone(); 2]).is_ok());
        assert!(NewFile::check_total(&vec![largest; 3]).is_err());
    }

    #[test]
    fn a_label_is_found_again_whatever_the_name() {
        for name in ["a.png", "pages/[id].tsx", "a #1].txt", "two\nlines", "截图 1.png"] {
            let attachment = NewFile::new(name, b"x".to_vec()).unwrap().attachment;
            let text = format!("See [Attached: nothing]\n{0} and {0}.", attachment.label());
            assert_eq!(Attachment::mentioned_in(&text).collect::<Vec<_>>(), [attachment.clone(), attachment]);
        }
    }
}
