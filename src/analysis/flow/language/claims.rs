//! Calls to functions of which the owner has stated the effects, or that they ask a person.

use crate::analysis::flow::domain::{Args, CallLink, Closure, Effect, Event, EventKind, FileSpan, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::CallModel;
use crate::base::vocabulary::{Capability, PermissionTag};
use crate::model::facts::{Provenance, Remark};
use crate::syntax::ir::ClaimKind;

impl<'a> Interpreter<'a> {
    pub fn call_claimed(&mut self, closure: &'a Closure<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let claims = || self.module(closure.file).claims_of(closure.id);
        let asks = claims().any(|claim| *claim == ClaimKind::Approval);
        let lists = claims().filter_map(|claim| if let ClaimKind::Effects(list) = claim { Some(list) } else { None });
        let stated: Vec<&Vec<Capability>> = lists.collect();
        let (start, first) = (self.path, self.output.events.len());
        let result = self.call_function(closure, args, site);
        if !asks && stated.is_empty() {
            return result;
        }
        // A helper whose gap is dropped here must log it again when other code calls it.
        self.memo.results.clear();
        let mut inside = self.output.events.split_off(first.min(self.output.events.len()));
        let was_followed = inside.iter().all(|event| !matches!(event.kind, EventKind::Gap(..)));
        let capability_of =
            |event: &Event| if let EventKind::Effect(effect) = event.kind { Some(effect.capability) } else { None };
        let is_question =
            |event: &Event| asks && matches!(capability_of(event), Some(Capability::Messaging | Capability::EmailSend));
        inside.retain(|event| !matches!(event.kind, EventKind::Gap(..)) && !is_question(event));
        // An effect that was followed to its end keeps the guards that were observed on it.
        let is_observed =
            |stated: &Capability| was_followed && inside.iter().any(|event| capability_of(event) == Some(*stated));
        let unseen: Vec<Capability> =
            stated.into_iter().flatten().copied().filter(|stated| !is_observed(stated)).collect();
        self.output.events.extend(inside);

        let (end, outer) = (std::mem::replace(&mut self.path, start), self.stack.chain);
        self.stack.chain = Some(self.arena.alloc(CallLink {
            site,
            callee: closure.site(),
            caller: outer,
            gives_tools: false,
            sends_request: false,
            receiver: None,
            path: self.path,
        }));
        self.log(EventKind::Entered, closure.site());
        unseen.into_iter().for_each(|capability| self.log_stated(capability, args, closure.site()));
        self.stack.chain = outer;
        if !asks {
            self.path = end;
            return result;
        }
        self.remark(Remark::Prompt, closure.site());
        self.ask(&CallModel::default(), closure.site());
        self.source(Provenance::Human, closure.site(), "a stated approval")
    }

    fn log_stated(&mut self, capability: Capability, args: Args<'a>, site: FileSpan) {
        let given = self.taint_of_all(args.values());
        let amounts: Vec<_> = args.values().map(|value| self.taint_of(value)).collect();
        let effect = Effect {
            capability,
            tags: if capability == Capability::PaymentAccess { &[PermissionTag::MoveFunds] } else { &[] },
            chosen_by: given,
            taint: given,
            amounts: self.arena.alloc_slice_copy(&amounts),
            appends: false,
            record: None,
            given: None,
            target: "",
            retry: self.ctx.retry,
            idempotency_key: false,
            sandboxed: false,
            in_loop: self.ctx.in_open_loop,
            sends_out: false,
        };
        self.log_effect(effect, capability, site);
    }
}
