//! Hooks and skills, which act for whoever opens the repository with a coding agent.

mod code;
mod hooks;
mod scripts;
mod skills;

use scripts::Scripts;
pub use scripts::named_files;

use super::clients::plugins::Plugins;
use super::clients::{DEFAULT_CLIENT, Document, subagents};
use super::{Configured, markdown};
use crate::analysis::resolve::Project;
use crate::base::files::Files;
use crate::discover::context::Notices;
use crate::input::tree::clients::client_of;

/// What reading a hook or a skill needs, and adds to.
struct Reader<'a> {
    files: Files<'a>,
    plugins: &'a Plugins<'a>,
    scripts: Scripts<'a>,
    configured: &'a mut Configured,
    notices: &'a mut Notices,
}

pub fn read(
    project: &Project,
    documents: &[Document],
    plugins: &Plugins,
    configured: &mut Configured,
    notices: &mut Notices,
) {
    let files = Files(project.files);
    let mut reader = Reader { files, plugins, scripts: Scripts::new(project), configured, notices };
    documents.iter().for_each(|document| reader.hooks_of(document));
    reader.code_plugins();
    reader.skills();
    for file in files.0.iter().filter(|file| file.path.ends_with(".md") && subagents::in_project(&file.path).is_some())
    {
        // The reader of subagents reports a broken header.
        if let Some(page) = markdown::read(file, "", &mut Notices::default()) {
            reader.hook_table(file, &page.header, reader.client_of(&file.path));
        }
    }
    reader
        .configured
        .hooks
        .sort_by(|a, b| (&a.location.path, a.location.line).cmp(&(&b.location.path, b.location.line)));
}

impl Reader<'_> {
    fn client_of(&self, path: &str) -> &'static str {
        client_of(path).or_else(|| Some(self.plugins.around(path)?.1.client)).unwrap_or(DEFAULT_CLIENT)
    }
}
