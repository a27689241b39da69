//! Recognising secrets: in a text by their shape, and in a file by its name.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use globset::{Glob, GlobSet};
use memchr::memmem;
use regex_lite::{Captures, Regex};

pub const MASK: &str = "•••";

/// A shorter value would be found in ordinary words.
pub const MIN_SECRET_BYTES: usize = 8;
/// A pattern for how the name of a secret ends.
pub const SECRET_NAME: &str = "(?:key|token|secret|passw(?:or)?d|pass|credentials?|auth)";

/// Files that are not meant to be committed, whoever writes them.
pub const PRIVATE_FILES: [&str; 23] = [
    ".env",
    ".env.local",
    ".env.*.local",
    ".env.prod*",
    ".env.stag*",
    ".env.dev*",
    "*.env",
    ".envrc",
    ".dev.vars",
    "*.pem",
    "*.key",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    "*.tfstate",
    "*.tfstate.backup",
];
/// Files that some projects commit, and that hold credentials when the user has kept them out of git.
const CREDENTIAL_FILES: &str = ".env.* .env-* .env_* .npmrc .yarnrc.yml .my.cnf .s3cfg .boto .htpasswd .dockercfg \
    .vault-token .vault_pass* .secrets .secrets.* kubeconfig *.kubeconfig *.tfvars *.tfvars.json *.p12 *.pfx *.p8 *.jks \
    *.keystore *.kdbx *.ppk *.ovpn auth.json token.json local.settings.json credentials client_secret*.json \
    *{credential,credentials,secret,secrets}.{json,yaml,yml,toml,ini,xml,properties,txt,csv} \
    *service{-,_,}account*.json *-firebase-adminsdk-*.json";
const TEMPLATE_WORDS: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];
const BACKUP_ENDINGS: [&str; 6] = [".bak", ".backup", ".old", ".orig", ".save", "~"];

/// How the tokens of well-known services start.
const TOKEN_PREFIXES: &str = "sk- sk_live_ rk_live_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gsk_ hf_ npm_ pypi- xai- \
    xoxb- xoxp- AIza AKIA ASIA ya29.";
const PLACEHOLDER_WORDS: [&str; 8] = ["example", "xxxx", "your", "dummy", "fake", "placeholder", "changeme", "123456"];
/// More than any shape needs, so that a search does not read on through a whole file.
const MAX_SHAPE_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum SecretKind {
    #[strum(to_string = "a private key")]
    PrivateKey,
    #[strum(to_string = "an access token")]
    Token,
    #[strum(to_string = "a password")]
    Password,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Secret {
    pub kind: SecretKind,
    /// Counted from 1.
    pub line: usize,
}

struct Shape {
    kind: SecretKind,
    /// The pattern is tried only where one of these is, since regex-lite is slow on long texts.
    starts: &'static str,
    /// Its first group is the secret.
    pattern: Regex,
}

static SHAPES: LazyLock<[Shape; 5]> = LazyLock::new(|| {
    let shape = |kind, starts, pattern: &str| Shape { kind, starts, pattern: regex(&format!("^{pattern}")) };
    [
        shape(
            SecretKind::PrivateKey,
            "-----BEGIN",
            r#"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\s"'+>]|\\[nr]|[\w-]+: [\w,-]+)*([A-Za-z0-9+/]{40})"#,
        ),
        shape(SecretKind::Token, TOKEN_PREFIXES, &format!(r"(?:{})([\w-]{{16,}})", token_prefixes())),
        shape(SecretKind::Token, "eyJ", r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.([\w-]{16,})"),
        shape(
            SecretKind::Token,
            "API_KEY ACCESS_KEY SECRET TOKEN PASSWORD api_key apiKey access_key secret _token Token password",
            r#"\w+["']? *[=:] *["']?([A-Za-z0-9+/-]{20,})(?:[="'\s]|$)"#,
        ),
        shape(SecretKind::Password, "://", r"://[\w.%-]*:([\w.+=%~!^,-]{8,})@[\w-]+\.[A-Za-z]"),
    ]
});

/// What could be a key in any text, JSON included. The first group of each stays.
static MASKED_SHAPES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r#"([A-Z][A-Z0-9_]+=)(?:\\?"[^"\n]*"|'[^'\n]*'|[^\s"'\\]+)"#,
        r#"(?i)((?:key|token|secret|password)\\"\s*:\s*\\")[^"\\]+"#,
        &format!(r"(\b|\\[nt])(?:(?:{})[\w.-]{{16,}}|eyJ[\w-]{{8,}}\.[\w.-]{{16,}})", token_prefixes()),
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[\w\s+/=\\]*",
    ]
    .map(regex)
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

fn token_prefixes() -> String {
    TOKEN_PREFIXES.split_whitespace().map(regex_lite::escape).collect::<Vec<_>>().join("|")
}

/// Whether a variable or a setting of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    ["key", "token", "secret", "pass", "credential", "auth", "cookie"].iter().any(|part| name.contains(part))
}

