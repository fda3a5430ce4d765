//! Objects, frames and modules. A heap may lie over a frozen one, whose parts it copies when they change.

use rustc_hash::FxHashMap;

use super::domain::{FileSpan, FrameId, LibraryPath, Object, ObjectId, ObjectKind, Value};
use super::frame::Frame;
use super::memo::Oldest;
use crate::analysis::resolve::FileId;

/// The table of JavaScript's globals, of what is attached to functions, and of project-wide channels.
pub const GLOBALS: ObjectId = 0;

#[derive(Clone, Copy)]
pub struct Loaded {
    pub frame: FrameId,
    /// CommonJS's `module`, once the code has named it or `exports`.
    pub common: Option<ObjectId>,
}

/// A map that is read through to the heap below.
macro_rules! layered {
    ($getter:ident, $map:ident: $key:ty => $value:ty) => {
        pub fn $getter(&self, key: $key) -> Option<$value> {
            self.$map.get(&key).copied().or_else(|| self.below?.$getter(key))
        }
    };
}

#[derive(Default)]
pub struct Heap<'a> {
    below: Option<&'a Heap<'a>>,
    first_object: ObjectId,
    first_frame: FrameId,
    first_slot: u32,
    objects: Vec<Object<'a>>,
    frames: Vec<Frame<'a>>,
    slots: Vec<Value<'a>>,
    changed_objects: FxHashMap<ObjectId, Object<'a>>,
    changed_slots: FxHashMap<u32, Value<'a>>,
    pub regions: u64,
    pub modules: FxHashMap<FileId, Loaded>,
    /// The table of properties that code has set on a function or a library's value, by its digest.
    pub attachments: FxHashMap<u64, ObjectId>,
    /// Paths into libraries, by the digest of what comes before and the last step.
    pub paths: FxHashMap<(u64, &'a str), &'a LibraryPath<'a>>,
    /// The paths of resolved imports, by the address of their steps.
    pub resolved: FxHashMap<usize, &'a LibraryPath<'a>>,
}

impl<'a> Heap<'a> {
    pub fn over(below: Option<&'a Heap<'a>>) -> Self {
        let Some(frozen) = below else {
            return Self { objects: vec![Object::new(ObjectKind::Table, FileSpan::default())], ..Self::default() };
        };
        Self {
            below,
            first_object: frozen.next_object(),
            first_frame: frozen.first_frame + frozen.frames.len() as FrameId,
            first_slot: frozen.next_slot(),
            regions: frozen.regions,
            ..Self::default()
        }
    }

    layered!(module, modules: FileId => Loaded);
    layered!(attachment, attachments: u64 => ObjectId);
    layered!(path, paths: (u64, &'a str) => &'a LibraryPath<'a>);
    layered!(resolved_path, resolved: usize => &'a LibraryPath<'a>);

    pub fn next_object(&self) -> ObjectId {
        self.first_object + self.objects.len() as ObjectId
    }

    pub fn next_slot(&self) -> u32 {
        self.first_slot + self.slots.len() as u32
    }

    /// Where the objects and variables begin that this heap made.
    pub fn first_own(&self) -> Oldest {
        Oldest { object: self.first_object, slot: self.first_slot }
    }

    pub fn is_shared_object(&self, id: ObjectId) -> bool {
        id < self.first_object
    }

    pub fn is_shared_frame(&self, id: FrameId) -> bool {
        id < self.first_frame
    }

    #[inline]
    pub fn object(&self, id: ObjectId) -> &Object<'a> {
        match self.below {
            Some(below) if id < self.first_object => self.changed_objects.get(&id).unwrap_or_else(|| below.object(id)),
            _ => &self.objects[(id - self.first_object) as usize],
        }
    }

    pub fn object_mut(&mut self, id: ObjectId) -> &mut Object<'a> {
        match self.below {
            Some(below) if id < self.first_object => {
                self.changed_objects.entry(id).or_insert_with(|| below.object(id).clone())
            }
            _ => &mut self.objects[(id - self.first_object) as usize],
        }
    }

    pub fn add_object(&mut self, object: Object<'a>) -> ObjectId {
        self.objects.push(object);
        self.next_object() - 1
    }

    #[inline]
    pub fn frame(&self, id: FrameId) -> &Frame<'a> {
        match self.below {
            Some(below) if id < self.first_frame => below.frame(id),
            _ => &self.frames[(id - self.first_frame) as usize],
        }
    }

    /// Only a frame that this heap made can change.
    pub fn frame_mut(&mut self, id: FrameId) -> &mut Frame<'a> {
        &mut self.frames[(id - self.first_frame) as usize]
    }

    pub fn add_frame(&mut self, frame: Frame<'a>, slots: usize) -> FrameId {
        self.frames.push(Frame { first_slot: self.next_slot(), ..frame });
        self.slots.resize(self.slots.len() + slots, Value::UNSET);
        self.first_frame + self.frames.len() as FrameId - 1
    }

    #[inline]
    pub fn slot(&self, frame: FrameId, slot: u32) -> Value<'a> {
        self.slot_at(self.frame(frame).first_slot + slot)
    }

    #[inline]
    pub fn slot_at(&self, index: u32) -> Value<'a> {
        match self.below {
            Some(below) if index < self.first_slot => {
                self.changed_slots.get(&index).copied().unwrap_or_else(|| below.slot_at(index))
            }
            _ => self.slots[(index - self.first_slot) as usize],
        }
    }

    #[inline]
    pub fn set_slot(&mut self, frame: FrameId, slot: u32, value: Value<'a>) {
        let index = self.frame(frame).first_slot + slot;
        match index.checked_sub(self.first_slot) {
            Some(own) => self.slots[own as usize] = value,
            None => _ = self.changed_slots.insert(index, value),
        }
    }
}
