//! Which answers mean the same. Shared words prove nothing, so it is an exact match or the judge's word.

use serde::Serialize;
use serde_json::Value;

use super::Answer;
use crate::model::text;
use crate::workflow::reading;

/// Longer answers are worth a synthesis even if they match.
const SHORT_CHARS: usize = 200;
const POSITION_COLUMNS: usize = 60;
const STOPS: [char; 3] = ['.', '。', '।'];
/// In another language, a yes that is written in two ways costs the judge's call.
const YES_OR_NO: &str = "yes no oui non ja nein nee nej sí sì sim não tak nie evet hayır да нет так ні ναι όχι";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Unanimous,
    Majority,
    Split,
    Unknown,
}

#[derive(Serialize)]
pub struct Agreement {
    #[serde(rename = "agreement")]
    verdict: Verdict,
    /// The largest first, and none if it could not be told.
    pub groups: Vec<Group>,
    /// The one that differs, where all the others agree.
    pub outlier: Option<String>,
    /// How many model families the largest group has.
    families: Option<usize>,
}

#[derive(Serialize)]
pub struct Group {
    pub position: String,
    #[serde(rename = "agents")]
    pub seats: Vec<String>,
    /// `None` if any of its agents' families is unknown.
    families: Option<usize>,
    #[serde(skip)]
    names: String,
}

impl Agreement {
    pub fn unknown() -> Self {
        Self { verdict: Verdict::Unknown, groups: vec![], outlier: None, families: None }
    }

    /// For short answers that are all the same but for their dress.
    pub fn at_sight(answers: &[Answer]) -> Option<Self> {
        let first = &answers.first()?.text;
        let is_same = |answer: &Answer| {
            answer.text.chars().nth(SHORT_CHARS).is_none() && normalised(&answer.text) == normalised(first)
        };
        let group = || Group::new(text::one_line(bare(first), POSITION_COLUMNS), &answers.iter().collect::<Vec<_>>());
        answers.iter().all(is_same).then(|| Self::of(vec![group()]))
    }

    /// The judge's groups count only if they hold each answer once, and keep identical ones together.
    pub fn as_judged(answers: &[Answer], groups: &Value) -> Option<Self> {
        let numbered = |value| answers.iter().find(|answer| Some(answer.number) == reading::number(value));
        let mut read: Vec<(String, Vec<&Answer>)> = vec![];
        for group in groups.as_array()? {
            let mut members: Vec<&Answer> = group["answers"].as_array()?.iter().map(numbered).collect::<Option<_>>()?;
            members.sort_by_key(|answer| answer.number);
            let Some(first) = members.first() else { continue };
            let position = reading::phrase(&group["position"], POSITION_COLUMNS);
            read.push((position.unwrap_or_else(|| text::one_line(&first.text, POSITION_COLUMNS)), members));
        }
        let is_placed = |answer: &Answer| {
            let same = normalised(&answer.text);
            let homes =
                read.iter().filter(|(_, members)| members.iter().any(|member| normalised(&member.text) == same));
            let members = read.iter().flat_map(|(_, members)| members);
            homes.count() == 1 && members.filter(|member| member.number == answer.number).count() == 1
        };
        let groups = read.iter().map(|(position, members)| Group::new(position.clone(), members));
        answers.iter().all(is_placed).then(|| Self::of(groups.collect()))
    }

    fn of(mut groups: Vec<Group>) -> Self {
        groups.sort_by_key(|group| std::cmp::Reverse(group.seats.len()));
        let sizes: Vec<usize> = groups.iter().map(|group| group.seats.len()).collect();
        let verdict = match sizes[..] {
            [_] => Verdict::Unanimous,
            [most, ..] if most * 2 > sizes.iter().sum() => Verdict::Majority,
            _ => Verdict::Split,
        };
        let outlier = matches!(sizes[..], [most, 1] if most > 1).then(|| groups[1].seats[0].clone());
        Self { verdict, outlier, families: groups[0].families, groups }
    }

