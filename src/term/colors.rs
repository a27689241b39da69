//! The colours that a program can ask its terminal about.

pub type Rgb = (u8, u8, u8);

const DEFAULT_COLORS: (Rgb, Rgb) = ((0xe5, 0xe5, 0xe5), (0, 0, 0));
/// xterm's first sixteen.
const NAMED: [u32; 16] = [
    0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00,
    0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
];

/// Reads `#rrggbb` or `rgb:rrrr/gggg/bbbb`.
pub fn parse_color(text: &str) -> Option<Rgb> {
    let levels = match text.strip_prefix('#') {
        Some(digits) => vec![digits, digits.get(digits.len() / 3..)?, digits.get(digits.len() / 3 * 2..)?],
        None => text.split_once(':')?.1.split('/').collect(),
    };
    let level = |index: usize| u8::from_str_radix(levels.get(index)?.get(..2)?, 16).ok();
    Some((level(0)?, level(1)?, level(2)?))
}

#[derive(Default)]
pub struct Colors {
    /// The foreground and background to own up to.
    pub own: Option<(Rgb, Rgb)>,
    /// Those that the program has set in their place.
    pub chosen: (Option<Rgb>, Option<Rgb>),
}

impl Colors {
    /// Follows an OSC such as `11;?` or `4;1;?`. Each reply ends as the question did, since scripts read up to that.
    pub fn follow(&mut self, command: &str, end: &str) -> String {
        let reply =
            |name: String, (r, g, b): Rgb| format!("\x1b]{name};rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}{end}");
        let mut fields = command.split(';');
        let mut replies = String::new();
        match fields.next().and_then(|number| number.parse::<u32>().ok()) {
            Some(4) => {
                while let (Some(index), Some(value)) = (fields.next(), fields.next()) {
                    if let (Ok(index), "?") = (index.parse(), value) {
                        replies += &reply(format!("4;{index}"), numbered(index));
                    }
                }
            }
            // Each further value is for the next number.
            Some(first @ 10..=19) => {
                for (number, value) in (first..=19).zip(fields) {
                    match (number, value) {
                        (_, "?") => replies += &reply(number.to_string(), self.dynamic(number)),
                        (10, color) => self.chosen.0 = parse_color(color),
                        (11, color) => self.chosen.1 = parse_color(color),
                        _ => {}
                    }
                }
            }
            Some(110) => self.chosen.0 = None,
            Some(111) => self.chosen.1 = None,
            _ => {}
        }
        replies
    }

    /// The cursor and a selection are taken to be in reverse video.
    fn dynamic(&self, number: u32) -> Rgb {
        let (foreground, background) = self.own.unwrap_or(DEFAULT_COLORS);
        match number {
            11 | 14 | 16 | 19 => self.chosen.1.unwrap_or(background),
            _ => self.chosen.0.unwrap_or(foreground),
        }
    }
}

/// Sixteen named colours, a cube of six levels, and then greys.
fn numbered(index: u8) -> Rgb {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match index {
        0..16 => {
            let [_, red, green, blue] = NAMED[usize::from(index)].to_be_bytes();
            (red, green, blue)
        }
        16..232 => (level((index - 16) / 36), level((index - 16) / 6 % 6), level((index - 16) % 6)),
        _ => [8 + 10 * (index - 232); 3].into(),
    }
}
