//! Pointing the paths in copied dependencies at their new place.

use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::{Item, Kind, cargo, folder_of, name_of, node, python};
use crate::file_tree::{MirrorRules, normalized};
use crate::model::text::with_paths_replaced;

/// A larger file among an environment's scripts is a compiled program.
const MAX_SCRIPT_BYTES: u64 = 4 << 20;
/// Older kernels cut off a longer `#!` line.
const MAX_SHEBANG_BYTES: usize = 127;
const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Each old folder with its new one, the longest first.
pub struct Relocation(Vec<(PathBuf, PathBuf)>);

impl Relocation {
    pub(super) fn new(checkout: &Path, root: &Path, items: &[Item]) -> Self {
        let elsewhere = items.iter().filter(|item| item.from != checkout.join(&item.to));
        let mut moves: Vec<_> = elsewhere.map(|item| (item.from.clone(), root.join(&item.to))).collect();
        moves.push((checkout.to_owned(), root.to_owned()));
        // An environment knows itself by the path at which it was made, which may have been another.
        for item in items.iter().filter(|item| item.kind == Kind::Venv) {
            moves.extend(python::original_path(&item.from).map(|path| (path, root.join(&item.to))));
        }
        moves.sort_by_key(|(old, _)| std::cmp::Reverse(old.as_os_str().len()));
        Self(moves)
    }

    fn path(&self, path: &Path) -> Option<PathBuf> {
        self.0.iter().find_map(|(old, new)| Some(new.join(path.strip_prefix(old).ok()?)))
    }

    /// `None` if the text names no old folder.
    fn text(&self, text: &str) -> Option<String> {
        let as_url = |path: &Path| format!("file://{}", percent_encode(path.as_os_str().as_bytes(), URL_ESCAPED));
        let urls = self.0.iter().map(|(old, new)| (as_url(old), as_url(new)));
        let paths = self.0.iter().map(|(old, new)| (old.display().to_string(), new.display().to_string()));
        let spellings: Vec<(String, String)> = urls.chain(paths).collect();
        with_paths_replaced(text, &spellings)
    }
}

/// How one item is copied.
pub(super) struct Rules<'a> {
    item: &'a Item,
    relocation: &'a Relocation,
    /// The packages of which a cargo target's files are wanted.
    crates: Option<cargo::ForeignCrates>,
    /// Where the item is in the copy.
    copy: PathBuf,
}

impl<'a> Rules<'a> {
    pub(super) fn new(item: &'a Item, relocation: &'a Relocation, root: &Path) -> Self {
        let copy = root.join(&item.to);
        let crates = (item.kind == Kind::CargoTarget).then(|| cargo::ForeignCrates::read(&item.from, folder_of(&copy)));
        Self { item, relocation, crates, copy }
    }

    fn within<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.item.from).unwrap_or(path)
    }
}

impl MirrorRules for Rules<'_> {
    fn includes(&self, path: &Path) -> bool {
        match &self.crates {
            Some(crates) => crates.includes(self.within(path)),
            None => self.item.kind != Kind::NodeModules || !node::is_cache(path),
        }
    }

    fn rewritten(&self, path: &Path, file: &Metadata) -> Option<Vec<u8>> {
        let holds_paths = match self.item.kind {
            Kind::Venv => python::holds_paths(self.within(path)),
            Kind::NodeModules => node::holds_paths(path),
            _ => name_of(path) == "go.work",
        };
        if !holds_paths || file.len() > MAX_SCRIPT_BYTES {
            return None;
        }
        let text = fs::read_to_string(path).ok().filter(|text| !text.contains('\0'))?;
        let text = self.relocation.text(&text)?;
        let is_broken = |line: &str| {
            line.starts_with(&format!("#!{}", self.copy.display()))
                && (line.len() > MAX_SHEBANG_BYTES || self.copy.to_string_lossy().contains(' '))
        };
        let text = match text.split_once('\n') {
            // The environment's own is first on PATH.
            Some((line, rest)) if is_broken(line) => format!("#!/usr/bin/env python\n{rest}"),
            _ => text,
        };
        Some(text.into_bytes())
    }

    fn link_target(&self, link: &Path, target: PathBuf) -> PathBuf {
        let old = normalized(&folder_of(link).join(&target));
        match self.relocation.path(&old) {
            Some(new) if normalized(&folder_of(&self.copy.join(self.within(link))).join(&target)) == new => target,
            Some(new) => new,
            None => old,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_moved_and_each_once() {
        let relocation = Relocation::new("/home/my app".as_ref(), "/home/my app/tree".as_ref(), &[]);
        for (old, new) in [
            ("{'a': '/home/my app/src'}", Some("{'a': '/home/my app/tree/src'}")),
            ("/home/my app\n/home/my app", Some("/home/my app/tree\n/home/my app/tree")),
            ("\"file:///home/my%20app\"", Some("\"file:///home/my%20app/tree\"")),
            ("/home/my app-2/src /mnt/home/my app", None),
        ] {
            assert_eq!(relocation.text(old).as_deref(), new);
        }
    }
}
