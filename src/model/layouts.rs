//! Keyboard layouts that have no Latin letters. A terminal sends the letter that a key has there, not its place.

/// The keys of a US keyboard, row by row.
const US: &str = "qwertyuiop[]asdfghjkl;'zxcvbnm,.";
/// The letters on those keys. A space stands for a key that has none.
const LAYOUTS: [&str; 6] = [
    // Russian, and what Ukrainian and Belarusian have instead.
    "йцукенгшщзхъфывапролджэячсмитьбю",
    "        ў  ї і        є",
    // Greek.
    " ςερτυθιοπ  ασδφγηξκλ  ζχψωβνμ",
    // Hebrew.
    "  קראטוןםפ  שדגכעיחלךף זסבהנמצתץ",
    // Arabic.
    "ضصثقفغعهخحجدشسيبلاتنمكطئءؤر ىةوز",
    // Korean, before the letters are composed.
    "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔ  ㅁㄴㅇㄹㅎㅗㅓㅏㅣ  ㅋㅌㅊㅍㅠㅜㅡ",
];

/// What a US keyboard has on the key of this letter, in the same case.
pub fn latin(letter: char) -> Option<char> {
    let small = letter.to_lowercase().next().filter(|small| !small.is_ascii())?;
    let place = LAYOUTS.iter().find_map(|layout| layout.chars().position(|key| key == small))?;
    let latin = US.chars().nth(place)?;
    Some(if letter.is_uppercase() { latin.to_ascii_uppercase() } else { latin })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_letter_stands_for_the_one_in_its_place() {
        for (typed, meant) in
            [("вЫъіб", "dS]s,"), ("δΣψμ", "dScm"), ("גדבצ", "dscm"), ("يسؤة", "dscm"), ("ㅇㄴㅊㅡ", "dscm")]
        {
            assert_eq!(typed.chars().filter_map(latin).collect::<String>(), meant);
        }
        assert_eq!([' ', 'd', 'é'].map(latin), [None; 3]);
    }
}
