//! How well an agent's tags fit a task. No model is asked.

use std::collections::BTreeMap;

use crate::model::{AgentSpec, Cli};

/// Each built-in tag, with the English and Chinese words that call for it. Any tag is also called for by its name.
const TOPICS: [(&str, &str); 25] = [
    (
        "architecture",
        "architect, architectural, system design, microservice, monolith, refactor, restructure, trade off, 架构, 系统设计, 重构, 微服务",
    ),
    (
        "security",
        "secure, vulnerability, vulnerable, authentication, authorization, oauth, xss, csrf, injection, exploit, encryption, 安全, 漏洞, 认证, 鉴权, 加密, 注入",
    ),
    (
        "complex-reasoning",
        "reason, stepwise, step by step, root cause, debug, deadlock, race condition, concurrency, 推理, 调试, 死锁, 并发, 根因",
    ),
    (
        "frontend-ui",
        "frontend, front end, ui, ux, button, layout, modal, navbar, dropdown, responsive, animation, web page, dark mode, 前端, 界面, 按钮, 布局, 页面, 动画",
    ),
    ("css", "scss, sass, tailwind, style, stylesheet, flexbox, font, color, colour, padding, 样式, 颜色, 字体"),
    ("react", "reactjs, jsx, tsx, next.js, redux"),
    ("vue", "vuejs, nuxt"),
    ("html", "markup, dom"),
    (
        "backend-api",
        "backend, back end, api, endpoint, restful, graphql, grpc, server, middleware, 后端, 接口, 服务端, 中间件",
    ),
    (
        "database",
        "sql, mysql, postgres, postgresql, sqlite, oracle, mongodb, redis, schema, query, group by, orm, 数据库, 查询, 索引, 表结构",
    ),
    ("python", "py, django, flask, fastapi, pytest, pandas"),
    ("go", "golang, goroutine, go.mod"),
    ("rust", "rs, cargo, clippy, tokio, borrow checker"),
    ("java", "jvm, kotlin, maven, gradle, spring boot"),
    ("nodejs", "node.js, npm, javascript, typescript, js, ts"),
    (
        "algorithms",
        "algorithm, algo, complexity, optimal, leetcode, big o, dynamic programming, binary search, shortest path, 算法, 复杂度, 动态规划",
    ),
    ("math", "maths, mathematics, prove, proof, equation, theorem, 数学, 证明, 方程, 定理"),
    ("testing", "test, coverage, fixture, 测试, 覆盖率"),
    ("review", "audit, cross file, 审查, 评审, 审计"),
    (
        "long-context",
        "big file, large file, long document, whole repo, whole codebase, entire codebase, 长文, 大文件, 整个项目",
    ),
    ("summary", "summarize, summarise, tldr, 总结, 摘要, 概括"),
    ("docs", "documentation, readme, docstring, changelog, 文档, 注释"),
    ("simple-tasks", "typo, rename, trivial, 错别字, 重命名"),
    ("fast", "quick, quickly, urgent, asap, 快速, 紧急, 尽快"),
    ("chinese", "中文, 汉语"),
];
/// Chinese has no spaces, so these hide a shorter word in them that means something else.
const LONGER_WORDS: [&str; 5] = ["计算法", "并发送", "并发布", "并发现", "搜索引擎"];

pub struct Fit {
    /// From 0 to 1: the agent's mean weight for the tags that the task calls for.
    pub score: f64,
    /// Those of its tags that the task calls for.
    pub tags: Vec<String>,
}

/// Each agent's fit, in their order. A tag counts once for each of its words in the task.
pub fn fits<'a>(task: &str, agents: impl IntoIterator<Item = &'a AgentSpec>) -> Vec<Fit> {
    let words = Words::of(task);
    let weights: Vec<_> = agents.into_iter().map(tags_of).collect();
    let tags = weights.iter().flat_map(BTreeMap::keys);
    let called: BTreeMap<&String, f64> = tags.map(|tag| (tag, words.calls_for(tag) as f64)).collect();
    let all_calls = called.values().sum::<f64>().max(1.0);
    let fit = |own: &BTreeMap<String, f64>| Fit {
        score: own.iter().fold(0.0, |sum, (tag, weight)| sum + called[tag] * weight) / all_calls,
        tags: own.iter().filter(|(tag, weight)| called[tag] * **weight > 0.0).map(|(tag, _)| tag.clone()).collect(),
    };
    weights.iter().map(fit).collect()
}

