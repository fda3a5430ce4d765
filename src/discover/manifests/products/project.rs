//! What a product loads from the folder that it is started in.

use super::super::clients::servers::listed_in;
use super::super::{Configured, parse};
use super::{Answer, Permissions, Product};
use crate::base::document::Node;
use crate::base::files::Files;
use crate::base::paths::join;
use crate::base::source::{Location, SourceFile};
use crate::model::facts::McpServerFacts;

#[derive(Default)]
pub struct ProjectSettings<'a> {
    pub permissions: Permissions,
    pub servers: Vec<McpServerFacts>,
    pub answers: Vec<Answer>,
    /// The agents that the settings define, each with its name and its file.
    pub agents: Vec<(String, Node, &'a SourceFile)>,
    /// A settings file that could not be read, and that may allow anything.
    pub unread: Option<Location>,
    pub exists: bool,
}

impl<'a> ProjectSettings<'a> {
    pub fn at(product: &Product, folder: &str, files: Files<'a>, configured: &Configured) -> Self {
        let (mut project, keys) = (Self::default(), &product.settings);
        for file in keys.files.iter().filter_map(|name| files.get(&join(folder, name))) {
            project.exists = true;
            // The reader of clients' files reports the error.
            let Ok(root) = parse(file) else {
                project.unread = Some(file.location(0));
                continue;
            };
            let locate = |offset| file.location(offset);
            project.permissions.read(product, keys, &root, &locate);
            project
                .servers
                .extend(keys.servers.iter().filter_map(|key| root.at(key)).flat_map(|it| listed_in(it, &locate)));
            project.answers.extend(configured.answers_in(&file.path).cloned());
            let agents = keys.agents.iter().flat_map(|key| root.members_at(key));
            project.agents.extend(agents.map(|(name, entry)| (name.to_string(), entry.clone(), &**file)));
        }
        for path in keys.server_files.iter().map(|name| join(folder, name)) {
            project.servers.extend(configured.servers_in(&path).cloned());
            project.unread =
                project.unread.or(files.get(&path).filter(|it| parse(it).is_err()).map(|it| it.location(0)));
        }
        project
    }
}
