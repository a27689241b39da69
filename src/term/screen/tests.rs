use super::{Screen, Size};
use crate::term::{Marks, unmarked};

fn after(output: &str, rows: u16, cols: u16) -> Screen {
    let mut screen = Screen::new(Size { rows, cols });
    screen.process(output.as_bytes());
    screen
}

fn text(screen: &Screen) -> String {
    screen.text_from(0).trim_end().to_owned()
}

#[test]
fn what_vt100_lacks_is_filled_in() {
    for (output, shown) in [
        ("a\x1b[sb\r\nc\x1b[uX", "aX\nc"),
        ("a\x1bDb\x1bEc", "a\n b\nc"),
        ("\x1b[?7l0123456789ABC", "012345678C"),
        ("abc\r\x1b[4hXY\x1b[4lZ", "XYZbc"),
        ("\x1b(0lqk\x1b(Bq \x1b)0\x0ex\x0fx", "┌─┐q │x"),
        ("\t\x1b[Za\x1b[2ab\x1b[ec", "a  b\n    c"),
        ("\u{fffd}⚠\u{fe0f}x", "\u{fffd}⚠\u{fe0f} x"),
        ("a日本語日本語日本語日本語日本語日本語日本語日本語！", "a日本語日本語日本語日本語日本語日本語日本語日本語！"),
        ("\x1b[9m\x1b]0;q\u{fe0f}\x07a", "a"),
    ] {
        assert_eq!(text(&after(output, 4, 10)), shown, "{output:?}");
    }
}

#[test]
fn attributes_that_vt100_drops_or_misreads_are_kept() {
    let screen = after("\x1b[9;5ma\x1b[0;1;2mb\x1b[0;4:3;58;2;1;3;7mc\x1b[4:0;38:2::1:2:3md\x1b[38;5;9me", 2, 10);
    let cell = |column| screen.cells().cell(0, column).unwrap();
    let marks = [0, 1, 2, 4].map(|column| unmarked(cell(column).contents()).1);
    assert_eq!(marks, [Marks::STRUCK | Marks::BLINKING, Marks::BOLD_AND_DIM, Marks::empty(), Marks::empty()]);
    assert!(cell(2).underline() && !cell(2).bold() && !cell(2).italic() && !cell(2).inverse());
    assert_eq!((cell(3).underline(), cell(3).fgcolor()), (false, vt100::Color::Rgb(1, 2, 3)));
}

#[test]
fn a_synchronized_update_shows_whole_or_not_at_all() {
    let mut screen = after("old\x1b[?2026h\rne", 2, 10);
    assert_eq!((text(&screen).as_str(), screen.is_updating()), ("old", true));
    screen.process(b"w\x1b[?20");
    screen.process(b"26l!\x1b[?2026h?");
    assert_eq!(text(&screen), "new!");
    screen.end_update();
    assert_eq!(text(&screen), "new!?");
}

#[test]
fn history_keeps_ten_thousand_lines_and_those_of_a_scroll_region() {
    let numbers =
        |range: std::ops::RangeInclusive<u32>| range.map(|number| format!("{number}\r\n")).collect::<String>();
    assert!(text(&after(&format!("\x1b[1;5r\x1b[5;1H{}", numbers(1..=50)), 10, 20)).trim().starts_with("1\n2\n3\n"));
    let mut screen = after(&numbers(0..=30_000), 10, 20);
    assert!((10_000..=10_250).contains(&screen.history().len()));
    assert_eq!(screen.history_line(25_000).unwrap(), "25000");

    let whole = text(&screen);
    for rows in [10, 600, 10] {
        while screen.can_pack() {
            screen.pack();
        }
        screen.resize(Size { rows, cols: 20 });
        assert_eq!(text(&screen), whole, "packed, at {rows} rows");
    }
}

#[test]
fn resizing_wraps_lines_again_and_loses_nothing() {
    let lines: String =
        (0..30).map(|number| format!("\x1b[31mline {number} 日本語 goes on\x1b[m and on\r\n")).collect();
    let mut screen = after(&format!("{lines}$ typed"), 6, 20);
    let before = text(&screen);
    for (rows, cols) in [(3, 9), (0, 0), (1, 1), (42, 157), (2, 5), (8, 30)] {
        screen.resize(Size { rows, cols });
        assert_eq!(text(&screen), before, "{cols}x{rows}");
    }
    screen.process(b"!");
    assert!(text(&screen).ends_with("$ typed!"));
}

#[test]
fn any_split_of_the_bytes_leaves_the_same_screen_and_nothing_panics() {
    let pieces = [
        "a",
        "word ",
        "é",
        "語",
        "⚠\u{fe0f}",
        "❤\u{fe0f}",
        "\u{301}",
        "\r\n",
        "\t",
        "\x08",
        "\x1b[1;31m",
        "\x1b[9m",
        "\x1b[m",
        "\x1b[4:3m",
        "\x1b[2;4r",
        "\x1b[r",
        "\x1b[5;19H",
        "\x1b[2A",
        "\x1b[K",
        "\x1b[2P",
        "\x1b[L",
        "\x1b[?7l",
        "\x1b[?7h",
        "\x1b[4h",
        "\x1b[4l",
        "\x1b(0",
        "\x1b(B",
        "\x1b]0;tit\x07",
        "\x1bP+q\x1b\\",
        "\x1b[?1049h",
        "\x1b[?1049l",
        "\x1b[?2026h",
        "\x1b[?2026l",
        "\x1b[6n",
        "\x1bM",
        "\x1b[s",
        "\x1b[u",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..3000 {
        let output: String =
            (0..random.usize(..80)).map(|_| pieces[random.usize(..pieces.len())]).chain(["\x1b[?2026l"]).collect();
        let size = Size { rows: random.u16(1..8), cols: random.u16(1..20) };
        // Straight into the emulator, so that a panic is not caught.
        let mut whole = Screen::new(size);
        let mut split = Screen::new(size);
        whole.emulator.process(output.as_bytes());
        output.as_bytes().chunks(random.usize(1..6)).for_each(|bytes| split.emulator.process(bytes));
        let seen =
            |screen: &mut Screen| (screen.cells().contents_formatted(), screen.text_from(0), screen.take_replies());
        assert_eq!(seen(&mut whole), seen(&mut split), "{output:?}");
    }
}

#[test]
fn a_fault_in_the_parser_costs_only_what_is_on_the_screen() {
    let mut screen = after("\x1b[?2004hkept\r\nlost\r\nlost", 2, 10);
    screen.guarded(|_| panic!("a fault"));
    screen.process(b"goes on");
    assert_eq!((text(&screen).as_str(), screen.cells().bracketed_paste()), ("kept\ngoes on", true));
}
