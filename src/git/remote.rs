//! Fetching and pushing. Neither moves a branch or a remote-tracking branch of the user's.

use serde::{Deserialize, Serialize};

use super::Repo;
use super::command::Git;
use crate::model::Result;

/// A repository on a host, and how the user reaches it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remote {
    pub host: String,
    /// As in "owner/name".
    pub path: String,
    /// The user's own remote on that host, with the path that it has. Its address may hold a password.
    pub like: Option<(String, String)>,
}

impl Repo {
    /// The name of the remote whose address ends in a path.
    pub async fn remote_for(&self, path: &str) -> Option<String> {
        let listed = self.git().run(&["config", "--get-regexp", r"^remote\..*\.url$"]).await.ok()?;
        listed.lines().find_map(|line| {
            let (key, url) = line.split_once(' ')?;
            host_part(url, path)?;
            Some(key.strip_prefix("remote.")?.strip_suffix(".url")?.to_owned())
        })
    }

    /// The commit of each of the remote's refs. `tag` keeps apart the runs that fetch at one time.
    pub async fn fetch<const N: usize>(&self, remote: &Remote, refs: [&str; N], tag: &str) -> Result<[String; N]> {
        let (git, url) = self.address(remote, "url").await;
        let locals: [String; N] = std::array::from_fn(|index| format!("refs/magui/{tag}/{index}"));
        let specs: Vec<String> = refs.iter().zip(&locals).map(|(theirs, ours)| format!("+{theirs}:{ours}")).collect();
        let options =
            "fetch -q --no-tags --no-prune --no-write-fetch-head --no-recurse-submodules --refmap= --".split(' ');
        git.run(&options.chain([url.as_str()]).chain(specs.iter().map(String::as_str)).collect::<Vec<_>>()).await?;
        let ids =
            git.run(&["rev-parse"].into_iter().chain(locals.iter().map(String::as_str)).collect::<Vec<_>>()).await?;
        git.bytes(&["update-ref", "--stdin"], locals.map(|local| format!("delete {local}\n")).concat().as_bytes())
            .await?;
        Ok(std::array::from_fn(|index| ids.lines().nth(index).unwrap_or_default().to_owned()))
    }

    pub async fn head_of(&self, remote: &Remote, branch: &str) -> Result<Option<String>> {
        let ((git, url), name) = (self.address(remote, "pushurl").await, format!("refs/heads/{branch}"));
        let listed = git.run(&["ls-remote", "--", &url, &name]).await?;
        Ok(listed.lines().find_map(|line| Some(line.strip_suffix(&name)?.strip_suffix('\t')?.to_owned())))
    }

    /// Never by force. A `dry_run` sends nothing, but fails where the user may not push.
    pub async fn push(&self, remote: &Remote, commit: &str, branch: &str, dry_run: bool) -> Result<()> {
        let ((git, url), spec) = (self.address(remote, "pushurl").await, format!("{commit}:refs/heads/{branch}"));
        let options = "push -q --no-verify --no-follow-tags --recurse-submodules=no"
            .split(' ')
            .chain(dry_run.then_some("--dry-run"));
        git.run(&options.chain(["--", &url, &spec]).collect::<Vec<_>>()).await.map(drop)
    }

    async fn address(&self, remote: &Remote, key: &str) -> (Git, String) {
        let Remote { host, path, like } = remote;
        let git = self.git().set(format!("credential.https://{host}.helper=!gh auth git-credential"));
        let mut start = format!("https://{host}/");
        if let Some((name, its_path)) = like {
            for key in ["url", key] {
                let url = git.run(&["config", &format!("remote.{name}.{key}")]).await.unwrap_or_default();
                start = host_part(&url, its_path).map_or(start, str::to_owned);
            }
        }
        (git, format!("{start}{path}.git"))
    }
}

/// What comes before a path in an address that ends in it.
fn host_part<'a>(url: &'a str, path: &str) -> Option<&'a str> {
    let url = url.trim_end_matches('/');
    let url = url.strip_suffix(".git").unwrap_or(url);
    let (start, end) = url.split_at_checked(url.len().checked_sub(path.len())?)?;
    (end.eq_ignore_ascii_case(path) && start.ends_with(['/', ':'])).then_some(start)
}

#[cfg(test)]
mod tests {
    use super::host_part;

    #[test]
    fn an_address_is_known_by_its_end() {
        assert_eq!(host_part("git@github.com:Acme/Demo.git", "acme/demo"), Some("git@github.com:"));
        assert_eq!(host_part("https://github.com/acme/demo/", "acme/demo"), Some("https://github.com/"));
        assert_eq!(host_part("https://github.com/notacme/demo", "acme/demo"), None);
    }
}
