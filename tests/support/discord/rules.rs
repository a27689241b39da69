//! Discord's documented limits.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use twilight_model::application::command::Command;
use twilight_model::channel::message::Component;
use twilight_model::http::permission_overwrite::PermissionOverwrite;

pub type Verdict = Result<(), String>;
pub type Headers = Vec<(&'static str, String)>;

fn rule(holds: bool, words: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| words.to_owned())
}

fn fits(value: &Value, lengths: std::ops::RangeInclusive<usize>) -> bool {
    lengths.contains(&value.as_str().unwrap_or_default().chars().count())
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A new message, or an edit, which does not inherit `allowed_mentions`.
pub fn message(body: &Value, files: &[(String, Vec<u8>)], is_new: bool) -> Verdict {
    let is_blank = body["content"].as_str().unwrap_or_default().trim().is_empty();
    rule(fits(&body["content"], 0..=2000), "content holds 2,000 characters")?;
    rule(!is_new || !is_blank || !files.is_empty(), "a message cannot be empty")?;
    rule(body["allowed_mentions"] == json!({"parse": []}), "this could ping someone")?;
    rule(fits(&body["nonce"], 0..=25), "a nonce holds 25 characters")?;
    rule(
        files.len() <= 10 && items(&body["attachments"]).len() == files.len(),
        "a message takes 10 files, each listed",
    )?;
    rule(files.iter().all(|(_, contents)| contents.len() <= 10 << 20), "a file holds 10 MiB")?;
    rule(files.iter().map(|(_, contents)| contents.len()).sum::<usize>() <= 25 << 20, "a request holds 25 MiB")?;
    let rows: Vec<Component> = items(&body["components"]).iter().map(read).collect::<Result<_, _>>()?;
    twilight_validate::message::components(&rows, false).map_err(|error| format!("{error:?}"))?;
    let ids: Vec<_> = items(&body["components"])
        .iter()
        .flat_map(|row| items(&row["components"]))
        .map(|button| &button["custom_id"])
        .collect();
    rule(ids.iter().collect::<HashSet<_>>().len() == ids.len(), "each button needs its own id")
}

pub fn form(data: &Value) -> Verdict {
    rule(fits(&data["title"], 1..=45) && fits(&data["custom_id"], 1..=100), "a form's title or id is too long")?;
    rule((1..=5).contains(&items(&data["components"]).len()), "a form has one to five fields")?;
    items(&data["components"]).iter().try_for_each(|field| {
        twilight_validate::component::component_v2(&read(field)?).map_err(|error| format!("{error:?}"))
    })
}

pub fn commands(all: &Value) -> Verdict {
    rule(items(all).len() <= 100, "a server takes 100 commands")?;
    items(all).iter().try_for_each(|command| {
        let mut whole = command.clone();
        whole["version"] = json!("1");
        let command: Command = read(&whole)?;
        twilight_validate::command::command(&command).map_err(|error| error.to_string())?;
        twilight_validate::command::options(&command.options).map_err(|error| error.to_string())?;
        let inner = command.options.iter().filter_map(|option| option.options.as_deref());
        inner.into_iter().try_for_each(twilight_validate::command::options).map_err(|error| error.to_string())
    })
}

pub fn channel(body: &Value) -> Verdict {
    rule(fits(&body["name"], 1..=100), "a channel's name holds 100 characters")?;
    items(&body["permission_overwrites"])
        .iter()
        .try_for_each(|overwrite| read::<PermissionOverwrite>(overwrite).map(drop))
}

fn read<T: serde::de::DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_json::from_str(&value.to_string()).map_err(|error| error.to_string())
}

/// Discord does not publish its routes' limits. Renaming has the one that is commonly met, and the rest a quick one.
#[derive(Default)]
pub struct Limits {
    /// When each bucket's window began, and the requests in it.
    windows: HashMap<String, (Instant, u32)>,
    /// The requests that got a 429, and when each may come again.
    barred: HashMap<String, Instant>,
}

impl Limits {
    /// The headers for a request, or else those of its 429.
    pub fn admit(&mut self, method: &str, path: &[&str]) -> Result<Headers, Headers> {
        if matches!(path[0], "interactions" | "webhooks") {
            return Ok(vec![]);
        }
        let (left, wait) = self.count("global".to_owned(), 50, Duration::from_secs(1));
        if left.is_none() {
            return Err(Self::global(wait));
        }
        let route = format!("{method}:{}:{}", path[0], path.get(2).unwrap_or(&""));
        let (limit, window) = if route == "PATCH:channels:" { (2, 600) } else { (5, 1) };
        let (left, wait) = self.count(format!("{route}:{}", path[1]), limit, Duration::from_secs(window));
        let mut headers = vec![
            ("x-ratelimit-bucket", route),
            ("x-ratelimit-limit", limit.to_string()),
            ("x-ratelimit-remaining", left.unwrap_or(0).to_string()),
            ("x-ratelimit-reset-after", format!("{:.3}", wait.as_secs_f64() + 0.001)),
        ];
        if left.is_some() {
            return Ok(headers);
        }
        headers.extend([("x-ratelimit-scope", "user".to_owned()), ("retry-after", wait.as_secs_f64().to_string())]);
        Err(headers)
    }

    pub fn global(wait: Duration) -> Headers {
        let wait = wait.as_secs_f64().to_string();
        vec![
            ("x-ratelimit-global", "true".to_owned()),
            ("x-ratelimit-scope", "global".to_owned()),
            ("retry-after", wait),
        ]
    }

    fn count(&mut self, bucket: String, limit: u32, window: Duration) -> (Option<u32>, Duration) {
        self.windows.retain(|name, (began, _)| *name != bucket || began.elapsed() < window);
        let (began, used) = self.windows.entry(bucket).or_insert((Instant::now(), 0));
        *used += 1;
        (limit.checked_sub(*used), window.saturating_sub(began.elapsed()))
    }

    pub fn bar(&mut self, request: String, seconds: f64) {
        self.barred.insert(request, Instant::now() + Duration::from_secs_f64(seconds));
    }

    pub fn check_waited(&self, request: &str) -> Verdict {
        rule(self.barred.get(request).is_none_or(|until| *until <= Instant::now()), "it came again before retry_after")
    }
}
