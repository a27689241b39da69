//! Telling a dropped or pasted path from other pasted text.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

/// A longer paste is no list of paths.
const MAX_BYTES: usize = 16 << 10;

/// The files that a paste names, if it is nothing but their paths. Terminals write those as they are, quoted or escaped
/// as for a shell, or as URLs.
pub fn files(pasted: &str, dir: &Path, home: &Path) -> Vec<PathBuf> {
    if pasted.len() > MAX_BYTES {
        return vec![];
    }
    let pasted = pasted.replace('\r', "\n");
    let lines: Vec<String> =
        pasted.lines().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect();
    // A shell would drop a comment, and with it the user's words.
    let has_comment = pasted.split_whitespace().any(|word| word.starts_with('#')) && !pasted.contains(['\'', '"']);
    let words = shell_words::split(&pasted).ok().filter(|_| !has_comment);
    // A plain word such as "test" is more likely meant as one.
    let as_file = |name: &String| if name.contains(['/', '.']) { file_at(name, dir, home) } else { None };
    let all_files = |names: Vec<String>| names.iter().map(as_file).collect::<Option<Vec<_>>>();
    all_files(lines).or_else(|| all_files(words?)).unwrap_or_default()
}

pub fn file_at(name: &str, dir: &Path, home: &Path) -> Option<PathBuf> {
    let path = match (name.strip_prefix("file://"), name.strip_prefix("~/")) {
        (Some(url), _) => {
            let path = percent_decode_str(url.strip_prefix("localhost").unwrap_or(url)).decode_utf8().ok()?;
            Some(PathBuf::from(&*path)).filter(|path| path.is_absolute())?
        }
        (None, Some(rest)) => home.join(rest),
        (None, None) => dir.join(name),
    };
    path.is_file().then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for name in ["it's (1).png", "b.txt", "test"] {
            std::fs::write(folder.path().join(name), "x").unwrap();
        }
        folder
    }

    #[test]
    fn a_path_is_read_as_each_terminal_drops_it() {
        let folder = folder();
        let (dir, root) = (folder.path(), folder.path().display());
        for pasted in [
            format!("{root}/it's (1).png"),
            format!(r"{root}/it\'s\ \(1\).png "),
            format!(r"'{root}/it'\''s (1).png' "),
            format!("\"{root}/it's (1).png\""),
            format!("file://{root}/it's%20(1).png\r\n"),
            format!("file://localhost{root}/it%27s%20%281%29.png"),
            "~/it's (1).png".to_owned(),
        ] {
            assert_eq!(files(&pasted, dir, dir), [dir.join("it's (1).png")], "{pasted}");
        }
        for pasted in ["b.txt ./test", "b.txt\r./test\r"] {
            assert_eq!(files(pasted, dir, dir), [dir.join("b.txt"), dir.join("test")], "{pasted}");
        }
    }

    #[test]
    fn any_other_paste_is_text() {
        let folder = folder();
        for pasted in ["", " ", "test", "./", "see b.txt", "b.txt gone.txt", "b.txt # why?", "file://host/b.txt"] {
            assert_eq!(files(pasted, folder.path(), folder.path()), Vec::<PathBuf>::new(), "{pasted}");
        }
    }
}
