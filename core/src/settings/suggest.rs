/// Longer than any valid name, so the rest of a name cannot change which one is nearest.
const COMPARED_LETTERS: usize = 24;

/// The message for a name that is none of `valid`, in pieces to join.
///
/// ```
/// let message = relance::machine::unknown_setting("atempts", ["delay", "attempts"]).concat();
/// assert_eq!(message, "unknown setting \"atempts\"; the nearest valid one is attempts");
/// ```
pub fn unknown_setting<'a>(
    name: &'a str,
    valid: impl IntoIterator<Item = &'a str>,
) -> [&'a str; 4] {
    let counts_retries = ["retries", "maxretries"].iter().any(|word| distance(name, word) == 0);
    let (advice, nearest) = if counts_retries {
        ("\"; use attempts, which counts the first call: 3 retries are 4 ", "attempts")
    } else {
        let nearest = valid.into_iter().min_by_key(|candidate| distance(name, candidate));
        ("\"; the nearest valid one is ", nearest.unwrap_or_default())
    };
    ["unknown setting \"", name, advice, nearest]
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes()
        .filter(|&byte| byte != b'_')
        .map(|byte| byte.to_ascii_lowercase())
        .take(COMPARED_LETTERS)
}

/// Letters to insert and delete, whatever the case and the underscores. Deleting a typed letter
/// costs more, so that `timeout` finds the long name that contains it, not a short unrelated one.
fn distance(typed: &str, valid: &str) -> usize {
    let mut common = [0_u8; COMPARED_LETTERS];
    let mut longest = 0;
    for letter in letters(typed) {
        let mut diagonal = 0;
        longest = 0;
        for (cell, other) in common.iter_mut().zip(letters(valid)) {
            longest = if letter == other { diagonal + 1 } else { longest.max(*cell) };
            diagonal = core::mem::replace(cell, longest);
        }
    }
    let left_over = |name| letters(name).count() - usize::from(longest);
    3 * left_over(typed) + left_over(valid)
}
