//! Which files are not worth a reviewer's time. Only what the base says counts, so that a change can hide nothing.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::git::{Change, FileDiff};
use crate::workflow::code::worktrees::{is_among, name_of};

/// A tool reads these by their names, so they are lock files also when they are new.
const LOCK_FILES: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock go.sum \
    cargo.lock poetry.lock uv.lock pdm.lock pipfile.lock gemfile.lock composer.lock flake.lock mix.lock pubspec.lock podfile.lock \
    packages.lock.json package.resolved gradle.lockfile .terraform.lock.hcl";
const GENERATED_ENDINGS: &str =
    ".lock .min.js .min.css .js.map .css.map .pb.go _pb2.py _pb2_grpc.py .pb.cc .pb.h .g.dart .generated.ts";
/// No person writes a line this long.
const MAX_LINE_BYTES: usize = 340_000;

/// Unlike the other reasons, this is one that a change can bring about, so the review is then not complete.
pub const TOO_LARGE: &str = "too large";

/// Why a file is set aside. `is_marked` is what the base's .gitattributes say.
pub fn reason(file: &FileDiff, is_marked: bool) -> Option<&'static str> {
    match () {
        () if file.is_binary() => Some("binary"),
        () if file.is_submodule => Some("a submodule's commits"),
        () if is_among(&name_of(&file.path), LOCK_FILES) => Some("lock file"),
        () if is_marked || was_generated(file) => Some("generated"),
        () if file.is_cut => Some(TOO_LARGE),
        () => None,
    }
}

fn was_generated(file: &FileDiff) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^ \s*(//|#|/\*|\*|--|<!--).*(@generated|[Gg]enerated .*DO NOT EDIT)").expect("a valid pattern")
    });
    let had_long_line = || file.lines().any(|line| line.text.len() > MAX_LINE_BYTES && !line.text.starts_with('+'));
    matches!(file.change, Change::Edited | Change::Deleted)
        && (GENERATED_ENDINGS.split(' ').any(|ending| file.path.ends_with(ending))
            || file.lines().take(5).any(|line| line.old <= 5 && MARK.is_match(line.text))
            || file.patch.len() > MAX_LINE_BYTES && had_long_line())
}
