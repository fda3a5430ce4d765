//! The mutable part of a run: objects, and the frames that hold variables.

use super::interpreter::Interpreter;
use super::library_path::LibraryPath;
use super::value::{Args, FileSpan, Kind, Value};
use crate::analysis::resolve::FileId;
use crate::syntax::ir::{Class, FunctionId};

pub type ObjectId = u32;
pub type FrameId = u32;

/// The field of a tool's object that holds the function which it decorates. No program can name it.
pub const FUNCTION: &str = " function";
/// The field of an agent's object that lists what was added to it after it was made.
pub const REGISTERED: &str = " registered";

/// Beyond this many items or fields, a collection is only known in part.
const MAX_ENTRIES: usize = 2_000;

#[derive(Clone, Copy)]
pub enum ObjectKind<'a> {
    List,
    Table,
    /// Its bases are its items, and its attributes its fields.
    Class(&'a Class, FrameId),
    Instance(ObjectId),
    /// The result of a library's call.
    Foreign,
}

/// A call into a library.
#[derive(Clone, Copy)]
pub struct LibraryUse<'a> {
    pub callee: &'a LibraryPath<'a>,
    /// The path on which the result's members lie.
    pub result: &'a LibraryPath<'a>,
    pub receiver: Option<Value<'a>>,
    pub args: Args<'a>,
    pub site: FileSpan,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: &'a str,
    pub value: Value<'a>,
    /// The stretch of straight-line code that last wrote it. Only there does a write replace the value.
    region: u32,
}

impl Field<'_> {
    /// Fields are searched one by one, and the last letter tells most names apart without a call.
    fn is_named(&self, name: &str) -> bool {
        self.name.len() == name.len() && self.name.as_bytes().last() == name.as_bytes().last() && self.name == name
    }
}

#[derive(Clone)]
pub struct Object<'a> {
    pub kind: ObjectKind<'a>,
    pub site: FileSpan,
    /// A list's items, or a table's values under keys that are not known.
    pub items: Vec<Value<'a>>,
    pub fields: Vec<Field<'a>>,
    /// The call that made it, or that its class inherits.
    pub library: Option<LibraryUse<'a>>,
    /// What it was built from, item by item: the tool that a schema describes.
    pub origin: Option<&'a Value<'a>>,
    /// Counts the changes to it.
    pub version: u32,
    /// It may hold more than is known.
    pub is_open: bool,
    /// Its items may not be at the positions that they have here.
    pub is_reordered: bool,
    /// An instance that only holds what it was given.
    pub is_record: bool,
    /// An instance that stands for any of its class, subclasses too.
    pub is_assumed: bool,
}

impl<'a> Object<'a> {
    pub fn new(kind: ObjectKind<'a>, site: FileSpan) -> Self {
        Self {
            kind,
            site,
            items: Vec::new(),
            fields: Vec::new(),
            library: None,
            origin: None,
            version: 0,
            is_open: false,
            is_reordered: false,
            is_record: false,
            is_assumed: false,
        }
    }

    pub fn field(&self, name: &str) -> Option<Value<'a>> {
        self.fields.iter().find(|field| field.is_named(name)).map(|field| field.value)
    }

    pub fn len(&self) -> usize {
        self.items.len() + self.fields.len()
    }

    pub fn value_at(&self, index: usize) -> Value<'a> {
        self.fields.get(index).map_or_else(|| self.items[index - self.fields.len()], |field| field.value)
    }

    pub fn values(&self) -> Vec<Value<'a>> {
        (0..self.len()).map(|index| self.value_at(index)).collect()
    }

    pub fn entries(&self) -> Vec<(&'a str, Value<'a>)> {
        self.fields.iter().map(|field| (field.name, field.value)).collect()
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, ObjectKind::List)
    }

    pub fn is_table(&self) -> bool {
        matches!(self.kind, ObjectKind::Table)
    }
}

pub struct Frame<'a> {
    pub file: FileId,
    pub function: FunctionId,
    pub parent: Option<FrameId>,
    pub slots: &'a mut [Value<'a>],
    /// The class whose body this frame ran.
    pub class: Option<ObjectId>,
    pub receiver: Option<Value<'a>>,
}

