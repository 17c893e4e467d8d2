//! The script, its keys, and the numbers that go to it and come back. Times are milliseconds.

use core::fmt;

/// The one script. It takes one key, and [`Command::arguments`].
pub const SCRIPT: &str = include_str!("exchange.lua");
/// The SHA-1 of [`SCRIPT`], for `EVALSHA`.
const DIGEST: &str = "6537918b9904e813d9b6067d2e0a03f1e0a42f5c";
/// How many arguments the script takes.
pub const ARGUMENTS: usize = 14;
/// How many numbers its reply has, at most.
pub const REPLY: usize = 14;

const LONGEST_NAME: usize = 100;

/// One run of the script. The reply is an array of numbers, each as text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Command {
    pub(super) with_script: bool,
    /// Any spelling of a number that keeps all its digits will do.
    pub arguments: [f64; ARGUMENTS],
}

impl Command {
    /// `"eval"` with the script, or `"evalsha"` with its digest.
    pub const fn script(&self) -> (&'static str, &'static str) {
        if self.with_script { ("eval", SCRIPT) } else { ("evalsha", DIGEST) }
    }
}

/// A store's name was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NameError;

impl NameError {
    /// It leaves the name out, which may be a URL with a password.
    pub const MESSAGE: &str = "a store's name must be 1 to 100 ASCII letters, digits and any of \
        - _ . : /; use the dependency's name, such as \"payments\"";
}

impl fmt::Display for NameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::MESSAGE)
    }
}

impl core::error::Error for NameError {}

/// What every key starts with. The store's name and [`Role::SUFFIX`](super::Role::SUFFIX) follow.
pub const PREFIX: &str = "relance:";

/// Checks the name under which a fleet meets.
pub fn check_name(name: &[u8]) -> Result<(), NameError> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:/".contains(byte);
    let is_good = (1..=LONGEST_NAME).contains(&name.len()) && name.iter().all(is_plain);
    if is_good { Ok(()) } else { Err(NameError) }
}

/// Two numbers and a length of time that a whole fleet reads, and that a member can replace if it
/// has seen the latest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Note {
    pub(super) first: f64,
    pub(super) second: f64,
    pub(super) hold: f64,
}

/// What a member tells the ledger.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    /// Its settings, as one number.
    pub(super) terms: f64,
    /// The share that it needs, unless it is hungry.
    pub(super) want: f64,
    /// It would use more than it can fairly have.
    pub(super) is_hungry: bool,
    /// The share that it asks for. The shares of a fleet never add up to more than 1.
    pub(super) claim: f64,
    /// The quota's time that it has used without booking.
    pub(super) paid: f64,
    /// The quota's time that it books, if that starts within `horizon`.
    pub(super) booked: f64,
    pub(super) horizon: f64,
    /// How much unused time a booking can reach back for.
    pub(super) burst: f64,
    /// A new note, and the version that it replaces.
    pub(super) note: Option<(Note, f64)>,
}

impl Report {
    pub(super) fn arguments(&self, id: f64, serial: f64) -> [f64; ARGUMENTS] {
        let (note, based_on) = self.note.unwrap_or((Note::default(), -1.0));
        let Self { terms, want, claim, paid, booked, burst, horizon, .. } = *self;
        let Note { first, second, hold } = note;
        let hungry = f64::from(self.is_hungry);
        #[rustfmt::skip]
        let arguments = [
            id, serial, terms, want, hungry, claim, paid, booked, burst, horizon,
            based_on, first, second, hold,
        ];
        arguments
    }
}

/// What the ledger tells a member.
#[derive(Clone, Copy, Debug, Default)]
pub struct View {
    /// This one included.
    pub(super) members: f64,
    /// Processes that use another format.
    pub(super) guests: f64,
    /// The ledger had this member's last report.
    pub(super) is_known: bool,
    /// The sum of what the others want, and how many of them are hungry.
    pub(super) wants: f64,
    pub(super) hungers: f64,
    pub(super) share: f64,
    /// The least and the most of all members' terms.
    pub(super) terms: (f64, f64),
    /// When the quota's first free time is, from now.
    pub(super) start: f64,
    /// 0 until somebody writes a note.
    pub(super) version: f64,
    pub(super) note: Note,
    /// This member wrote the note.
    pub(super) is_writer: bool,
}

pub(super) enum Reply {
    Ledger(View),
    /// The key is in another format, and about this many processes use it.
    Foreign(f64),
}

impl Reply {
    pub(super) fn read(numbers: &[f64]) -> Option<Self> {
        let is_count = |number: f64| (1.0..1e9).contains(&number);
        if let &[processes] = numbers {
            return is_count(processes).then_some(Self::Foreign(processes));
        }
        #[rustfmt::skip]
        let [
            members, guests, known, wants, hungers, share, least, most, start,
            version, first, second, hold, writer,
        ] = <[f64; REPLY]>::try_from(numbers).ok()?;
        if !is_count(members) || !numbers.iter().all(|number| number.is_finite()) {
            return None;
        }
        Some(Self::Ledger(View {
            members,
            guests,
            is_known: known == 1.0,
            wants,
            hungers,
            share,
            terms: (least, most),
            start,
            version,
            note: Note { first, second, hold },
            is_writer: writer == 1.0,
        }))
    }
}
