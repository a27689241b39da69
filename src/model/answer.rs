//! Finds the JSON in a model's answer, wherever the model put it.

use serde_json::Value;

/// An object, and the words on each side of it and of any code fence around it.
pub struct Found<'a> {
    pub before: &'a str,
    pub data: Value,
    pub after: &'a str,
}

/// The last JSON object in an answer that has one of the keys.
pub fn find_data<'a>(answer: &'a str, keys: &[impl AsRef<str>]) -> Option<Found<'a>> {
    let mut found = None;
    let mut from = 0;
    while let Some(start) = answer[from..].find('{').map(|offset| from + offset) {
        from = start + 1;
        if let Some((data, length)) = object_at(&answer[start..]) {
            from = start + length;
            if keys.iter().any(|key| data.get(key.as_ref()).is_some()) {
                found = Some(Found { before: answer[..start].trim_end(), data, after: answer[from..].trim() });
            }
        }
    }
    let mut found = found?;
    if let Some((words, tag)) = found.before.rsplit_once("```")
        && (tag.is_empty() || tag.eq_ignore_ascii_case("json"))
    {
        found.before = words.trim_end();
        found.after = found.after.strip_prefix("```").unwrap_or(found.after).trim();
    }
    Some(found)
}

/// Where the data seems to begin in an answer that is still being written.
pub fn data_start(draft: &str) -> Option<usize> {
    draft.find("```json").or(draft.find("{\""))
}

/// The JSON object that a text starts with, and its length. Models often leave a comma before a closing bracket.
pub fn object_at(text: &str) -> Option<(Value, usize)> {
    let read = |bytes: &[u8]| {
        let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<Value>();
        values.next().map(|value| value.map(|value| (value, values.byte_offset())))
    };
    match read(text.as_bytes())? {
        Err(error) if error.to_string().starts_with("trailing comma") => read(&without_trailing_commas(text))?.ok(),
        found => found.ok(),
    }
}

/// As far as the first bracket's end, with blanks in place of those commas.
fn without_trailing_commas(json: &str) -> Vec<u8> {
    let mut mended = vec![];
    let mut depth = 0;
    let mut in_string = false;
    let mut escaped = false;
    let mut comma = None;
    for (at, byte) in json.bytes().enumerate() {
        mended.push(byte);
        match byte {
            _ if in_string => {
                in_string = escaped || byte != b'"';
                escaped = !escaped && byte == b'\\';
            }
            b',' => comma = Some(at),
            b'}' | b']' => {
                if let Some(comma) = comma.take() {
                    mended[comma] = b' ';
                }
                depth -= 1;
                if depth == 0 {
                    break;
                }
            }
            _ if byte.is_ascii_whitespace() => {}
            _ => {
                comma = None;
                in_string = byte == b'"';
                depth += i32::from(matches!(byte, b'{' | b'['));
            }
        }
    }
    mended
}