/// The text without the user names and passwords in its addresses.
pub fn without_logins(text: &str) -> String {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| regex(r#"://[^/\s"']*@"#));
    LOGIN.replace_all(text, "://").into_owned()
}

/// The first thing in a text that is very likely a real secret. Names of variables and placeholders do not count.
pub fn find(text: &str) -> Option<Secret> {
    let found = SHAPES.iter().filter_map(|shape| Some((shape.first_in(text)?, shape.kind)));
    let (at, kind) = found.min_by_key(|(at, _)| *at)?;
    Some(Secret { kind, line: text[..at].matches('\n').count() + 1 })
}

impl Shape {
    fn first_in(&self, text: &str) -> Option<usize> {
        self.places_in(text).min()
    }

    fn places_in(&self, text: &str) -> impl Iterator<Item = usize> {
        let places = self.starts.split_whitespace().flat_map(|start| memmem::find_iter(text.as_bytes(), start));
        places.filter(|&at| self.is_at(text, at))
    }

    /// The bytes that the secret at a place takes up. A private key goes on to its last line.
    fn extent(&self, text: &str, at: usize) -> Option<Range<usize>> {
        let rest = &text[at..];
        let found = self.pattern.captures(&rest[..rest.floor_char_boundary(MAX_SHAPE_BYTES)])?.get(1)?.range();
        let end = if self.kind == SecretKind::PrivateKey { rest.find("-----END").unwrap_or(rest.len()) } else { 0 };
        Some(at + found.start..at + found.end.max(end))
    }

    fn is_at(&self, text: &str, at: usize) -> bool {
        let (before, rest) = text.split_at(at);
        // "task-" ends as one kind of token starts.
        if self.starts == TOKEN_PREFIXES && before.ends_with(char::is_alphanumeric) && !before.ends_with("\\n") {
            return false;
        }
        let is_real = |found: Captures| self.kind == SecretKind::PrivateKey || looks_random(&found[1]);
        self.pattern.captures(&rest[..rest.floor_char_boundary(MAX_SHAPE_BYTES)]).is_some_and(is_real)
    }
}

/// The values that are known to be the user's secrets.
pub struct Secrets {
    /// Longest first, since one may hold another.
    values: Vec<String>,
}

impl Secrets {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut values: Vec<String> = values.into_iter().collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self { values }
    }

    /// Whether a variable's value is a secret that would not be found in ordinary words.
    pub fn is_in_variable(name: &str, value: &str) -> bool {
        static NAME: LazyLock<Regex> = LazyLock::new(|| regex(&format!("(?i){SECRET_NAME}$")));
        NAME.is_match(name) && value.len() >= MIN_SECRET_BYTES && !value.starts_with('/')
    }

    pub fn masked(&self, text: &str) -> String {
        self.values.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    pub fn are_in(&self, contents: &[u8]) -> bool {
        self.values.iter().any(|secret| memmem::find(contents, secret.as_bytes()).is_some())
    }

    /// A text that others will read, without these and without whatever `find` would find.
    pub fn for_publishing(&self, text: &str) -> String {
        let text = self.masked(text);
        let extents =
            |shape: &Shape| shape.places_in(&text).filter_map(|at| shape.extent(&text, at)).collect::<Vec<_>>();
        let mut extents: Vec<Range<usize>> = SHAPES.iter().flat_map(extents).collect();
        extents.sort_by_key(|extent| extent.start);
        let mut kept = String::new();
        let mut done = 0;
        for extent in extents {
            if extent.start >= done {
                kept += &text[done..extent.start];
                kept += MASK;
            }
            done = done.max(extent.end);
        }
        kept + &text[done..]
    }
}

fn looks_random(value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_mixed = |part: &str| {
        part.len() >= 8 && part.contains(|c: char| c.is_ascii_digit()) && part.contains(char::is_alphabetic)
    };
    value.split(['-', '_']).any(is_mixed) && !PLACEHOLDER_WORDS.iter().any(|word| lower.contains(word))
}

/// The text without anything that could be a secret. It hides much more than `find` finds.
pub fn masked(text: &str) -> String {
    let mask = format!("${{1}}{MASK}");
    MASKED_SHAPES.iter().fold(text.to_owned(), |text, shape| shape.replace_all(&text, &mask).into_owned())
}

/// Whether a file is one of `PRIVATE_FILES`, or a backup of one.
pub fn is_private_file(path: &Path) -> bool {
    static NAMES: LazyLock<GlobSet> = LazyLock::new(|| globs(PRIVATE_FILES));
    has_name_in(path, &NAMES)
}

/// Whether a file that git does not track is likely to hold credentials.
pub fn is_credential_file(path: &Path) -> bool {
    static NAMES: LazyLock<GlobSet> = LazyLock::new(|| globs(CREDENTIAL_FILES.split_whitespace()));
    is_private_file(path) || has_name_in(path, &NAMES)
}

fn globs<'a>(patterns: impl IntoIterator<Item = &'a str>) -> GlobSet {
    let glob = |pattern| globset::GlobBuilder::new(pattern).empty_alternates(true).build();
    let globs: Result<Vec<Glob>, _> = patterns.into_iter().map(glob).collect();
    globs.and_then(GlobSet::new).expect("valid patterns")
}

