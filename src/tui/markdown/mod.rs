//! Markdown as styled rows of a given width. Nothing that an agent wrote is hidden, HTML included.

mod code;
mod links;
mod table;
mod text;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub use code::{highlight, highlight_in_diff};
pub use text::{Glyphs, TextStyle, glyphs, styled, width_of, wrap};

use crate::config::ThemeRole;

/// `opening` is the start of the code block or table that the text begins in.
pub fn render(opening: Option<&str>, markdown: &str, role: ThemeRole, width: usize) -> Vec<Glyphs> {
    let source = format!("{}{markdown}", crate::model::text::printable(opening.unwrap_or_default()));
    let mut page = Page { width, inks: vec![role.into()], ..Page::default() };
    Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS).for_each(|event| page.take(event));
    page.end_line();
    if page.rows.is_empty() && opening.is_none() {
        // Link definitions, for one, make no events.
        page.write(markdown.trim());
        page.end_line();
    }
    page.rows
}

#[derive(Default)]
struct Page {
    width: usize,
    rows: Vec<Glyphs>,
    line: Glyphs,
    inks: Vec<TextStyle>,
    /// What each enclosing quote or list item puts before a row: the next one, and those after it.
    margins: Vec<(Glyphs, Glyphs)>,
    /// The next number of each enclosing list that has numbers.
    lists: Vec<Option<u64>>,
    links: Vec<(usize, String)>,
    table: Vec<Vec<Glyphs>>,
    alignments: Vec<pulldown_cmark::Alignment>,
    gap_due: bool,
    /// The language of the code block that is open.
    language: Option<String>,
}

