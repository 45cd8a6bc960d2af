//! When a transcript is copied, and what becomes of its copy.

/// A clean-up runs only while its harness does, and then so do pix's hooks. This many milliseconds ahead of it also
/// cover a harness whose hooks are off, as long as pix is used once a week.
pub const LEAD: i64 = 7 * 24 * 3600 * 1_000;

/// In Unix milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    pub modified: i64,
    /// From when on the clean-up may delete it.
    pub due: i64,
}

impl Times {
    /// Of an empty copy that holds whatever becomes of its transcript.
    pub const ANY: Self = Self { modified: 0, due: 0 };
}

/// What has become of a copy's transcript.
#[derive(Clone, Copy)]
pub enum Original {
    Present(Times),
    /// It went at this time or earlier.
    Gone {
        by: i64,
    },
    /// The system does not say, as for a folder that may not be read.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    Keep,
    /// By pix's setting, or because pix is not installed there.
    Off,
    /// The user has chosen how many milliseconds transcripts stay.
    OwnPeriod(i64),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Fate {
    Wait,
    Keep,
    Delete,
}

/// An empty copy stands for the decision not to keep that transcript.
pub fn fate_of_waiting(copy: Times, is_empty: bool, original: Original, policy: Policy) -> Fate {
    match (original, policy) {
        (Original::Present(times), _) if is_empty && [times, Times::ANY].contains(&copy) => Fate::Wait,
        // People set a period when they have noticed a loss. It then applies to the kept copy.
        (Original::Gone { by }, _) if by >= copy.due && !is_empty => Fate::Keep,
        (Original::Present(times), Policy::Keep) if times == copy => Fate::Wait,
        (Original::Unknown, _) => Fate::Wait,
        _ => Fate::Delete,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COPY: Times = Times { modified: 0, due: 30 };

    #[test]
    fn only_what_the_usual_clean_up_may_have_deleted_is_kept() {
        let resumed = Original::Present(Times { modified: 25, due: 55 });
        for (original, policy, fate) in [
            (Original::Present(COPY), Policy::Keep, Fate::Wait),
            (Original::Gone { by: 30 }, Policy::Keep, Fate::Keep),
            (Original::Gone { by: 29 }, Policy::Keep, Fate::Delete),
            (resumed, Policy::Keep, Fate::Delete),
            (Original::Unknown, Policy::Keep, Fate::Wait),
            (Original::Present(COPY), Policy::Off, Fate::Delete),
            (Original::Gone { by: 30 }, Policy::Off, Fate::Keep),
            (Original::Gone { by: 99 }, Policy::OwnPeriod(90), Fate::Keep),
            (Original::Present(COPY), Policy::OwnPeriod(90), Fate::Delete),
        ] {
            assert_eq!(fate_of_waiting(COPY, false, original, policy), fate);
        }
    }

    #[test]
    fn a_decision_not_to_keep_lasts_as_long_as_its_transcript() {
        assert_eq!(fate_of_waiting(COPY, true, Original::Present(COPY), Policy::Off), Fate::Wait);
        assert_eq!(fate_of_waiting(Times::ANY, true, Original::Present(COPY), Policy::Keep), Fate::Wait);
        assert_eq!(fate_of_waiting(COPY, true, Original::Gone { by: 99 }, Policy::Keep), Fate::Delete);
    }
}
