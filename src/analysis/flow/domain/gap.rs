//! Lost sight.

use super::span::{FileSpan, FrameId, ObjectId};
use crate::base::vocabulary::GapCause;

/// Why something could not be followed, and where that began.
#[derive(Clone, Copy)]
pub struct Gap<'a> {
    pub cause: GapCause,
    /// What is not known: a name, or a phrase.
    pub subject: &'a str,
    pub site: FileSpan,
    /// The library that needs data.
    pub package: Option<&'a str>,
}

/// Where a value that is not known yet may be found later.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Pointer<'a> {
    Slot(FrameId, u32),
    Field(ObjectId, &'a str),
    /// The result of a call that a search passed over, which this object holds.
    Call(ObjectId),
}