impl Page {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) if let Some(language) = &self.language => {
                self.line.extend(text.split_inclusive('\n').flat_map(|line| highlight(language, line)))
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text),
            Event::Code(code) => self.line.extend(glyphs(&code, TextStyle { role: ThemeRole::Code, ..self.ink() })),
            Event::SoftBreak | Event::HardBreak => self.write("\n"),
            Event::TaskListMarker(done) => self.write(if done { "[x] " } else { "[ ] " }),
            Event::Rule => {
                self.end_line();
                self.put(&glyphs(&"─".repeat(self.room()), ThemeRole::Border.into()));
                self.end_block();
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let ink = self.ink();
        self.inks.push(match &tag {
            Tag::Emphasis => TextStyle { italic: true, ..ink },
            Tag::Strong | Tag::TableHead => TextStyle { bold: true, ..ink },
            Tag::Heading { .. } => ThemeRole::Heading.into(),
            Tag::BlockQuote(_) => ThemeRole::Quote.into(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                TextStyle { role: ThemeRole::Link, link: links::to(dest_url), ..ink }
            }
            _ => ink,
        });
        match tag {
            Tag::BlockQuote(_) => self.indent("│ ", "│ ", ThemeRole::Border),
            Tag::CodeBlock(kind) => {
                let info = if let CodeBlockKind::Fenced(info) = &kind { info } else { "" };
                self.language = info.split([' ', ',']).next().map(str::to_owned);
                self.indent("▏", "▏", ThemeRole::Border);
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number =
                    self.lists.last_mut().and_then(Option::as_mut).map(|next| std::mem::replace(next, *next + 1));
                let mark = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                self.indent(&mark, &" ".repeat(mark.chars().count()), ThemeRole::Muted);
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((self.line.len(), dest_url.into_string()))
            }
            Tag::TableHead | Tag::TableRow => self.table.push(vec![]),
            Tag::Table(alignments) => {
                self.alignments = alignments;
                self.end_line();
            }
            Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock => self.end_line(),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        self.inks.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::Heading(_) => self.end_line(),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                self.end_line();
                if tag == TagEnd::Item && self.margins.last().is_some_and(|(next, later)| next != later) {
                    self.put(&[]);
                }
                self.margins.pop();
                self.language = None;
                self.gap_due |= tag != TagEnd::Item;
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.gap_due |= self.lists.is_empty();
            }
            TagEnd::Link | TagEnd::Image => {
                let (start, url) = self.links.pop().unwrap_or_default();
                if !self.line.iter().skip(start).map(|&(c, _)| c).eq(url.chars()) {
                    let muted = TextStyle::from(ThemeRole::Muted);
                    self.line.extend(glyphs(" (", muted));
                    self.line.extend(glyphs(&url, TextStyle { link: links::to(&url), ..muted }));
                    self.line.extend(glyphs(")", muted));
                }
            }
            TagEnd::TableCell => {
                links::add_bare(&mut self.line);
                self.table.last_mut().into_iter().for_each(|row| row.push(std::mem::take(&mut self.line)))
            }
            TagEnd::Table => {
                table::lay_out(&std::mem::take(&mut self.table), &self.alignments, self.room())
                    .iter()
                    .for_each(|row| self.put(row));
                self.gap_due = true;
            }
            _ => {}
        }
    }

    fn ink(&self) -> TextStyle {
        self.inks.last().copied().unwrap_or_default()
    }

    fn write(&mut self, text: &str) {
        self.line.extend(glyphs(text, self.ink()));
    }

    fn indent(&mut self, first: &str, later: &str, role: ThemeRole) {
        self.end_line();
        self.put_gap();
        // Deep nesting stops indenting before it leaves no room for the text.
        let fits = self.room() >= first.chars().count() + (self.width / 3).max(2);
        self.margins.push(if fits {
            (glyphs(first, role.into()), glyphs(later, role.into()))
        } else {
            Default::default()
        });
    }

    fn room(&self) -> usize {
        self.width - self.margins.iter().map(|(next, _)| next.len()).sum::<usize>()
    }

    fn end_block(&mut self) {
        self.end_line();
        self.gap_due = true;
    }

    fn end_line(&mut self) {
        let mut line = std::mem::take(&mut self.line);
        line.pop_if(|(c, _)| *c == '\n');
        links::add_bare(&mut line);
        if !line.is_empty() {
            wrap(&line, self.room()).into_iter().for_each(|row| self.put(row));
        }
    }

    fn put_gap(&mut self) {
        if std::mem::take(&mut self.gap_due) && !self.rows.is_empty() {
            self.rows.push(self.margins.iter().flat_map(|(_, later)| later.clone()).collect());
        }
    }

    fn put(&mut self, row: &[text::Glyph]) {
        self.put_gap();
        let margin = self.margins.iter_mut().flat_map(|(next, later)| std::mem::replace(next, later.clone()));
        self.rows.push(margin.chain(row.iter().copied()).collect());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(markdown: &str, width: usize) -> String {
        let rows = render(None, markdown, ThemeRole::Text, width);
        rows.iter()
            .map(|row| row.iter().map(|&(c, _)| c).collect::<String>().trim_end().to_owned())
            .collect::<Vec<_>>()
            .join("\n")
    }

    #[test]
    fn lists_hang_and_marks_become_styles() {
        assert_eq!(
            plain("## Plan\n1. one **two** three four\n   - in\n\n> said", 12),
            "Plan\n1. one two\n   three\n   four\n   • in\n\n│ said"
        );
        assert!(render(None, "a **b**", ThemeRole::Text, 10)[0][2].1.bold);
    }

    #[test]
    fn a_table_that_cannot_fit_becomes_a_list() {
        let table = "| Option | Cost |\n|---|---|\n| A | low |\n| B | high |";
        assert_eq!(plain(table, 20), "Option  Cost\n────────────\nA       low\nB       high");
        assert_eq!(plain(table, 10), "Option: A\nCost: low\n\nOption: B\nCost: high");
    }

    #[test]
    fn nothing_is_hidden_and_nothing_acts() {
        assert_eq!(plain("<!-- psst --> [a](http://b) &#27;[2J", 60), "<!-- psst --> [a](http://b) &#27;[2J");
        assert_eq!(plain("[a](http://b) Vec<T> &#27;[2J", 60), "a (http://b) Vec<T> [2J");
        assert_eq!(plain("[a]: http://b", 60), "[a]: http://b");
    }

    #[test]
    fn no_row_is_wider_than_the_pane() {
        let pieces = [
            "> ",
            "- ",
            "1. ",
            "\n",
            "\n\n",
            "```",
            "|a|b|\n|-|-|\n",
            "|",
            "日本",
            "word ",
            "**",
            "\t",
            "---",
            "e\u{301}",
            "longerword",
        ];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let markdown: String = (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let width = random.usize(2..40);
            assert!(
                render(None, &markdown, ThemeRole::Text, width).iter().all(|row| width_of(row) <= width),
                "{width} {markdown:?}"
            );
        }
    }
}
