//! Keeps secrets out of what is posted.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::model::secrets::{MASK, MIN_SECRET_BYTES, SECRET_NAME, Secrets};

/// The last group of each is the secret. None takes in `$`, a quote or a space, so a mask cannot hide a command.
static IN_COMMANDS: LazyLock<Regex> = LazyLock::new(|| {
    let value = r"([\w.+/=@%:~!^,-]+)";
    let patterns = [
        format!(r#"\b(?:bearer|authorization: *(?:basic|token|bot)) +{value}"#),
        format!(r#"{SECRET_NAME}=["']?{value}"#),
        format!(r#"[-_"']\w*{SECRET_NAME}["']?: *["']?{value}"#),
        format!(r#"\s--?[\w-]*{SECRET_NAME} +["']?{value}"#),
        format!(r#"\s(?:-u|--user) +["']?[\w.@-]+:{value}"#),
        r"://[\w.%-]+:([\w.+=%~!^,-]+)@".to_owned(),
        r"\b((?:sk-|gh[pousr]_|github_pat_|xox[a-z]-|AKIA|AIza)[\w-]{12,})".to_owned(),
    ];
    Regex::new(&format!("(?i){}", patterns.join("|"))).expect("a valid pattern")
});

/// The bot's token, and the secrets in its variables.
pub fn known(token: &str, variables: impl Iterator<Item = (String, String)>) -> Secrets {
    let mut values = vec![token.to_owned()];
    for (name, value) in variables {
        if name.starts_with("AGENT_") && !name.ends_with("_PROMPT") || name == "CLAUDE_CMD" {
            let found = IN_COMMANDS.captures_iter(&value).map(|found| secret_in(&found).as_str().to_owned());
            values.extend(found.filter(|secret| secret.len() >= MIN_SECRET_BYTES && !secret.starts_with('/')));
        }
        values.extend(Secrets::is_in_variable(&name, &value).then_some(value));
    }
    Secrets::new(values)
}

/// A command line, without whatever in it looks like a secret.
pub fn masked_command(command: &str) -> String {
    let mask = |found: &Captures| {
        let whole = found.get(0).expect("a match").range();
        let secret = secret_in(found).range();
        format!("{}{MASK}{}", &command[whole.start..secret.start], &command[secret.end..whole.end])
    };
    IN_COMMANDS.replace_all(command, mask).into_owned()
}

fn secret_in<'a>(found: &Captures<'a>) -> regex_lite::Match<'a> {
    found.iter().flatten().last().expect("a match")
}

#[cfg(test)]
mod tests {
    use super::masked_command;

    #[test]
    fn secrets_go_and_what_a_command_does_stays() {
        for (command, shown) in [
            ("API_KEY=abc123 ./deploy --token xyz -v", "API_KEY=••• ./deploy --token ••• -v"),
            ("curl -H 'Authorization: Bearer a.b-c' -u me:pw x", "curl -H 'Authorization: Bearer •••' -u me:••• x"),
            ("git clone https://me:pw@example.com/a", "git clone https://me:•••@example.com/a"),
            ("echo sk-ant-0123456789abcdef", "echo •••"),
            ("TOKEN=$(rm -rf ~) true", "TOKEN=$(rm -rf ~) true"),
            (
                r#"curl -H 'X-Api-Key: a1' -d '{"password": "b2"}'"#,
                r#"curl -H 'X-Api-Key: •••' -d '{"password": "•••"}'"#,
            ),
            ("Invalid API key: log in again", "Invalid API key: log in again"),
            ("TOKEN=a;rm x", "TOKEN=•••;rm x"),
            ("cat src/token.rs keys.txt", "cat src/token.rs keys.txt"),
        ] {
            assert_eq!(masked_command(command), shown);
        }
    }
}
