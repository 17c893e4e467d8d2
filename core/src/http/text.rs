//! A cursor over a header's bytes.

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub(super) &'a [u8]);

impl<'a> Cursor<'a> {
    pub(super) fn take(&mut self, wanted: fn(&u8) -> bool) -> &'a [u8] {
        let length = self.0.iter().take_while(|byte| wanted(byte)).count();
        let (taken, rest) = self.0.split_at_checked(length).unwrap_or_default();
        self.0 = rest;
        taken
    }

    pub(super) fn eat(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    pub(super) fn skip_spaces(&mut self) {
        self.take(u8::is_ascii_whitespace);
    }

    pub(super) fn word(&mut self) -> &'a [u8] {
        self.take(u8::is_ascii_alphabetic)
    }

    /// Digits, with an optional fraction. Too many of them give infinity, never a small number.
    pub(super) fn number(&mut self) -> Option<f64> {
        let digit = |byte: &u8| f64::from(byte - b'0');
        let whole = self.take(u8::is_ascii_digit);
        let fraction = if self.eat(b'.') { self.take(u8::is_ascii_digit) } else { &[] };
        (whole.len() + fraction.len() > 0).then(|| {
            whole.iter().fold(0.0, |sum, byte| sum * 10.0 + digit(byte))
                + fraction.iter().rfold(0.0, |sum, byte| (sum + digit(byte)) / 10.0)
        })
    }

    /// A number of seconds, or a duration as Go writes it: `20ms`, `1.5s`, `6m0s`.
    pub(super) fn seconds(&mut self) -> Option<f64> {
        const UNITS: [(&[u8], f64); 5] =
            [(b"", 1.0), (b"ms", 1e-3), (b"s", 1.0), (b"m", 60.0), (b"h", 3600.0)];
        let mut sum = None;
        while let Some(number) = self.number() {
            let word = self.word();
            let (_, unit) = UNITS.iter().find(|(name, _)| word.eq_ignore_ascii_case(name))?;
            sum = Some(sum.unwrap_or(0.0) + number * unit);
            if word.is_empty() {
                break;
            }
        }
        sum
    }

    /// Whether only spaces stand before the end, or before the comma of a doubled header.
    pub(super) fn ends_item(&mut self) -> bool {
        self.skip_spaces();
        self.0.is_empty() || self.eat(b',')
    }
}
