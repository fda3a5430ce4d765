use std::net::Ipv4Addr;

use super::strings::{Built, is_namespace};
use crate::base::source::HOLE;
use crate::base::source::SourceFile;
use crate::base::url::{is_local_host, split_url};
use crate::base::vocabulary::Severity;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "NET001",
    title: "Plain-HTTP endpoint",
    category: "network",
    severity: Severity::Low,
    gates: false,
    cwe: Some("CWE-319"),
    canonical: None,
    label: "the address",
    page: Page(include_str!("plain_http.md")),
};

/// Domains whose addresses name a vocabulary or a licence, and are never fetched.
#[rustfmt::skip]
const IDENTIFIER_DOMAINS: &[&str] = &[
    "w3.org", "json-schema.org", "schema.org", "purl.org", "xmlns.com", "xml.org", "xmlsoap.org", "openxmlformats.org",
    "oasis-open.org", "sitemaps.org", "opengis.net", "ogp.me", "apache.org", "opensource.org", "creativecommons.org",
    "gnu.org", "hl7.org", "loinc.org", "snomed.info", "unitsofmeasure.org", "adaptivecards.io", "tempuri.org",
];

/// Reserved for examples and tests, or resolved only inside a network.
#[rustfmt::skip]
const UNROUTED_DOMAINS: &[&str] = &[
    "example.com", "example.org", "example.net", "example", "test", "invalid", "svc", "lan", "localdomain", "home.arpa",
];

/// A finding, with the address as it is written.
pub struct Address {
    pub diagnostic: Diagnostic,
    pub url: String,
}

pub fn check(file: &SourceFile, built: &Built) -> Option<Address> {
    let url = &*built.text;
    let host = public_host(url).filter(|_| !url.contains(char::is_whitespace))?;
    let is_identifier = IDENTIFIER_DOMAINS.iter().any(|domain| is_under(&host, domain))
        || ["schemas.", "schema.", "ns.", "xmlns."].iter().any(|label| host.starts_with(label))
        || url.ends_with(['#', '}'])
        || [".xsd", ".dtd", "/xmlns", "/ns/", "/schemas/"].iter().any(|part| url.contains(part))
        || built.name.is_some_and(names_no_endpoint);
    let message = || format!("{} is addressed over plain HTTP.", host.replace(HOLE, "…"));
    (!is_identifier)
        .then(|| Address { diagnostic: RULE.at(file.location(built.span.start), message()), url: url.to_owned() })
}

/// The host of an `http://` address that leaves the local network.
pub fn public_host(url: &str) -> Option<String> {
    url.get(.."http://".len()).filter(|scheme| scheme.eq_ignore_ascii_case("http://"))?;
    let host = split_url(url).0?.to_ascii_lowercase();
    let is_host = host.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '.' | '-' | HOLE))
        && !host.starts_with('.')
        && !host.ends_with('.');
    let is_unrouted = UNROUTED_DOMAINS.iter().any(|domain| is_under(&host, domain))
        || host.parse().is_ok_and(|address: Ipv4Addr| address.is_private() || address.is_documentation());
    (is_host && !is_unrouted && !is_local_host(&host)).then_some(host)
}

/// Whether a host is a domain or lies below it.
pub fn is_under(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

fn names_no_endpoint(name: &str) -> bool {
    let name = name.to_lowercase();
    ["schema", "placeholder", "example", "license"].iter().any(|word| name.contains(word))
        || is_namespace(&name)
        || matches!(&*name, "$id" | "$ref" | "@context" | "@type" | "@id")
}
