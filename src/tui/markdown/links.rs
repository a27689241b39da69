//! Which parts of an answer can be clicked.

use super::text::Glyph;
use crate::term::Link;

const WEB: [&str; 2] = ["https://", "http://"];
/// With another scheme, a click on an agent's words could have some program act on them.
const OTHERS: [&str; 2] = ["mailto:", "file://"];

pub fn to(address: &str) -> Option<Link> {
    let is_allowed = WEB.iter().chain(&OTHERS).any(|scheme| starts_with(address.chars(), scheme));
    is_allowed.then(|| Link::to(address.as_bytes()))?
}

/// Links the web addresses that are only written out. A terminal cannot find one that a pane has wrapped.
pub fn add_bare(line: &mut [Glyph]) {
    let mut at = 0;
    while at < line.len() {
        let rest = &mut line[at..];
        let is_start = WEB.iter().any(|scheme| starts_with(rest.iter().map(|&(c, _)| c), scheme));
        if !is_start || rest[0].1.link.is_some() {
            at += 1;
            continue;
        }
        let style = rest[0].1;
        let word: String =
            rest.iter().take_while(|&&(c, other)| other == style && is_in_address(c)).map(|&(c, _)| c).collect();
        let address = without_punctuation(&word);
        let link = if address.ends_with("//") { None } else { to(address) };
        rest[..address.chars().count()].iter_mut().for_each(|(_, style)| style.link = link);
        at += word.chars().count();
    }
}

fn starts_with(mut text: impl Iterator<Item = char>, scheme: &str) -> bool {
    scheme.chars().all(|wanted| text.next().is_some_and(|c| c.eq_ignore_ascii_case(&wanted)))
}

fn is_in_address(c: char) -> bool {
    c.is_alphanumeric() || c.is_ascii_graphic() && !"<>\"`".contains(c)
}

/// Leaves out what belongs to the sentence: a bracket that the address did not open, and punctuation at its end.
fn without_punctuation(word: &str) -> &str {
    let mut depth = 0;
    let end = word.find(|c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        depth < 0
    });
    word[..end.unwrap_or(word.len())].trim_end_matches(['.', ',', ':', ';', '!', '?', '\'', '*'])
}

#[cfg(test)]
mod tests {
    use crate::config::ThemeRole;
    use crate::term::Link;
    use crate::tui::markdown::{render, styled};

    /// Each linked stretch of a row, as "text>address".
    fn links(markdown: &str, width: usize) -> Vec<String> {
        let rows = render(None, markdown, ThemeRole::Text, width);
        let stretches = rows.iter().flat_map(|row| row.chunk_by(|a, b| a.1.link == b.1.link));
        let linked = stretches.filter_map(|stretch| {
            let text: String = stretch.iter().map(|&(c, _)| c).collect();
            Some(format!("{text}>{}", stretch[0].1.link?.address()?))
        });
        linked.collect()
    }

    #[test]
    fn a_links_words_and_its_address_both_lead_there() {
        assert_eq!(
            links("See [the `docs`](https://a.test/x).", 60),
            ["the docs>https://a.test/x", "https://a.test/x>https://a.test/x"]
        );
    }

    #[test]
    fn each_row_of_a_wrapped_address_leads_to_all_of_it() {
        assert_eq!(
            links("https://a.test/a_b_c", 12),
            ["https://a.te>https://a.test/a_b_c", "st/a_b_c>https://a.test/a_b_c"]
        );
    }

    #[test]
    fn a_bare_address_ends_where_the_sentence_goes_on() {
        for (markdown, address) in [
            ("(see https://a.test/x).", "https://a.test/x"),
            ("https://a.test/Rust_(language), then", "https://a.test/Rust_(language)"),
            ("`HTTP://a.test/?q=1&r=2`s", "HTTP://a.test/?q=1&r=2"),
            ("https://a.test/x。次", "https://a.test/x"),
            ("| a |\n|-|\n| https://a.test/x |", "https://a.test/x"),
            ("```\nget('https://a.test/x')\n```", "https://a.test/x"),
        ] {
            assert_eq!(links(markdown, 60), [format!("{address}>{address}")]);
        }
    }

    #[test]
    fn other_schemes_and_relative_paths_are_only_shown() {
        let markdown = "[a](javascript:alert(1)) [b](ssh://host) [c](src/main.rs) <vscode://x> https://";
        assert_eq!(links(markdown, 200), [""; 0]);
    }

    #[test]
    fn an_answer_cannot_hide_a_link_by_writing_its_digits() {
        let digits = String::from_iter(Link::to(b"https://a.test").unwrap().digits());
        assert_eq!(styled(&render(None, &format!("a{digits}"), ThemeRole::Text, 10)[0]), "a");
    }
}