/// The tags that the agent ships with, and over them the user's.
fn tags_of(agent: &AgentSpec) -> BTreeMap<String, f64> {
    let meaning =
        |tag: String| ALIASES.iter().find(|(alias, _)| *alias == tag).map_or(tag, |(_, topic)| (*topic).to_owned());
    let own = agent.tags.iter().map(|(tag, &weight)| (meaning(tag.to_lowercase()), weight));
    shipped(agent).0.iter().map(|&(tag, weight)| (tag.to_owned(), weight)).chain(own).collect()
}

/// The agent's tags with their weights, for a prompt.
pub fn listed(agent: &AgentSpec) -> Vec<String> {
    tags_of(agent).iter().filter(|(_, weight)| **weight > 0.0).map(|(tag, weight)| format!("{tag} {weight}")).collect()
}

/// How many tokens the agent can take in, if that is known.
pub fn context_of(agent: &AgentSpec) -> Option<u32> {
    agent.context.or(shipped(agent).1)
}

#[rustfmt::skip]
fn shipped(agent: &AgentSpec) -> (&'static [(&'static str, f64)], Option<u32>) {
    match (agent.cli(), agent.family()) {
        (None, _) => (&[], None),
        (_, Some("claude")) => (&[
            ("architecture", 1.0), ("security", 1.0), ("complex-reasoning", 0.95), ("review", 0.9), ("rust", 0.9),
            ("docs", 0.85), ("testing", 0.8), ("java", 0.8), ("long-context", 0.7), ("math", 0.7), ("algorithms", 0.7),
            ("summary", 0.7), ("python", 0.7), ("nodejs", 0.7), ("backend-api", 0.5), ("database", 0.5), ("frontend-ui", 0.5),
        ], Some(200_000)),
        (_, Some("gpt")) => (&[
            ("backend-api", 0.95), ("algorithms", 0.95), ("database", 0.9), ("python", 0.9), ("math", 0.9), ("testing", 0.9),
            ("go", 0.85), ("nodejs", 0.85), ("java", 0.85), ("rust", 0.8), ("review", 0.8), ("complex-reasoning", 0.8),
        ], Some(400_000)),
        (_, Some("gemini")) => (&[
            ("frontend-ui", 1.0), ("long-context", 1.0), ("css", 0.95), ("react", 0.95), ("summary", 0.95), ("vue", 0.9),
            ("html", 0.9), ("simple-tasks", 0.8), ("docs", 0.8), ("review", 0.7), ("fast", 0.7),
        ], Some(1_000_000)),
        (_, Some("qwen")) => (&[("chinese", 0.9), ("database", 0.8), ("java", 0.7), ("python", 0.6)], Some(131_072)),
        (_, Some("kimi")) => (&[("chinese", 0.9), ("long-context", 0.8), ("summary", 0.8)], Some(262_144)),
        (_, Some("glm")) => (&[("chinese", 0.9), ("complex-reasoning", 0.7)], Some(128_000)),
        (_, Some("minimax")) => (&[("chinese", 0.8), ("fast", 0.9)], Some(200_000)),
        (_, Some("stepfun")) => (&[("chinese", 0.8), ("math", 0.8), ("complex-reasoning", 0.7)], Some(65_536)),
        (_, Some("doubao" | "mimo")) => (&[("chinese", 0.8), ("simple-tasks", 0.6)], Some(128_000)),
        (Some(Cli::Copilot), _) => (&[("testing", 0.7), ("review", 0.7), ("nodejs", 0.7), ("docs", 0.6)], None),
        _ => (&[("simple-tasks", 0.6), ("testing", 0.5), ("python", 0.5), ("nodejs", 0.5)], None),
    }
}

/// A task, ready to be searched for whole words.
struct Words {
    /// In lower case, with one space before and after each word.
    spaced: String,
    /// Whether "Go" is there as the language's name and not as the verb.
    names_go: bool,
}

