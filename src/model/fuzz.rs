//! Seeded inputs for the tests of each parser. `tests/soak` builds them with many more cases.

/// What parsers trip on.
const AWKWARD: [&str; 40] = [
    "\n",
    "\r\n",
    "\r",
    "\t",
    " ",
    "\0",
    "\u{feff}",
    "é",
    "語",
    "İ",
    "\u{301}",
    "⚠\u{fe0f}",
    "👩\u{200d}💻",
    "\u{2028}",
    "\u{9b}",
    "\x1b",
    "\x1b[",
    "\x1b]",
    "```",
    "~~~",
    "`",
    "\"",
    "'",
    "\\",
    "{",
    "}",
    "[",
    "]",
    "<",
    ">",
    "</",
    "#",
    ":",
    ",",
    "=",
    "|",
    "-",
    "@",
    "0",
    "99999999999999999999",
];

pub fn cases() -> usize {
    option_env!("MAGUI_FUZZ_CASES").map_or(1000, |cases| cases.parse().expect("a number"))
}

/// Texts that are each a few random edits away from a sample.
pub fn texts(sample: &str) -> impl Iterator<Item = String> + use<'_> {
    let mut random = fastrand::Rng::with_seed(sample.len() as u64);
    let mutant = move || {
        let mut text = sample.to_owned();
        for _ in 0..random.usize(1..=8) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let span = start..text.floor_char_boundary(start + random.usize(..12));
            match random.u8(..8) {
                0 => text.truncate(start),
                1 | 2 => text.replace_range(span, ""),
                3 => {
                    let copies = text[span].repeat(random.usize(1..40));
                    text.insert_str(text.floor_char_boundary(random.usize(..=text.len())), &copies);
                }
                _ => text.insert_str(start, AWKWARD[random.usize(..AWKWARD.len())]),
            }
        }
        text
    };
    std::iter::repeat_with(mutant).take(cases())
}
