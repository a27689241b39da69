use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use crate::model::{Context, Error, Result, text};
use crate::open_files;

/// GitHub asks for writes to come one at a time, this far apart.
const WRITE_INTERVAL: Duration = Duration::from_secs(1);
const DEFAULT_WAIT_SECONDS: u64 = 60;
const MAX_WAIT_SECONDS: u64 = 300;
const GH_TIMEOUT: Duration = Duration::from_secs(600);
pub const REFERENCE_HINT: &str = "give its URL, or its number in a clone of its repository";

/// GitHub's answer to a write that it would not take.
pub struct Rejection {
    pub status: u16,
    pub error: Error,
}

pub async fn read<T: DeserializeOwned>(dir: &Path, args: &[&str]) -> Result<Vec<T>> {
    serde_json::Deserializer::from_slice(&bytes(dir, args).await?)
        .into_iter()
        .collect::<Result<_, _>>()
        .cannot("read what gh printed")
}

/// Reads one thing that the user has named, or that their folder stands for.
pub async fn find<T: DeserializeOwned>(dir: &Path, args: &[&str], what: &str, hint: &str) -> Result<T> {
    let found = read(dir, args).await.and_then(|mut all| all.pop().ok_or_else(|| Error::failed("gh printed nothing")));
    found.map_err(|error| {
        Error::usage(format!("cannot find {what}: {error}")).hint(error.hint.unwrap_or_else(|| hint.to_owned()))
    })
}

/// The host and the "owner/name" in the address of a repository or of anything in one.
pub fn host_and_repository(url: &str) -> Option<(String, String)> {
    let [_, _, host, owner, name, ..] = url.split('/').collect::<Vec<_>>()[..] else { return None };
    Some((host.to_owned(), format!("{owner}/{name}")))
}

pub async fn bytes(dir: &Path, args: &[&str]) -> Result<Vec<u8>> {
    let output = run(dir, args, b"").await?;
    if output.status.success() { Ok(output.stdout) } else { Err(failure(&output)) }
}

/// For a list that a server may not have at all.
pub fn empty_if_absent<T>(list: Result<Vec<T>>) -> Result<Vec<T>> {
    list.or_else(|error| if error.message.contains("HTTP 404") { Ok(vec![]) } else { Err(error) })
}

/// For a list that magui can also do without when the repository's plan or the token does not allow it.
pub fn empty_if_unavailable<T>(list: Result<Vec<T>>) -> Result<Vec<T>> {
    let is_forbidden = |error: &Error| error.message.contains("HTTP 403") && !error.message.contains("rate limit");
    empty_if_absent(list).or_else(|error| if is_forbidden(&error) { Ok(vec![]) } else { Err(error) })
}

pub async fn write(host: &str, path: &str, body: &Value) -> Result<Value, Rejection> {
    send(host, "POST", path, body).await
}

pub async fn update(host: &str, path: &str, body: &Value) -> Result<Value, Rejection> {
    send(host, "PATCH", path, body).await
}

/// Sends a body to the API. If the rate limit is in the way, it waits once.
async fn send(host: &str, method: &str, path: &str, body: &Value) -> Result<Value, Rejection> {
    static LAST: Mutex<Option<Instant>> = Mutex::const_new(None);
    let mut last = LAST.lock().await;
    let mut has_waited = false;
    loop {
        if let Some(last) = *last {
            sleep_until(last + WRITE_INTERVAL).await;
        }
        let args = ["api", "--hostname", host, "--include", "--method", method, "--input", "-", path];
        let output = run("/".as_ref(), &args, body.to_string().as_bytes())
            .await
            .map_err(|error| Rejection { status: 0, error })?;
        *last = Some(Instant::now());
        let reply = String::from_utf8_lossy(&output.stdout);
        let (head, body) = reply.split_once("\r\n\r\n").unwrap_or((&reply, ""));
        if output.status.success() {
            return Ok(serde_json::from_str(body).unwrap_or_default());
        }
        let status = head.split(' ').nth(1).and_then(|code| code.parse().ok()).unwrap_or(0);
        let error = failure(&output);
        let told = head.lines().find_map(|line| line.to_lowercase().strip_prefix("retry-after:")?.trim().parse().ok());
        let wait = told.or(error.message.contains("rate limit").then_some(DEFAULT_WAIT_SECONDS));
        match wait.filter(|&seconds| seconds <= MAX_WAIT_SECONDS && !std::mem::replace(&mut has_waited, true)) {
            Some(seconds) => {
                tracing::warn!(status, seconds, "waiting for GitHub's rate limit");
                sleep(Duration::from_secs(seconds)).await;
            }
            None => return Err(Rejection { status, error }),
        }
    }
}

async fn run(dir: &Path, args: &[&str], input: &[u8]) -> Result<Output> {
    let mut gh = Command::new("gh");
    gh.args(args)
        .current_dir(dir)
        .env("GH_PROMPT_DISABLED", "1")
        .env("GH_NO_UPDATE_NOTIFIER", "1")
        .env("NO_COLOR", "1");
    gh.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY").kill_on_drop(true);
    open_files::restore_limit(gh.as_std_mut());
    let missing = |error| {
        Error::usage(format!("cannot run gh: {error}"))
            .hint("install it from https://cli.github.com, then run `gh auth login`")
    };
    let mut child = gh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(missing)?;
    let mut stdin = child.stdin.take().expect("it is piped");
    let talk = async { tokio::join!(async move { stdin.write_all(input).await }, child.wait_with_output()).1 };
    let since = Instant::now();
    let output = tokio::time::timeout(GH_TIMEOUT, talk).await.cannot("hear from GitHub")?.cannot("run gh")?;
    // The values of flags are left out, since they may be text for a pull request.
    let command: Vec<&str> = args.iter().copied().take_while(|word| !word.starts_with('-')).take(2).collect();
    tracing::info!(after = ?since.elapsed(), "gh {} ended with {}", command.join(" "), output.status);
    Ok(output)
}

/// gh's own message may give only the status. The reason is in the JSON on stdout.
fn failure(output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let reply = String::from_utf8_lossy(&output.stdout);
    let reply: Value = serde_json::from_str(reply.rsplit("\r\n\r\n").next().unwrap_or_default()).unwrap_or_default();
    let reasons = reply["errors"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|reason| reason.as_str().or(reason["message"].as_str()));
    let words: Vec<&str> =
        [said.trim_start_matches("gh: ")].into_iter().chain(reasons.filter(|reason| !said.contains(reason))).collect();
    let error = Error::failed(format!("gh: {}", text::one_line(&words.join(" "), 600)));
    if output.status.code() == Some(4) || said.contains("HTTP 401") { error.hint("run `gh auth login`") } else { error }
}
