//! Records what a run meets.

use crate::analysis::flow::domain::{CallContext, CallLink, Event, EventKind, FileSpan, PathCondition};
use crate::analysis::flow::interpreter::Interpreter;

impl<'a> Interpreter<'a> {
    pub fn log(&mut self, kind: EventKind<'a>, site: FileSpan) {
        if !self.is_muted() && self.path.is_live() {
            let is_remark = matches!(kind, EventKind::Entered | EventKind::Control(..) | EventKind::Integration(_));
            self.memo.events += u64::from(!is_remark);
            self.output.events.push(Event { kind, site, chain: self.stack.chain, path: self.path });
        }
    }

    pub fn call_context(&self) -> CallContext {
        self.call_context_through(self.stack.chain)
    }

    pub fn call_context_through(&self, chain: Option<&'a CallLink<'a>>) -> CallContext {
        let through = CallLink::unwind(chain).map(|link| link.callee).filter(|callee| *callee != self.entry.function);
        let givers = CallLink::unwind(chain).filter(|link| link.gives_tools && link.site != link.callee);
        CallContext { entry: self.entry, through: through.collect(), givers: givers.map(|link| link.site).collect() }
    }

    pub fn remark(&mut self, remark: crate::model::facts::Remark, site: FileSpan) {
        // A test may give the program arguments that nothing else does.
        if !self.is_muted() && (!self.entry.in_test || site.file == self.root) {
            self.output.remarks.insert((self.location(site), remark));
        }
    }

    /// Notes a test that an item of a list passes only if it is a call of certain tools.
    pub fn note_filter(&mut self, passed: PathCondition<'a>, site: FileSpan) {
        if passed.selector.is_some() {
            let start = self.path;
            self.path = start.and(passed, self.arena);
            self.log(EventKind::Filtered, site);
            self.path = start;
        }
    }
}
