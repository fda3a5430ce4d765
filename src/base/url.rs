//! URLs, split and never normalised.
//!
//! The `url` crate will not do: these come from source code, so a part may be unknown ([`HOLE`]) or a
//! template such as `${HOST}`, and masking needs each part exactly as it was written.

use crate::base::source::HOLE;

/// `scheme://login@host_and_port/path`
#[derive(Debug, PartialEq)]
pub struct Url<'a> {
    pub scheme: &'a str,
    /// `user` or `user:password`.
    pub login: Option<&'a str>,
    pub host_and_port: &'a str,
    /// With the query and the fragment.
    pub path: &'a str,
}

impl<'a> Url<'a> {
    /// `None` for text with no `://`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        Some(Self::with_login_ending_at(scheme, rest, rest[..authority_length(rest)].rfind('@')))
    }

    /// For finding credentials. People paste passwords that hold `/`, `?` or `#`, so the login runs to the last `@`.
    pub fn parse_unescaped(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let starts_with_user = |at: &usize| rest[..*at].split(':').next().is_some_and(|user| !user.contains('/'));
        Some(Self::with_login_ending_at(scheme, rest, rest.rfind('@').filter(starts_with_user)))
    }

    fn with_login_ending_at(scheme: &'a str, rest: &'a str, at: Option<usize>) -> Self {
        let after_login = &rest[at.map_or(0, |at| at + 1)..];
        let (host_and_port, path) = after_login.split_at(authority_length(after_login));
        Self { scheme, login: at.map(|at| &rest[..at]), host_and_port, path }
    }

    /// `None` if it is empty or wholly unknown.
    pub fn host(&self) -> Option<&'a str> {
        let text = self.host_and_port;
        let host = if text.starts_with('[') { text.split_inclusive(']').next() } else { text.split(':').next() };
        host.map(|host| host.trim_end_matches(HOLE)).filter(|host| !host.is_empty())
    }
}

fn authority_length(text: &str) -> usize {
    text.find(['/', '?', '#']).unwrap_or(text.len())
}

/// A URL's host and path. Text with no scheme is all path.
pub fn split_url(url: &str) -> (Option<&str>, &str) {
    Url::parse(url).map_or((None, url), |url| (url.host(), url.path))
}

pub fn is_local_host(host: &str) -> bool {
    let is_private = ["127.", "10.", "192.168.", "169.254."].iter().any(|prefix| host.starts_with(prefix));
    is_private
        || !host.contains('.')
        || host == "0.0.0.0"
        || [".localhost", ".local", ".internal"].iter().any(|suffix| host.ends_with(suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_has_no_login_port_or_unknown_ending() {
        assert_eq!(split_url("https://me@api.test:8443/@team?to=a@b"), (Some("api.test"), "/@team?to=a@b"));
        assert_eq!(split_url("http://[::1]:80"), (Some("[::1]"), ""));
        assert_eq!(split_url(&format!("https://api.test{HOLE}")), (Some("api.test"), ""));
        assert_eq!(split_url(&format!("https://{HOLE}/v1")), (None, "/v1"));
        assert_eq!(split_url("/v1/refunds"), (None, "/v1/refunds"));
    }

    #[test]
    fn an_unescaped_login_runs_to_the_last_at_sign() {
        let login = |text| Url::parse_unescaped(text).unwrap().login;
        assert_eq!(login("db://app:a/b@c@host/shop"), Some("app:a/b@c"));
        assert_eq!(login("https://host/@team"), None);
    }
}
