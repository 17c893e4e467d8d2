//! What a fleet's member has to say in the log.

/// A warning about a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// It fails, or has not answered for a second.
    Lost,
    /// It answers again.
    Back,
    /// Members have different settings.
    Settings,
    /// The key is in another format.
    Guest,
    /// Processes that use another format have come to the key.
    Guests,
}

impl Notice {
    /// In the order of their numbers.
    pub const ALL: [Self; 5] = [Self::Lost, Self::Back, Self::Settings, Self::Guest, Self::Guests];

    /// The words that follow `store "NAME" ` in every language.
    pub const fn message(self) -> &'static str {
        match self {
            Self::Lost => {
                "is lost; this process goes on with its last share of the quota, and with a \
                 breaker of its own"
            }
            Self::Back => "is back",
            Self::Settings => {
                "is shared by guards with different settings; the lowest quota holds for all, and \
                 each breaker opens by its own; give them the same settings, or use another name"
            }
            Self::Guest | Self::Guests => {
                "is shared with a version of relance that uses another format; the two divide the \
                 quota, but share no breaker; run one version everywhere"
            }
        }
    }

    pub(super) const fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// How many of a store's members have lost it, so that it is logged once for them all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outage(pub u32);

impl Outage {
    /// Whether to log a member's notice.
    pub(super) fn admits(&mut self, notice: Notice) -> bool {
        let before = self.0;
        match notice {
            Notice::Lost => self.0 += 1,
            Notice::Back => self.0 = before.saturating_sub(1),
            _ => return true,
        }
        (before == 0) != (self.0 == 0)
    }
}