impl Words {
    fn of(task: &str) -> Self {
        let words = split(task);
        let is_language = |pair: &[&str]| {
            let is_in = |word: &str, list: &str| list.split(' ').any(|listed| word.eq_ignore_ascii_case(listed));
            pair[1] == "Go" && task.matches(". Go ").count() < task.matches("Go").count()
                || pair[1] == "go" && (is_in(pair[0], "in with using") || pair[0].starts_with(is_han))
                || is_in(pair[0], "go") && is_in(pair[1], "code program function module service package test tests")
        };
        let spaced = format!(" {} ", words.join(" ").to_lowercase());
        let spaced = LONGER_WORDS.iter().fold(spaced, |spaced, word| spaced.replace(word, " "));
        Self { spaced, names_go: words.windows(2).any(is_language) }
    }

    fn calls_for(&self, tag: &str) -> usize {
        let listed = TOPICS.iter().filter(|(topic, _)| *topic == tag).flat_map(|(_, words)| words.split(", "));
        let is_named = if tag == "go" { self.names_go } else { self.has(tag) };
        usize::from(is_named) + listed.filter(|word| self.has(word)).count()
    }

    fn has(&self, phrase: &str) -> bool {
        let phrase = split(phrase).join(" ");
        if phrase.is_empty() || phrase.contains(is_han) {
            return !phrase.is_empty() && self.spaced.contains(&phrase);
        }
        let stem = phrase.strip_suffix('e').unwrap_or(&phrase);
        let plural = phrase.strip_suffix('y').map_or_else(|| format!("{phrase}s"), |stem| format!("{stem}ies"));
        // "Rusted" and "reacting" are not about Rust and React, so only words that are verbs take a verb's endings.
        let is_verb = VERBS.split(' ').any(|verb| verb == phrase);
        let mut forms = vec![phrase.clone(), plural];
        if is_verb {
            forms.extend([format!("{stem}ing"), format!("{stem}ed")]);
        }
        forms.iter().any(|form| self.spaced.contains(&format!(" {form} ")))
    }
}

const VERBS: &str = "style refactor restructure reason review audit test summarize summarise rename prove secure";
/// Names that users give their tags, each with the built-in tag that it means.
const ALIASES: [(&str, &str); 9] = [
    ("frontend", "frontend-ui"),
    ("ui", "frontend-ui"),
    ("backend", "backend-api"),
    ("api", "backend-api"),
    ("sql", "database"),
    ("reasoning", "complex-reasoning"),
    ("algorithm", "algorithms"),
    ("tests", "testing"),
    ("documentation", "docs"),
];

/// Words end at anything but a letter, a digit, `+` or `#`, and where Chinese meets another script.
fn split(text: &str) -> Vec<&str> {
    let mut words = vec![];
    for mut rest in text.split(|c: char| !c.is_alphanumeric() && !"+#".contains(c)) {
        while let Some(first) = rest.chars().next() {
            let (word, more) = rest.split_at(rest.find(|c| is_han(c) != is_han(first)).unwrap_or(rest.len()));
            words.push(word);
            rest = more;
        }
    }
    words
}

fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}')
}

#[cfg(test)]
mod tests {
    use super::Words;

    #[test]
    fn only_whole_words_call_for_a_tag() {
        for (task, tag, is_called) in [
            ("Port it to Rust.", "rust", true),
            ("用Rust重写", "rust", true),
            ("Can I trust this?", "rust", false),
            ("a rusted gate", "rust", false),
            ("Go and see; then go on", "go", false),
            ("Look. Go on.", "go", false),
            ("write it in Go", "go", true),
            ("fix the button styling", "css", true),
            ("修改登录按钮的样式", "frontend-ui", true),
            ("slow queries", "database", true),
            ("保存并发送邮件", "complex-reasoning", false),
            ("a C++ template", "c++", true),
            ("a C++ template", "c", false),
            ("tune the Machine Learning job", "machine-learning", true),
        ] {
            assert_eq!(Words::of(task).calls_for(tag) > 0, is_called, "{task}: {tag}");
        }
    }
}