fn has_name_in(path: &Path, names: &GlobSet) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = BACKUP_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    names.is_match(name) && !name.split(['.', '-', '_']).any(|word| TEMPLATE_WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It is joined to its prefix at run time, so that no scanner takes this file for a leak.
    const RANDOM: &str = "q7Lm2Xv9Rt4Kp8Wz3Nc6Hb5Jd1Fg0Ys7Ua2Ie9Oo4";

    #[test]
    fn a_secret_is_found_with_its_kind_and_line() {
        for (before, after, kind) in [
            ("-----BEGIN OPENSSH PRIVATE KEY-----\n", "", SecretKind::PrivateKey),
            (r#"{"private_key": "-----BEGIN PRIVATE KEY-----\n"#, "", SecretKind::PrivateKey),
            ("key = 'sk-ant-api03-", "'", SecretKind::Token),
            ("ghp_", "", SecretKind::Token),
            ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.", "", SecretKind::Token),
            ("//registry.npmjs.org/:_authToken=", "", SecretKind::Token),
            ("aws_secret_access_key = ", "", SecretKind::Token),
            ("postgres://app:", "@db.acme.io/app", SecretKind::Password),
        ] {
            assert_eq!(find(&format!("é\n{before}{RANDOM}{after}")), Some(Secret { kind, line: 2 }), "{before}");
        }
    }

    #[test]
    fn a_published_text_loses_every_secret_and_keeps_the_rest() {
        let key = format!("-----BEGIN PRIVATE KEY-----\n{RANDOM}\n{RANDOM}\n-----END PRIVATE KEY-----");
        let published =
            Secrets::new(["swordfish".to_owned()]).for_publishing(&format!("ghp_{RANDOM}, swordfish, A=1, {key}."));
        assert_eq!(published, "ghp_•••, •••, A=1, -----BEGIN PRIVATE KEY-----\n•••-----END PRIVATE KEY-----.");
    }

    #[test]
    fn code_about_secrets_is_no_secret() {
        for text in [
            "if line.starts_with(\"-----BEGIN RSA PRIVATE KEY-----\") { parse(line) }",
            "API_KEY=your-api-key-goes-here-1234",
            "let access_token = fetch_token_from_the_v2_endpoint();",
            "password: hashPasswordWithSha256Salted(input)",
            "postgres://postgres:postgres@localhost/test",
            "https://user:${PASSWORD}@example.com",
            "task-q7Lm2Xv9Rt4Kp8Wz3Nc6 npm_config_registry_url_v2",
            "AKIAIOSFODNN7EXAMPLE",
        ] {
            assert_eq!(find(text), None, "{text}");
        }
    }

    #[test]
    fn credential_files_are_known_by_name_and_their_templates_are_not() {
        for name in ["a/.env.bak", ".env.test", "id_rsa.old", "Secrets.yaml", "serviceAccount.json", "prod.tfvars"] {
            assert!(is_credential_file(name.as_ref()), "{name}");
        }
        for name in [".env.example", ".env.dev.sample", "src/secrets.rs", "credentials.py", "id_rsa.pub", ".env/a.py"] {
            assert!(!is_credential_file(name.as_ref()), "{name}");
        }
    }
}
