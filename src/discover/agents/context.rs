//! The object that a framework gives a tool beside the model's arguments.

use crate::analysis::flow::{FileSpan, Interpreter, Kind, ObjectId, Value};
use crate::analysis::libraries::ContextModel;
use crate::syntax::ir::Param;

/// What a framework passes for a parameter. A type that the program wrote says more than the data does.
pub fn argument<'a>(
    interpreter: &mut Interpreter<'a>,
    context: Option<&'a ContextModel>,
    param: Option<&Param>,
    site: FileSpan,
) -> Value<'a> {
    let fits = |context: &&ContextModel| {
        param.is_some_and(|param| {
            let written =
                param.annotation.as_ref().map(|it| interpreter.source_text(FileSpan { span: it.span, ..site }));
            matches!(written, None | Some("any" | "Any"))
                && context.parameter.as_ref().is_none_or(|name| *name == *param.name)
        })
    };
    let Some(context) = context.filter(fits) else { return interpreter.unknown_value(site) };
    let holder = partly_known(interpreter, site);
    add_members(interpreter, context, holder, site);
    Kind::Object(holder).into()
}

/// Only the members that the data lists are the library's. Any other may hold the program's own objects.
pub fn add_members<'a>(interpreter: &mut Interpreter<'a>, context: &'a ContextModel, to: ObjectId, site: FileSpan) {
    let path = interpreter.library_path(interpreter.project.language(site.file), &context.path);
    for member in context.members.iter() {
        let (mut holder, mut value) = (to, Value::from(Kind::Library(path, None)));
        let mut names = member.split('.').peekable();
        while let Some(name) = names.next() {
            value = interpreter.member(value, name, site);
            match interpreter.object(holder).field(name).map(Value::object) {
                Some(Some(inner)) => holder = inner,
                Some(None) => break,
                None if names.peek().is_none() => interpreter.put(holder, name, value),
                None => {
                    let inner = partly_known(interpreter, site);
                    interpreter.put(holder, name, Kind::Object(inner).into());
                    holder = inner;
                }
            }
        }
    }
}

/// An object of which any member that is not put in it is a gap.
fn partly_known(interpreter: &mut Interpreter, site: FileSpan) -> ObjectId {
    let (holder, other) = (interpreter.table(site), interpreter.unknown_value(site));
    interpreter.push(holder, other);
    let object = interpreter.object_mut(holder);
    (object.is_open, object.is_record) = (true, true);
    holder
}
