//! Addresses, of which parts may be unknown.

use crate::base::source::HOLE;

/// An address's host and path. A host that is not known in full is `None`.
pub fn split_url(url: &str) -> (Option<&str>, &str) {
    let Some((_, rest)) = url.split_once("://") else { return (None, url) };
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or(authority);
    let host = if host.starts_with('[') { host.split_inclusive(']').next() } else { host.split(':').next() };
    (host.map(|host| host.trim_end_matches(HOLE)).filter(|host| !host.is_empty()), path)
}

pub fn is_local_host(host: &str) -> bool {
    let is_private = ["127.", "10.", "192.168.", "169.254."].iter().any(|prefix| host.starts_with(prefix));
    is_private
        || !host.contains('.')
        || host == "0.0.0.0"
        || [".localhost", ".local", ".internal"].iter().any(|suffix| host.ends_with(suffix))
}
