//! The switches of a command line, which have a default.

use super::settings::opt_in;
use crate::analysis::flow::domain::{Kind, LibraryPath, LibraryUse, Test, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::resolve::FileId;
use crate::syntax::ir::{Call, Expr, ExprKind, Module, Param};

/// An option's name without its dashes or capitals, and its default if it is a switch. An empty name stands for any.
pub type Switch = (String, Option<bool>);

impl<'a> Interpreter<'a> {
    /// A field of what `argparse` gives, if only a switch sets it.
    pub fn parsed_switch(&mut self, parsed: LibraryUse<'a>, name: &str) -> Option<Value<'a>> {
        // Arguments that the program passes are not the user's.
        if parsed.callee.text != "argparse.ArgumentParser().parse_args" || parsed.args.values().next().is_some() {
            return None;
        }
        self.switch_in(self.object(parsed.receiver?.object()?).site.file, name)
    }

    /// The same for the options that Commander gives.
    pub fn given_switch(&mut self, options: &LibraryPath, name: &str) -> Option<Value<'a>> {
        let is_options = options.package() == "commander" && matches!(options.last, "given" | "opts");
        is_options.then(|| self.switch_in(self.active.file, name).or_else(|| self.switch_in(self.root, name)))?
    }

    /// A parameter of a command's function, which Click or Typer fills.
    pub(super) fn command_switch(&mut self, param: &'a Param) -> Option<Value<'a>> {
        let (file, module) = (self.active.file, self.module(self.active.file));
        if self.stack.chain.is_some_and(|link| link.caller.is_some()) || !self.is_python(file) {
            return None;
        }
        let Some(default) = &param.default else {
            return module.called.contains("option").then(|| self.switch_in(file, &param.name))?;
        };
        let is_annotated = |annotation: &Expr| self.source_text(self.site(annotation.span)).contains("Option(");
        let flag = match &default.kind {
            ExprKind::Call(call) if call.callee.is_named(module, "Option") => {
                flag_of(call.keyword("default").or(call.args.first())?)
            }
            _ => flag_of(default).filter(|_| param.annotation.as_ref().is_some_and(is_annotated)),
        };
        flag.map(|flag| self.as_default(Kind::Bool(flag).into()))
    }

    /// `"--yes" in sys.argv`
    pub(super) fn switch_test(&self, word: Value<'a>, arguments: Value<'a>) -> Option<Test<'a>> {
        let is_command_line = match arguments.kind {
            Kind::Library(path, _) => path.text.ends_with(".argv"),
            _ => arguments
                .object()
                .and_then(|id| self.object(id).library)
                .is_some_and(|made| made.callee.text.ends_with(".argv.slice")),
        };
        (is_command_line && word.constant()?.starts_with('-')).then(|| opt_in(Test::known(false)))
    }

    fn switch_in(&mut self, file: FileId, name: &str) -> Option<Value<'a>> {
        let (module, key) = (self.module(file), plain(name));
        let switches = self.caches.switches.entry(file).or_insert_with(|| switches_of(module));
        let mut defaults = switches.iter().filter(|(known, _)| known.is_empty() || *known == key).map(|it| it.1);
        let default = defaults.next()??;
        let is_fixed = defaults.all(|other| other == Some(default)) && !self.is_mutated(file, name);
        is_fixed.then(|| self.as_default(Kind::Bool(default).into()))
    }
}

fn switches_of(module: &Module) -> Vec<Switch> {
    let mut switches = Vec::new();
    module.each_expr(&mut |expr| {
        if let ExprKind::Call(call) = &expr.kind {
            match call.callee.last_name(module).unwrap_or("") {
                "add_argument" => switches.extend(destination(call).map(|name| (name, default_of_action(call)))),
                "option" => switches.extend(option(call)),
                "set_defaults" => {
                    switches.extend(call.keywords.iter().map(|(key, _)| (plain(key.as_deref().unwrap_or("")), None)));
                }
                _ => {}
            }
        }
        true
    });
    switches
}

/// `--auto-approve`, `auto_approve` and `autoApprove` are one option.
fn plain(name: &str) -> String {
    name.replace(['-', '_'], "").to_lowercase()
}

fn flag_of(expr: &Expr) -> Option<bool> {
    if let ExprKind::Bool(flag) = expr.kind { Some(flag) } else { None }
}

/// `dest`, or else the first long option, or else the first.
fn destination(call: &Call) -> Option<String> {
    let mut options = call.args.iter().filter_map(Expr::as_str);
    let option = options.clone().find(|option| option.starts_with("--")).or_else(|| options.next());
    call.keyword("dest").map_or(option, Expr::as_str).map(plain)
}

fn default_of_action(call: &Call) -> Option<bool> {
    let implied = match call.keyword("action")?.as_str()? {
        "store_true" => false,
        "store_false" => true,
        _ => return None,
    };
    call.keyword("default").map_or(Some(implied), flag_of)
}

/// Click's `option("--yes", is_flag=True)` or `option("--ask/--no-ask")`, and Commander's `option("-y, --yes")`.
fn option(call: &Call) -> Option<Switch> {
    let mut words = call.args.iter().filter_map(Expr::as_str).flat_map(|text| text.split([' ', ',', '|', '/']));
    let long = words.find(|word| word.starts_with("--"))?;
    let spelling = call.args.iter().filter_map(Expr::as_str).find(|text| text.contains(long))?;
    if !call.keywords.is_empty() {
        let is_switch = spelling.contains('/') || call.keyword("is_flag").and_then(flag_of) == Some(true);
        let name = call.args.iter().filter_map(Expr::as_str).find(|text| !text.starts_with('-')).unwrap_or(long);
        return Some((plain(name), call.keyword("default").map_or(Some(false), flag_of).filter(|_| is_switch)));
    }
    // Only Commander takes a description in the second place.
    let is_switch = !spelling.contains(['<', '[']) && call.args.get(1)?.as_str()?.contains(' ');
    let negated = long.strip_prefix("--no-");
    let default = call.args.get(2).map_or(Some(negated.is_some()), flag_of);
    Some((plain(negated.unwrap_or(long)), default.filter(|_| is_switch)))
}