impl<'a> Interpreter<'a> {
    pub fn object(&self, id: ObjectId) -> &Object<'a> {
        &self.objects[id as usize]
    }

    pub fn object_mut(&mut self, id: ObjectId) -> &mut Object<'a> {
        &mut self.objects[id as usize]
    }

    pub(super) fn allocate(&mut self, object: Object<'a>) -> ObjectId {
        self.steps += 2 + object.len() as u64 / 4;
        self.objects.push(object);
        self.objects.len() as ObjectId - 1
    }

    pub fn list(&mut self, mut items: Vec<Value<'a>>, site: FileSpan) -> Value<'a> {
        let is_open = items.len() > MAX_ENTRIES;
        let left_out = items.drain(MAX_ENTRIES.min(items.len())..).find_map(|item| self.left_out(item.kind));
        items.extend(left_out.map(Value::from));
        Kind::Object(self.allocate(Object { items, is_open, ..Object::new(ObjectKind::List, site) })).into()
    }

    /// A list of which neither the length nor the order is known.
    pub(super) fn loose_list(&mut self, items: Vec<Value<'a>>, site: FileSpan) -> Value<'a> {
        let list = self.list(items, site);
        list.objects().for_each(|id| self.object_mut(id).is_reordered = true);
        list
    }

    pub fn table(&mut self, site: FileSpan) -> ObjectId {
        self.allocate(Object { origin: self.current_item, ..Object::new(ObjectKind::Table, site) })
    }

    pub fn push(&mut self, list: ObjectId, item: Value<'a>) {
        self.steps += 1;
        let is_like = |known: &Value| match (known.kind, item.kind) {
            (Kind::Either(one), Kind::Either(other)) => std::ptr::eq(one, other),
            (one, other) => !item.is_scalar() && one.is_like(&other),
        };
        let items = &self.object(list).items;
        let recent = items.len().saturating_sub(16);
        // A loop adds the same unknown again and again. A repeated string may be a flag, and stays.
        let twin = items[recent..].iter().position(is_like);
        match twin.map(|index| recent + index) {
            Some(index) => self.object_mut(list).items[index] = self.with_taint(items[index], item.flows),
            None if items.len() >= MAX_ENTRIES => self.leave_out(list, item),
            None => self.object_mut(list).items.push(item),
        }
    }

    fn leave_out(&mut self, full: ObjectId, value: Value<'a>) {
        let (stand_in, object) = (self.left_out(value.kind), self.object_mut(full));
        object.is_open = true;
        let is_new = |kind: &Kind| object.items.last().is_none_or(|last| !last.kind.is_like(kind));
        let stand_in = stand_in.filter(is_new);
        object.items.extend(stand_in.map(Value::from));
    }

    /// Sets a field whatever it held.
    pub fn put(&mut self, id: ObjectId, name: &'a str, value: Value<'a>) {
        let (region, object) = (self.region, self.object_mut(id));
        let is_full = object.fields.len() >= MAX_ENTRIES;
        match object.fields.iter_mut().find(|field| field.is_named(name)) {
            Some(field) => {
                object.version +=
                    u32::from(!field.value.kind.is_like(&value.kind) || field.value.flows.len() != value.flows.len());
                *field = Field { name, value, region };
            }
            None if is_full => self.leave_out(id, value),
            None => object.fields.push(Field { name, value, region }),
        }
    }

    /// Sets a field, which keeps what other code may have left there.
    pub fn store(&mut self, id: ObjectId, name: &'a str, value: Value<'a>) {
        let old =
            self.object(id).fields.iter().find(|field| field.is_named(name) && field.region != self.region).copied();
        let value = old.map_or(value, |old| self.join(old.value, value));
        self.put(id, name, value);
        if old.is_some()
            && let Some(field) = self.object_mut(id).fields.iter_mut().find(|field| field.is_named(name))
        {
            field.region = 0;
        }
    }
}
