//! In JavaScript each turn of a loop has its own `const` and `let`, and a function that it makes keeps those.

use crate::analysis::flow::domain::{Few, FrameId, Value};
use crate::analysis::flow::frame::{Frame, Turn};
use crate::analysis::flow::interpreter::Interpreter;

impl<'a> Interpreter<'a> {
    pub(super) fn in_turn(&mut self, code: impl FnOnce(&mut Self)) {
        let outer = self.active.turn;
        let own = Turn { loop_start: self.active.loop_start, start: self.stack.trail.len(), frame: None };
        if !self.is_python(self.active.file) {
            self.active.turn = Some(Turn { frame: None, ..outer.unwrap_or(own) });
        }
        code(self);
        self.active.turn = outer;
    }

    /// The frame that a function made here closes over. What a turn's frame lacks is sought in its parent.
    pub(super) fn frame_to_capture(&mut self) -> FrameId {
        let real = self.active.frame;
        let Some(turn) = self.active.turn else { return real };
        turn.frame.unwrap_or_else(|| {
            let Frame { file, function, .. } = *self.heap.frame(real);
            let frame = self.new_frame(file, function, Some(real));
            self.active.turn = Some(Turn { frame: Some(frame), ..turn });
            let assigned: Few<u32> = self.stack.trail[turn.start..].iter().map(|(slot, _)| *slot).collect();
            assigned.into_iter().for_each(|slot| self.keep_for_turn(slot, self.heap.slot(real, slot)));
            frame
        })
    }

    /// Gives the turn's functions a value of a variable that was unset before the loop, and so is the turn's own.
    pub(super) fn keep_for_turn(&mut self, slot: u32, value: Value<'a>) {
        let Some(Turn { loop_start, frame: Some(frame), .. }) = self.active.turn else { return };
        let Frame { file, function, .. } = *self.heap.frame(frame);
        let first = self.stack.trail[loop_start..].iter().find(|(assigned, _)| *assigned == slot);
        if first.is_some_and(|(_, before)| before.is_unset())
            && !self.module(file).function(function).locals[slot as usize].is_volatile
        {
            let joined = self.join(self.heap.slot(frame, slot), value);
            self.heap.set_slot(frame, slot, joined);
        }
    }
}
