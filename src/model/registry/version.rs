//! A registry's `schema_version`. As text or as a decimal, 1.10 would come before 1.9.

pub const SCHEMA_VERSION: &str = "1.10";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    minor: u32,
}

impl Version {
    /// The first to record call chains, approvals and caps, and to tell an empty list from none.
    pub const GUARDS: Self = Self { major: 1, minor: 9 };
    /// The first to record every gap, and to know `service_write`, `computer_control` and `payment_read`.
    pub const GAPS: Self = Self { major: 1, minor: 10 };

    /// A part that is no number is 0.
    pub fn of(text: &str) -> Self {
        let mut parts = text.split('.').map(|part| part.parse().unwrap_or(0));
        Self { major: parts.next().unwrap_or(0), minor: parts.next().unwrap_or(0) }
    }
}

#[test]
fn versions_are_ordered_by_number() {
    let versions = ["x", "1", "1.1", "1.9", "1.10", "1.11.2", "2.0"].map(Version::of);
    assert!(versions.is_sorted_by(|one, other| one < other));
    assert!(Version::of(SCHEMA_VERSION) >= Version::GAPS);
}
