//! Ids that are made from digests, so that the same input gives the same id.

use sha2::{Digest, Sha256};

use crate::base::source::hex;

const AGENT_ID_DIGITS: usize = 12;

pub fn agent_id(path: &str, symbol: &str) -> String {
    short_digest(&format!("{path}:{symbol}"), AGENT_ID_DIGITS)
}

/// Whether a text has the form of an agent's id.
pub fn is_agent_id(text: &str) -> bool {
    text.len() == AGENT_ID_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The first `digits` hexadecimal digits of the text's SHA-256.
pub fn short_digest(text: &str, digits: usize) -> String {
    let mut digest = hex(&Sha256::digest(text));
    digest.truncate(digits);
    digest
}

/// A digest in the form of a UUID of this version.
pub fn uuid(version: u8, text: &str) -> String {
    let digest = short_digest(text, 30);
    format!("{}-{}-{version}{}-8{}-{}", &digest[..8], &digest[8..12], &digest[12..15], &digest[15..18], &digest[18..])
}
