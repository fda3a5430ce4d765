//! Requests over HTTP, and what their hosts say about them.

use super::event::{Effect, EventKind};
use super::heap::LibraryUse;
use super::interpreter::Interpreter;
use super::taint::sanitized;
use super::value::Value;
use crate::analysis::libraries::{CallModel, HostModel};
use crate::base::source::HOLE;
use crate::base::url::{is_local_host, split_url};
use crate::base::vocabulary::{Capability, PermissionTag};
use crate::model::facts::{Destination, Provenance};

const MONEY_WORDS: &[&str] = &["refund", "payment", "payout", "charge", "transfer", "withdraw", "/pay", "disburse"];
/// Paths to which a `POST` only asks a question.
const QUESTION_WORDS: &[&str] = &["search", "query", "lookup", "scrape", "embed", "rerank", "/content", "/token"];
/// The paths by which any host serves a model.
const MODEL_PATHS: &[&str] = &["/chat/completions", "/v1/messages", "/v1/responses", ":generateContent"];

impl<'a> Interpreter<'a> {
    /// Each address that a request may go to.
    fn addresses(&mut self, call: LibraryUse<'a>, spec: &'a CallModel) -> Vec<&'a str> {
        let Some(url) = self.selected(call, &spec.url) else { return Vec::new() };
        let base = self.lineage(call).into_iter().find_map(|maker| {
            ["base_url", "baseURL", "prefixUrl"].into_iter().find_map(|name| self.argument(maker, name))
        });
        let is_absolute = self.spellings(url).iter().any(|url| url.contains("://"));
        let url = base.filter(|_| !is_absolute).map_or(url, |base| self.concat(&[base, url]));
        self.spellings(url).into_vec()
    }

    pub(super) fn host_models(&self, url: &str) -> Vec<&'a HostModel> {
        let (Some(host), path) = split_url(url) else { return Vec::new() };
        let path = path.split('?').next().unwrap_or(path);
        self.project
            .libraries
            .hosts()
            .filter(|spec| spec.host.matches(host) && (spec.under.is_empty() || spec.under.matches(path)))
            .collect()
    }

    /// Whether a request goes to a model, and whose if that is known.
    pub(super) fn model_provider(&mut self, call: LibraryUse<'a>, spec: &'a CallModel) -> Option<Option<&'static str>> {
        let addresses = self.addresses(call, spec);
        let provider = addresses.iter().flat_map(|url| self.host_models(url)).find_map(|spec| spec.provider);
        let is_model_path = addresses
            .iter()
            .any(|url| url.starts_with([HOLE, 'h']) && MODEL_PATHS.iter().any(|path| url.ends_with(path)));
        (provider.is_some() || is_model_path).then_some(provider.map(|provider| provider.0))
    }

    /// What a request sends in its body, without its headers and credentials.
    pub(super) fn request_body(&mut self, call: LibraryUse<'a>) -> Option<Value<'a>> {
        let named = ["json", "data", "body", "content", "form"].into_iter().find_map(|name| self.argument(call, name));
        let is_positional = matches!(call.callee.last, "post" | "put" | "patch");
        let body = named.or(call.args.at(1).filter(|_| is_positional))?;
        let serialized = body
            .object()
            .and_then(|id| self.object(id).library)
            .filter(|made| matches!(made.callee.last, "dumps" | "stringify"));
        Some(serialized.and_then(|made| made.args.at(0)).unwrap_or(body))
    }

    pub(super) fn log_request(&mut self, call: LibraryUse<'a>, spec: &'a CallModel, effect: Effect<'a>) {
        if self.model_provider(call, spec).is_some() {
            return;
        }
        let (site, addresses) = (call.site, self.addresses(call, spec));
        let url = self.selected(call, &spec.url).unwrap_or_default();
        let has_base = self
            .lineage(call)
            .into_iter()
            .any(|maker| ["base_url", "baseURL"].into_iter().any(|name| self.argument(maker, name).is_some()));
        if !has_base && url.object().is_none_or(|id| !self.object(id).is_table()) {
            self.observe(url.flows, &Destination::Request, call.callee.text, site);
        }
        let method = self.selected(call, &spec.method_from).map(|method| self.spellings(method));
        let is_read = |method: &str| method.eq_ignore_ascii_case("GET") || method.eq_ignore_ascii_case("HEAD");
        let writes = method
            .map_or(!is_read(spec.method.as_deref().unwrap_or("GET")), |methods| !methods.into_iter().all(is_read));
        let body = self.request_body(call);
        let sent = self.taint_of_all(body);
        let chooses_host =
            url.flows.iter().any(|flow| flow.source.provenance.is_model() && flow.sanitized & sanitized::REQUEST == 0);
        let hosts: Vec<&HostModel> = addresses.iter().flat_map(|url| self.host_models(url)).collect();
        let mentions = |words: &[&str]| {
            addresses.iter().any(|url| words.iter().any(|word| split_url(url).1.to_lowercase().contains(word)))
        };
        let changes_unknown_state = writes && hosts.is_empty() && !mentions(QUESTION_WORDS);
        let is_money_action = changes_unknown_state && mentions(MONEY_WORDS);
        let effect = Effect { chosen_by: self.merge_taint(url.flows, sent), ..effect };
        let sends_out = chooses_host || (changes_unknown_state && Value::tainted(sent).is_from_model());
        let tags = if is_money_action { &[PermissionTag::MoveFunds] } else { effect.tags };
        self.log_effect(Effect { sends_out, tags, ..effect }, Capability::ExternalHttp, site);
        for host in &hosts {
            host.effect.iter().for_each(|capability| {
                self.log_effect(Effect { tags: if writes { &host.tags } else { &[] }, ..effect }, *capability, site)
            });
            host.write_effect
                .iter()
                .filter(|_| writes)
                .for_each(|capability| self.log_effect(Effect { tags: &host.tags, ..effect }, *capability, site));
            host.integration.into_iter().for_each(|integration| self.log(EventKind::Integration(integration.0), site));
        }
        let known_hosts: Vec<&str> =
            addresses.iter().filter_map(|url| split_url(url).0).filter(|host| !host.contains(HOLE)).collect();
        if changes_unknown_state {
            let callee = self
                .arena
                .alloc_str(&format!("a write to {}", known_hosts.first().unwrap_or(&"an address that is not known")));
            self.log(EventKind::Unresolved { callee, may_change_state: true }, site);
        }
        let everything = self.merge_taint(effect.taint, sent);
        for host in known_hosts.into_iter().filter(|host| !is_local_host(host)) {
            let is_sent = |flow: &super::taint::Taint| sent.iter().any(|other| other.source.site == flow.source.site);
            // A key in a header or a query is how a service is called. Only a body discloses one.
            let disclosed = self.filter_taint(everything, |flow| {
                flow.source.provenance != Provenance::Secret
                    || (hosts.is_empty() && is_sent(flow) && !is_own_service(flow.source.label, host))
            });
            self.observe(disclosed, &Destination::Host(host.to_owned()), call.callee.text, site);
        }
    }
}

/// Whether a secret's name shares a word with the host that it is sent to.
fn is_own_service(secret: &str, host: &str) -> bool {
    let host = host.replace('-', "");
    let is_generic =
        |word: &str| matches!(word, "api" | "key" | "token" | "secret" | "access" | "password" | "client" | "app");
    let secret = secret.to_lowercase();
    let mut words = secret.split('_').filter(|word| !is_generic(word)).peekable();
    words.peek().is_none() || words.any(|word| word.len() > 1 && host.contains(word))
}
