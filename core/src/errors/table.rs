//! Lists of words, kept as text because that is the smallest form in wasm.

use super::Class;

pub(super) type Table = [(Class, &'static str)];

/// The class of the first row that lists `code`.
pub(super) fn look_up(table: &Table, code: &[u8]) -> Class {
    table.iter().find(|(_, words)| lists(words, code)).map_or(Class::Unknown, |&(class, _)| class)
}

/// Whether one of the space-separated `words` is `code`, in any case. A word that ends in `*` stands
/// for every code that begins with it.
pub(super) fn lists(words: &str, code: &[u8]) -> bool {
    words.as_bytes().split(|&byte| byte == b' ').any(|word| match word {
        [start @ .., b'*'] => after(start, code).is_some(),
        _ => word.eq_ignore_ascii_case(code),
    })
}

/// What follows `start` in `text`.
pub(super) fn after<'a>(start: &[u8], text: &'a [u8]) -> Option<&'a [u8]> {
    let (head, rest) = text.split_at_checked(start.len())?;
    head.eq_ignore_ascii_case(start).then_some(rest)
}

/// Whether any word of `text` is one of `words`.
pub(super) fn mentions(words: &str, text: &[u8], separates: fn(&u8) -> bool) -> bool {
    text.split(separates).any(|word| lists(words, word))
}

pub(super) fn contains(text: &[u8], part: &[u8]) -> bool {
    (0..text.len()).any(|start| after(part, text.get(start..).unwrap_or_default()).is_some())
}

pub(super) fn ends_word(byte: &u8) -> bool {
    !byte.is_ascii_alphanumeric() && *byte != b'_'
}
