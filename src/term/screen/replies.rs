//! What a program is told when it asks.

use super::{Screen, Size};

/// With `<` for ESC. The output is given whole and then a byte at a time, which must make no difference.
fn reply(output: &str) -> String {
    let output = output.replace('<', "\x1b");
    let [whole, bytewise] = [output.len(), 1].map(|length| {
        let mut screen = Screen::new(Size { rows: 10, cols: 40 });
        output.as_bytes().chunks(length).for_each(|read| screen.defer(read));
        screen.take_replies().replace('\x1b', "<")
    });
    assert_eq!(whole, bytewise);
    whole
}

#[test]
fn the_numbered_colours_are_xterms() {
    assert_eq!(
        reply(r"<]4;1;?;67;?;255;?;256;?<\"),
        r"<]4;1;rgb:cdcd/0000/0000<\<]4;67;rgb:5f5f/8787/afaf<\<]4;255;rgb:eeee/eeee/eeee<\"
    );
}

#[test]
fn a_colour_is_the_one_that_was_set_until_it_is_reset() {
    assert_eq!(
        reply(r"<]10;#010203<\<]12;?<\<]110<\<]10;?;?<\"),
        r"<]12;rgb:0101/0202/0303<\<]10;rgb:e5e5/e5e5/e5e5<\<]11;rgb:0000/0000/0000<\"
    );
}

#[test]
fn a_colour_that_is_asked_for_with_a_bell_ends_in_one() {
    assert_eq!(reply("<]11;?\x07"), "<]11;rgb:0000/0000/0000\x07");
}

#[test]
fn sizes_in_pixels_agree_with_the_size_in_cells() {
    assert_eq!(reply("<[14t<[16t<[18t<[19t"), "<[4;160;320t<[6;16;8t<[8;10;40t<[9;10;40t");
}

#[test]
fn modes_are_reported_as_they_are_now() {
    assert_eq!(reply("<[4$p<[4h<[4$p<[77$p<[?25$p"), "<[4;2$y<[4;1$y<[77;0$y<[?25;1$y");
    assert_eq!(reply("<[?4m<[>4;2m<[?4m"), "<[>4;0m<[>4;2m");
}

#[test]
fn settings_are_reported_as_the_sequences_that_restore_them() {
    assert_eq!(reply(r"<[1;9;91;48;2;1;2;3m<P$qm<\"), r"<P1$r0;1;9;91;48:2::1:2:3m<\");
    assert_eq!(reply(r"<[5 q<P$q q<\"), r"<P1$r5 q<\");
    assert_eq!(reply(r"<P$qr<\<[3;7r<[9;2H<P$qr<\<[6n"), r"<P1$r1;10r<\<P1$r3;7r<\<[9;2R");
}

#[test]
fn each_capability_gets_a_reply_of_its_own() {
    assert_eq!(reply(r"<P+q436f;5463;4D73<\"), r"<P1+r436f=323536<\<P1+r5463<\<P0+r4D73<\");
}

#[test]
fn no_reply_repeats_text_that_a_shell_would_run() {
    assert_eq!(reply("<P$q;date\n<\\<P+qdate\n<\\<]4;date\n;?<\\"), r"<P0$r<\<P0+r<\");
}

#[test]
fn what_a_pane_lacks_is_refused_aloud() {
    assert_eq!(reply("<[?2;1;0S<]52;c;?\x07"), r"<[?2;3;0S<]52;c;<\");
}

#[test]
fn replies_come_in_the_order_of_the_questions() {
    assert_eq!(reply(r"<[=c<]7501;?<P$qt<\<[c"), r"<P!|00000000<\<]7501;?<\<P1$r10t<\<[?62;22c");
}
