//! Which commits changed a line or a file.

use super::Repo;
use crate::model::{Commits, Result};

impl Repo {
    /// The commit that wrote each of the lines from `first` to `last`, by their numbers in `commits.to`.
    pub async fn blame(&self, commits: &Commits, path: &str, first: u32, last: u32) -> Result<Vec<(u32, String)>> {
        let lines = format!("-L{first},{last}");
        let range = format!("{}..{}", commits.from, commits.to);
        let args = ["blame", "--incremental", "--no-textconv", "--no-ignore-revs-file", &lines, &range, "--", path];
        let output = self.git().run(&args).await?;
        // Each group of lines starts with "commit old-number new-number count".
        let group = |line: &str| {
            let [commit, _, start, count] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
            let start: u32 = start.parse().ok()?;
            let count: u32 = count.parse().ok()?;
            let commit = commit.to_owned();
            let is_id = commit.len() >= 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
            is_id.then(|| (start..start + count).map(move |number| (number, commit.clone())))
        };
        Ok(output.lines().filter_map(group).flatten().collect())
    }

    /// The commits that changed a file, newest first. With `text`, only those that added or removed it.
    pub async fn commits_changing(&self, commits: &Commits, path: &str, text: Option<&str>) -> Result<Vec<String>> {
        let range = format!("{}..{}", commits.from, commits.to);
        let pickaxe = text.map(|text| format!("-S{text}"));
        let mut args = vec!["log", "--format=%H", "--topo-order", "--no-show-signature", "--no-textconv"];
        args.extend(pickaxe.as_deref());
        args.extend([&range, "--", path]);
        let git = self.git().env("GIT_LITERAL_PATHSPECS", "1").set("log.follow=false");
        Ok(git.run(&args).await?.lines().map(str::to_owned).collect())
    }
}
