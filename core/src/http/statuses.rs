use crate::settings::{Problem, Setting, SettingError, Value};

/// A response with a lower status is a success, whatever its headers say.
pub const FIRST_ERROR_STATUS: u16 = 400;
const LAST_ERROR_STATUS: u16 = 599;

/// The statuses that are retried.
///
/// ```
/// use relance::http::Statuses;
///
/// let statuses = Statuses::new([409, 503])?;
/// assert!(statuses.retries(409, false) && !statuses.retries(500, false));
/// # Ok::<(), relance::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statuses(Option<[u8; 25]>);

impl Statuses {
    /// 408, 425, 429, 500, 502 to 504, 520 to 524 and 529; and 403 and 413 with a hint.
    pub const DEFAULT: Self = Self(None);

    /// The user's own list, which replaces the default. See [`Statuses`].
    pub fn new<'a>(
        statuses: impl IntoIterator<Item = impl Into<Value<'a>>>,
    ) -> Result<Self, SettingError> {
        let range = (FIRST_ERROR_STATUS.into(), LAST_ERROR_STATUS.into());
        let mut bits = [0; 25];
        for status in statuses {
            let status = Setting::Statuses.whole(status.into(), range, Problem::Status)?;
            let (byte, mask) = position(status as u16);
            if let Some(byte) = bits.get_mut(byte) {
                *byte |= mask;
            }
        }
        Ok(Self(Some(bits)))
    }

    /// Whether `status` is retried, on a response with or without a hint. See [`Statuses`].
    pub fn retries(&self, status: u16, has_hint: bool) -> bool {
        match (&self.0, status) {
            (Some(bits), _) => {
                let (byte, mask) = position(status);
                bits.get(byte).is_some_and(|byte| byte & mask != 0)
            }
            (None, 408 | 425 | 429 | 500 | 502..=504 | 520..=524 | 529) => true,
            // GitHub throttles with 403, and RFC 9110 section 15.5.14 lets a 413 be temporary.
            (None, 403 | 413) => has_hint,
            (None, _) => false,
        }
    }
}

fn position(status: u16) -> (usize, u8) {
    let index = usize::from(status.wrapping_sub(FIRST_ERROR_STATUS));
    (index / 8, 1 << (index % 8))
}
