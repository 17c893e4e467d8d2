//! What decides whether an HTTP request may be sent again.

use super::table::lists;

/// The request header that makes any method safe to repeat.
pub const IDEMPOTENCY_KEY: &str = "idempotency-key";

const CONDITIONS: [&str; 3] = ["if-match", "if-none-match", "if-unmodified-since"];

/// The facts about an HTTP request.
///
/// ```
/// use relance::machine::Request;
///
/// let keyed = |name| (name == "idempotency-key").then_some("order-17");
/// assert!(Request::read("POST", keyed).is_idempotent());
/// assert!(!Request::read("POST", |_| None::<&str>).is_idempotent());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// RFC 9110 section 9.2.2 does not call its method idempotent.
    pub has_effect: bool,
    /// It is a write on a condition, which its own first copy would make false.
    pub conditional: bool,
    /// It has an idempotency key that is not blank.
    pub keyed: bool,
    /// An SDK marks it as a retry of its own.
    pub sdk_retry: bool,
    /// Its body, if any, can be sent again with the same content.
    pub replayable: bool,
    /// A redirect was followed, or may have been. The first hop was then applied, whatever the
    /// last one says.
    pub redirected: bool,
}

impl Request {
    /// A plain GET, which is also what is assumed of an error that shows no request.
    pub const GET: Self = Self {
        has_effect: false,
        conditional: false,
        keyed: false,
        sdk_retry: false,
        replayable: true,
        redirected: false,
    };

    /// A replayable request that was not redirected. `header` looks a lower-case name up.
    pub fn read<V: AsRef<[u8]>>(
        method: impl AsRef<[u8]>,
        mut header: impl FnMut(&'static str) -> Option<V>,
    ) -> Self {
        let mut has = |name, unless: &str| {
            header(name).is_some_and(|value| {
                let value = value.as_ref().trim_ascii();
                !value.is_empty() && !lists(unless, value)
            })
        };
        let reads = Self::only_reads(&method);
        Self {
            has_effect: !reads && !is_one_of(&["PUT", "DELETE"], method.as_ref()),
            conditional: !reads && CONDITIONS.iter().any(|name| has(name, "")),
            keyed: has(IDEMPOTENCY_KEY, ""),
            sdk_retry: has("x-stainless-retry-count", "0"),
            ..Self::GET
        }
    }

    /// Whether `method` changes nothing, so that an error which shows it has shown nothing of note.
    pub fn only_reads(method: impl AsRef<[u8]>) -> bool {
        is_one_of(&["GET", "HEAD", "OPTIONS", "TRACE", "QUERY"], method.as_ref())
    }

    /// Whether applying it twice is harmless, and gives the same answer.
    pub const fn is_idempotent(&self) -> bool {
        self.keyed || !(self.has_effect || self.conditional)
    }

    /// Two views of one call, such as its first hop and its last.
    pub(super) const fn and(self, other: Self) -> Self {
        Self {
            has_effect: self.has_effect | other.has_effect,
            conditional: self.conditional | other.conditional,
            keyed: self.keyed | other.keyed,
            redirected: self.redirected | other.redirected,
            ..self
        }
    }
}

/// Every request asks this, so it does not search a [list in text](lists).
#[inline]
fn is_one_of(methods: &[&str], method: &[u8]) -> bool {
    methods.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(method))
}
