//! The `## Multi-Agents` list of a CLAUDE.md or AGENTS.md.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// The first line of each item in the section. Code blocks, comments and nested lists are not items.
pub fn items(markdown: &str) -> Vec<String> {
    let markdown = &markdown.replace("\r\n", "\n");
    let mut items = vec![];
    let mut section = None::<HeadingLevel>;
    let mut depth = 0;
    let mut line: Option<String> = None;
    for event in Parser::new_ext(markdown, Options::ENABLE_TASKLISTS) {
        match event {
            Event::Start(Tag::Heading { level, .. }) if section.is_some_and(|own| level <= own) => break,
            Event::Start(Tag::Heading { .. }) if section.is_none() => line = Some(String::new()),
            Event::End(TagEnd::Heading(level)) if section.is_none() => {
                let letters: String = line.take().unwrap_or_default().chars().filter(|c| c.is_alphanumeric()).collect();
                section = letters.eq_ignore_ascii_case("multiagents").then_some(level);
            }
            Event::Start(Tag::Item) if section.is_some() && depth == 1 => line = Some(String::new()),
            Event::Text(text) | Event::Code(text) => line.iter_mut().for_each(|line| *line += &text),
            Event::TaskListMarker(false) => line = None,
            Event::Start(Tag::List(_)) => {
                depth += 1;
                items.extend(line.take());
            }
            Event::End(TagEnd::List(_)) => depth -= 1,
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Item | TagEnd::Paragraph) if section.is_some() => {
                items.extend(line.take())
            }
            _ => {}
        }
    }
    items
}

/// The agents that an item lists, as they are written.
pub fn parts(item: &str) -> Vec<String> {
    let comment =
        [" #", "\t#", " //", " - ", " -- ", " – ", " — ", " ("].iter().filter_map(|mark| item.find(mark)).min();
    let item = item[..comment.unwrap_or(item.len())].replace('：', ":");
    let item = [" and ", " & ", " + ", " / "].iter().fold(item, |item, word| item.replace(word, ","));
    item.split([',', ';', '，', '、']).map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// A part as a roster entry, unless it is prose. "Gemini CLI" and "OpenAI Codex" are not.
pub fn entry(part: &str) -> Option<String> {
    const IGNORED_WORDS: [&str; 6] = ["cli", "code", "openai", "google", "github", "anthropic"];
    let (name, model) = part.split_once(':').unwrap_or((part, ""));
    let name = name.trim_end_matches('.').to_lowercase();
    let model = model.trim().trim_matches(['"', '\'']);
    let mut words: Vec<&str> = name.split_whitespace().collect();
    if words.len() > 1 {
        words.retain(|word| !IGNORED_WORDS.contains(word));
    }
    match words[..] {
        [name] if model.is_empty() => Some(name.to_owned()),
        [name] if !model.contains(char::is_whitespace) => Some(format!("{name}:{model}")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(markdown: &str) -> Vec<String> {
        items(markdown).iter().flat_map(|item| parts(item)).filter_map(|part| entry(&part)).collect()
    }

    #[test]
    fn the_list_reads_the_same_however_it_is_typed() {
        for markdown in [
            "## Multi-Agents\n- codex\n- opencode: zai/GLM-5",
            "# T\r\n\r\n## multi-agents:\r\n\r\n* `Codex`  # fast\r\n\r\n* **OpenCode**: `zai/GLM-5` <!-- paid -->\r\n\r\n## Other\r\n- pi",
            "Multi Agents\n---\nWe use these.\n\n1. codex (reviews)\n   - gemini\n2. opencode : zai/GLM-5 — cheap\n3. Ask us first",
            "## Multi-Agents\n- OpenAI Codex CLI, and opencode: zai/GLM-5",
            "## Multi-Agents\n+ [x] codex\n+ [ ] pi\n### More\n+ opencode:zai/GLM-5\n\n```\n- qwen\n```\n<!--\n- kimi\n-->",
        ] {
            assert_eq!(entries(markdown), ["codex", "opencode:zai/GLM-5"], "{markdown}");
        }
    }

    #[test]
    fn an_example_in_a_code_block_is_not_the_list() {
        assert!(entries("```md\n## Multi-Agents\n- codex\n```\n- pi").is_empty());
    }

    #[test]
    fn any_list_reads_the_same_as_windows_saves_it() {
        let sample = "# Notes\n## Multi-Agents\n- codex, `gemini`\n* **opencode**: zai/glm-5 # why\n- [x] pi (fast)\n  - nested\n```\n- no\n```\n## Next";
        let found = "## Multi-Agents\n- codex, ` no\n`\\``\n".to_owned();
        for text in crate::model::fuzz::texts(sample).map(|text| text.replace('\r', "")).chain([found]) {
            assert_eq!(entries(&text), entries(&text.replace('\n', "\r\n")), "{text:?}");
        }
    }
}
