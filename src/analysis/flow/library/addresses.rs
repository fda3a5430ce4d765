//! Hosts that a model chooses, and the guards that test what they resolve to.

use super::file_paths::has_listed_host;
use crate::analysis::flow::domain::{FileSpan, Kind, LibraryUse, Taint, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::model::facts::{Destination, Provenance};

/// How deep a transport may lie in a request's options.
const MAX_OPTION_DEPTH: u32 = 3;

impl<'a> Interpreter<'a> {
    /// What the addresses of a host carry.
    pub fn addresses_of(&mut self, host: Value<'a>, site: FileSpan) -> &'a [Taint<'a>] {
        let address = self.source(Provenance::Address, site, "address").flows[0];
        let chosen = self.taint_of(host).iter().filter(|flow| flow.source.provenance.is_model());
        let flows: Vec<Taint> = chosen.map(|flow| Taint { origin: flow.origin, ..address }).collect();
        self.arena.alloc_slice_copy(&flows)
    }

    /// A condition reads this value.
    #[inline]
    pub fn note_tested(&mut self, value: Value<'a>) {
        for flow in value.flows.iter().filter(|flow| flow.source.provenance == Provenance::Address) {
            if !self.has_tested_address(flow) {
                self.stack.history.tested_hosts.push((flow.origin, self.path));
            }
        }
    }

    /// A guard often gives its verdict in a pair or a record, which no path condition follows. So it is
    /// enough that the test came earlier, for the same tool.
    fn has_tested_address(&self, flow: &Taint) -> bool {
        self.stack.history.tested_hosts.iter().any(|(origin, path)| {
            *origin == flow.origin && (path.names.only().is_none() || path.names == self.path.names)
        })
    }

    /// Reports the flows that choose the host to which a call connects.
    pub fn observe_host(&mut self, call: LibraryUse<'a>, host: Value<'a>) {
        if self.is_muted() || !host.is_from_model() {
            return;
        }
        let known = self.stack.history.tested_hosts.len();
        let options: Vec<Value> = self.lineage(call).iter().flat_map(|maker| maker.args.values()).collect();
        let mut hooks: Vec<Value> = self.lineage(call).into_iter().flat_map(|maker| self.hooks_of(maker)).collect();
        options.into_iter().for_each(|option| self.find_hooks(option, MAX_OPTION_DEPTH, &mut hooks));
        for hook in hooks {
            let (given, other) = (Value::tainted(host.flows), self.unknown_value(call.site));
            self.loading(|interpreter| {
                (interpreter.ctx.depth, interpreter.ctx.is_thorough) = (1, true);
                interpreter.call(hook, interpreter.pack(&[given], &[], other), call.site);
            });
        }
        // A hook guards only the requests that are given it.
        let is_hooked = self.stack.history.tested_hosts.len() > known;
        if is_hooked {
            self.stack.history.tested_hosts.truncate(known);
            self.memo.results.clear();
        }
        for flow in host.flows {
            if has_listed_host(self.path, flow) {
                continue;
            }
            let is_checked = is_hooked || self.has_tested_address(flow);
            let destination = if is_checked { Destination::CheckedRequest } else { Destination::Request };
            self.observe(&[*flow], &destination, call.callee.text, call.site);
        }
    }

    /// The project's functions that a client or a transport runs before it connects.
    fn hooks_of(&mut self, made: LibraryUse<'a>) -> Vec<Value<'a>> {
        let mut hooks = Vec::new();
        for (_, spec) in made.callee.calls() {
            for given in self.select(made, &spec.vets) {
                let is_list = given.objects().any(|id| self.object(id).is_list());
                hooks.extend(if is_list { self.items(given) } else { given.alternatives().collect() });
            }
        }
        hooks.retain(|hook| matches!(hook.kind, Kind::Function(_)));
        hooks
    }

    fn find_hooks(&mut self, option: Value<'a>, depth: u32, hooks: &mut Vec<Value<'a>>) {
        for id in option.objects().filter(|_| depth > 0) {
            if let Some(made) = self.object(id).library {
                hooks.extend(self.hooks_of(made));
            } else if self.object(id).is_table() {
                self.object(id).values().into_iter().for_each(|inner| self.find_hooks(inner, depth - 1, hooks));
            }
        }
    }
}
