//! Fetching and pushing. Neither moves a branch or a remote-tracking branch of the user's.

use serde::{Deserialize, Serialize};

use super::Repo;
use crate::model::{Error, Result};

/// What git and Git LFS say, in lower case, when they have no login that is good enough.
const LOGIN_FAILURES: [&str; 7] =
    ["could not read", "authentication", "authorization", "credentials", "error: 403", "denied to", "not found"];
/// What ssh says when it would have had to ask, each with its remedy. A run has no terminal for ssh to ask on.
const SSH_FAILURES: [(&str, &str); 2] = [
    (
        "Permission denied (publickey",
        "If your ssh key has a passphrase, magui cannot ask for it: load the key with `ssh-add` first",
    ),
    ("Host key verification failed", "magui cannot ask about a host's key: run `git fetch` yourself once"),
];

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

    pub async fn has_remote(&self) -> bool {
        self.git().run(&["remote"]).await.is_ok_and(|names| !names.is_empty())
    }

    /// The commit of each of the remote's refs. `tag` keeps apart the runs that fetch at one time.
    pub async fn fetch<const N: usize>(&self, remote: &Remote, refs: [&str; N], tag: &str) -> Result<[String; N]> {
        let url = self.url(remote, "url").await;
        let locals: [String; N] = std::array::from_fn(|index| format!("refs/magui/{tag}/{index}"));
        let specs: Vec<String> = refs.iter().zip(&locals).map(|(theirs, ours)| format!("+{theirs}:{ours}")).collect();
        let options =
            "fetch -q --no-tags --no-prune --no-write-fetch-head --no-recurse-submodules --refmap= --".split(' ');
        let args: Vec<&str> = options.chain([url.as_str()]).chain(specs.iter().map(String::as_str)).collect();
        self.contact(remote, &args, b"").await?;
        let git = self.git();
        let ids =
            git.run(&["rev-parse"].into_iter().chain(locals.iter().map(String::as_str)).collect::<Vec<_>>()).await?;
        git.bytes(&["update-ref", "--stdin"], locals.map(|local| format!("delete {local}\n")).concat().as_bytes())
            .await?;
        Ok(std::array::from_fn(|index| ids.lines().nth(index).unwrap_or_default().to_owned()))
    }

    pub async fn head_of(&self, remote: &Remote, branch: &str) -> Result<Option<String>> {
        let url = self.url(remote, "pushurl").await;
        let name = format!("refs/heads/{branch}");
        let listed = self.contact(remote, &["ls-remote", "--", &url, &name], b"").await?;
        Ok(listed.lines().find_map(|line| Some(line.strip_suffix(&name)?.strip_suffix('\t')?.to_owned())))
    }

    /// Never by force. A `dry_run` sends nothing, but fails where the user may not push.
    pub async fn push(&self, remote: &Remote, commit: &str, branch: &str, dry_run: bool) -> Result<()> {
        if !dry_run && self.uses_lfs(commit).await {
            self.upload_lfs_objects(remote, commit, branch).await?;
        }
        let url = self.url(remote, "pushurl").await;
        let spec = format!("{commit}:refs/heads/{branch}");
        let options = "push -q --no-verify --no-follow-tags --recurse-submodules=no"
            .split(' ')
            .chain(dry_run.then_some("--dry-run"));
        self.contact(remote, &options.chain(["--", &url, &spec]).collect::<Vec<_>>(), b"").await.map(drop)
    }

    async fn uses_lfs(&self, commit: &str) -> bool {
        let git = self.git();
        git.run(&["config", "--get-regexp", r"^filter\.lfs\."]).await.is_ok()
            && git.run(&["grep", "-qF", "filter=lfs", commit, "--", ":(top,glob)**/.gitattributes"]).await.is_ok()
    }

    /// Does what Git LFS's own pre-push hook does.
    async fn upload_lfs_objects(&self, remote: &Remote, commit: &str, branch: &str) -> Result<()> {
        let (name, url) = self.name_and_url(remote).await;
        let theirs = self.head_of(remote, branch).await?.unwrap_or_else(|| "0".repeat(commit.len()));
        let update = format!("{commit} {commit} refs/heads/{branch} {theirs}\n");
        self.contact(remote, &["lfs", "pre-push", &name, &url], update.as_bytes()).await.map(drop)
    }

    /// The two arguments of a pre-push hook. The address also stands for a remote that has no name.
    pub async fn name_and_url(&self, remote: &Remote) -> (String, String) {
        let url = self.url(remote, "pushurl").await;
        (self.remote_for(&remote.path).await.unwrap_or_else(|| url.clone()), url)
    }

    /// Runs a command that needs a login: with the user's own, or else with gh's. git saves a login that works in every
    /// helper that it knows of, so gh is then the only one.
    async fn contact(&self, remote: &Remote, args: &[&str], input: &[u8]) -> Result<String> {
        let mut printed = self.git().bytes(args, input).await;
        if printed.as_ref().is_err_and(lacks_login) {
            let helper = format!("credential.https://{}.helper=!gh auth git-credential", remote.host);
            printed = self.git().set("credential.helper=").set(helper).bytes(args, input).await;
        }
        Ok(String::from_utf8_lossy(&printed.map_err(with_ssh_remedy)?).into_owned())
    }

    async fn url(&self, Remote { host, path, like }: &Remote, key: &str) -> String {
        let mut start = format!("https://{host}/");
        if let Some((name, its_path)) = like {
            for key in ["url", key] {
                let url = self.git().run(&["config", &format!("remote.{name}.{key}")]).await.unwrap_or_default();
                start = host_part(&url, its_path).map_or(start, str::to_owned);
            }
        }
        format!("{start}{path}.git")
    }
}

fn lacks_login(error: &Error) -> bool {
    let said = error.message.to_lowercase();
    let is_over_ssh = said.contains("could not read from remote repository");
    !is_over_ssh && LOGIN_FAILURES.iter().any(|words| said.contains(words))
}

/// The remedy is part of the message, since callers add hints of their own.
fn with_ssh_remedy(error: Error) -> Error {
    let found =
        SSH_FAILURES.iter().find_map(|(words, remedy)| Some((error.message.find(words)? + words.len(), remedy)));
    let Some((end, remedy)) = found else { return error };
    let rest = error.message[end..].split('.').next().unwrap_or_default();
    Error::failed(format!("{}{rest}. {remedy}", &error.message[..end]))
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
