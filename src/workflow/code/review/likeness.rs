//! How alike two findings are, by the words and identifiers of their whole texts.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::model::Finding;

/// A shorter text counts as having this many terms, since a few shared words say little.
const MIN_TERMS: usize = 8;
/// These are in any finding, whatever it is about.
const COMMON_WORDS: &str = "about adds after all also an and any are as at be because been before being both but by \
    can cannot could did do does each even for from had has have if in instead into is it its just may might more \
    must no not now of on one only or other same should since so some still such than that the their them then there \
    these they this those to under use used uses using via was were what when where which while who will with without \
    would bug issue error line method function code file call calls called cause causes causing potential potentially \
    lead leads";

/// What a finding's text is compared by.
pub struct Terms {
    title: String,
    terms: HashSet<String>,
}

impl Terms {
    pub fn of(finding: &Finding) -> Self {
        // magui's own remarks on a finding's place are lines in brackets.
        let detail = finding.detail.lines().filter(|line| !(line.starts_with('(') && line.ends_with(".)")));
        let lines = detail.chain([finding.title.as_str()]);
        let words = lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
        Self { title: finding.title.to_lowercase(), terms: words.flat_map(terms_in).collect() }
    }

    /// From 0 to 1: the cosine of the two sets of terms, or 1 for the same title.
    pub fn likeness(&self, other: &Self) -> f64 {
        if self.title == other.title {
            return 1.0;
        }
        let shared = self.terms.intersection(&other.terms).count();
        let sizes = self.terms.len().max(MIN_TERMS) * other.terms.len().max(MIN_TERMS);
        shared as f64 / (sizes as f64).sqrt()
    }
}

/// An identifier counts whole and by its parts, so `maxSize` meets both `max_size` and "the size".
fn terms_in(word: &str) -> Vec<String> {
    static COMMON: LazyLock<HashSet<&str>> = LazyLock::new(|| COMMON_WORDS.split(' ').collect());
    let snake_case = snake_case(word);
    let parts: Vec<&str> = snake_case.split('_').filter(|part| !part.is_empty()).collect();
    let is_telling = |part: &&&str| part.len() > 1 && part.contains(char::is_alphabetic) && !COMMON.contains(**part);
    let mut terms: Vec<String> = parts.iter().filter(is_telling).map(|part| stem(part).to_owned()).collect();
    if parts.len() > 1 {
        terms.push(parts.concat());
    }
    terms
}

fn snake_case(word: &str) -> String {
    let letters: Vec<char> = word.chars().collect();
    let mut snake_case = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let follows_capital = letters[..index].last().is_some_and(|before| before.is_uppercase());
        let starts_word = letters.get(index + 1).is_some_and(|after| after.is_lowercase());
        if letter.is_uppercase() && (!follows_capital || starts_word) {
            snake_case.push('_');
        }
        snake_case.extend(letter.to_lowercase());
    }
    snake_case
}

fn stem(word: &str) -> &str {
    let mut stems = ["ing", "ed", "es", "s", "e"].into_iter().filter_map(|ending| word.strip_suffix(ending));
    stems.find(|stem| stem.len() >= 3).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_has_the_same_terms_in_any_style() {
        for name in ["parseHTTPHeaders", "parse_http_headers", "ParseHttpHeaders", "PARSE_HTTP_HEADERS"] {
            assert_eq!(terms_in(name), ["pars", "http", "header", "parsehttpheaders"], "{name}");
        }
    }

    #[test]
    fn a_remark_on_the_place_makes_no_two_findings_alike() {
        let detail = "(It was reported at src/gone.rs:3, which this commit does not have.)";
        let terms =
            |title: &str| Terms::of(&Finding { title: title.into(), detail: detail.into(), ..Finding::default() });
        assert_eq!(terms("Overflow").likeness(&terms("Deadlock")), 0.0);
    }
}
