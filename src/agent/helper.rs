use std::path::{Path, PathBuf};

/// A program that the agent finds on its PATH, with the variables that the program needs.
#[derive(Clone)]
pub struct Helper {
    pub program: PathBuf,
    pub env: Vec<(String, String)>,
    /// Where it leaves its messages.
    pub folder: PathBuf,
}

impl Helper {
    /// What an agent's commands need to use it. `path` is their PATH.
    pub fn variables(&self, path: Option<&str>) -> Vec<(String, String)> {
        let folders = self.program.parent().into_iter().chain(path.map(Path::new)).map(Path::to_string_lossy);
        [self.env.clone(), vec![("PATH".to_owned(), folders.collect::<Vec<_>>().join(":"))]].concat()
    }

    /// Whether a script calls it, and does nothing else.
    pub fn is_all_of(&self, script: &str) -> bool {
        let mut quote = None;
        for c in script.trim().chars() {
            match (quote, c) {
                (Some('\''), '\'') | (Some('"'), '"') => quote = None,
                (Some('\''), _) => {}
                (_, '$' | '`' | '\\') => return false,
                (None, '"' | '\'') => quote = Some(c),
                (None, ';' | '&' | '|' | '<' | '>' | '(' | '\n' | '#') => return false,
                _ => {}
            }
        }
        script.split_whitespace().next().is_some_and(|word| Some(word.as_ref()) == self.program.file_name())
    }
}

#[cfg(test)]
mod tests {
    use super::Helper;

    #[test]
    fn a_script_that_does_anything_else_is_not_the_helpers() {
        let helper = Helper { program: "/bin/post".into(), env: vec![], folder: "/".into() };
        assert!(helper.is_all_of(r#"post 'a; $b' "c | d" --file e"#));
        for script in
            ["post a; rm b", r#"post "$(rm b)""#, "post a > b", "post a\nrm b", "./post a", r"post \'; rm b; \'"]
        {
            assert!(!helper.is_all_of(script), "{script}");
        }
    }
}