    pub fn as_markdown(&self) -> String {
        let count: usize = self.groups.iter().map(|group| group.seats.len()).sum();
        let headline = match self.verdict {
            Verdict::Unanimous if count == 2 => "both agree".to_owned(),
            Verdict::Unanimous => format!("all {count} agree"),
            Verdict::Majority => format!("{} of {count} agree", self.groups[0].seats.len()),
            Verdict::Split => format!("no majority among {count}"),
            Verdict::Unknown => return "**Agreement:** unknown.".to_owned(),
        };
        let line = |group: &Group| {
            let remark = match (group.seats.len(), group.families) {
                (1, _) if self.outlier.is_some() => " (the outlier)".to_owned(),
                (1, _) => String::new(),
                (_, None) => " (model families unknown)".to_owned(),
                (_, Some(1)) => " (1 model family)".to_owned(),
                (_, Some(families)) => format!(" ({families} model families)"),
            };
            format!("\n- {}: {}{remark}", group.position, group.names)
        };
        format!("**Agreement:** {headline}.\n{}", self.groups.iter().map(line).collect::<String>())
    }
}

impl Group {
    fn new(position: String, members: &[&Answer]) -> Self {
        let families: Option<std::collections::HashSet<_>> =
            members.iter().map(|answer| answer.family.as_deref()).collect();
        Self {
            position,
            seats: members.iter().map(|answer| answer.seat.clone()).collect(),
            families: families.map(|families| families.len()),
            names: members.iter().map(|answer| answer.name.as_str()).collect::<Vec<_>>().join(", "),
        }
    }
}

/// Without the bold type or code marks around it, and the stop that ends a sentence. Quotes stay: `"1"` is not `1`.
fn bare(answer: &str) -> &str {
    let answer = answer.trim();
    let within = |mark: &str| {
        let inner = answer.strip_suffix(STOPS).unwrap_or(answer).strip_prefix(mark)?.strip_suffix(mark)?;
        (!inner.is_empty() && !inner.contains(&mark[..1])).then_some(inner)
    };
    let is_prose = |text: &&str| {
        text.ends_with(char::is_alphanumeric) && text.chars().all(|c| c.is_alphanumeric() || " ,.'’-".contains(c))
    };
    // `**/src/**` is a pattern.
    let bold = within("**").filter(|inner| inner.starts_with(|c: char| c.is_alphanumeric() || "`-".contains(c)));
    let unstopped = || answer.strip_suffix(STOPS).filter(is_prose);
    within("`").or(bold.map(bare)).or_else(unstopped).unwrap_or(answer)
}

/// Letter case counts in all but a yes or a no: `Mb` is not `MB`, nor `Polish` `polish`, nor `True` `true`.
fn normalised(answer: &str) -> &str {
    let bare = bare(answer);
    let word = bare.strip_suffix(['!', '！']).unwrap_or(bare);
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    let spoken = YES_OR_NO.split(' ').find(|known| known.strip_suffix(rest) == Some(&first.to_lowercase()));
    spoken.unwrap_or(bare)
}

#[cfg(test)]
mod tests {
    use super::normalised;

    #[test]
    fn only_dress_is_ignored() {
        let same = [
            ("42", "**42**."),
            ("-1.5", "**-1.5.**"),
            ("Yes!", " yes"),
            ("Да.", "да"),
            ("是。", "是"),
            ("Paris.", "Paris"),
            ("`ls -r`", "ls -r"),
            ("**`ls -r`**.", "ls -r"),
        ];
        for (a, b) in same {
            assert_eq!(normalised(a), normalised(b));
        }
    }

    #[test]
    fn whatever_could_change_the_meaning_counts() {
        let different = [
            ("1", "-1"),
            ("1.5", "15"),
            ("5!", "5"),
            ("5！", "5"),
            ("save!", "save"),
            ("C", "C++"),
            ("5 Mb", "5 MB"),
            ("five Mb", "five MB"),
            ("Mm", "mm"),
            ("Co", "CO"),
            ("NO", "no"),
            ("Polish", "polish"),
            ("True", "true"),
            ("\"42\"", "42"),
            ("a  b", "a b"),
            ("git add .", "git add"),
            ("cd ..", "cd ."),
            ("^a.", "^a"),
            ("`a.`", "`a`"),
            ("**/src/**", "/src/"),
        ];
        for (a, b) in different {
            assert_ne!(normalised(a), normalised(b), "{a} and {b}");
        }
    }
}
