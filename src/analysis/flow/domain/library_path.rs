//! Paths into libraries, and the models that they match.

use crate::analysis::libraries::{AgentModel, CallModel, Language, LibraryFile, State, ToolModel, Unlisted};

pub struct LibraryPath<'a> {
    pub text: &'a str,
    /// The last name, before any calls or subscripts.
    pub last: &'a str,
    pub digest: u64,
    /// Equal for paths that end alike and that the data cannot tell apart, now or after further steps.
    pub shape: u64,
    pub is_python: bool,
    /// It lies in the language's own library.
    pub is_of_language: bool,
    /// How many names and subscripts have been taken since the last call, if there was one.
    pub since_call: Option<u32>,
    /// The last step is a subscript, so what it names is not known.
    pub is_item: bool,
    pub states: &'a [State<'a>],
    /// Those of the states that have models. Most paths have none.
    pub matches: &'a [State<'a>],
}

impl<'a> LibraryPath<'a> {
    /// The package, as it would be installed.
    pub fn package(&self) -> &'a str {
        self.text.split(['.', '(']).next().unwrap_or(self.text)
    }

    /// Whether it makes an agent, a tool or a route.
    pub fn concerns_agents(&self) -> bool {
        self.agents().next().is_some() || self.tools().next().is_some() || self.routes().next().is_some()
    }

    /// What a call to this path is when no model matches it.
    pub fn unlisted(&self) -> Unlisted {
        self.libraries().map(|file| file.unlisted).max().unwrap_or_default()
    }

    pub fn calls(&self) -> impl Iterator<Item = (&'a LibraryFile, &'a CallModel)> + use<'a> {
        self.matches.iter().flat_map(|state| state.calls().map(|spec| (&state.library.file, spec)))
    }

    pub fn agents(&self) -> impl Iterator<Item = (&'a LibraryFile, &'a AgentModel)> + use<'a> {
        self.matches.iter().flat_map(|state| state.agents().map(|spec| (&state.library.file, spec)))
    }

    pub fn tools(&self) -> impl Iterator<Item = (&'a LibraryFile, &'a ToolModel)> + use<'a> {
        self.matches.iter().flat_map(|state| state.tools().map(|spec| (&state.library.file, spec)))
    }

    pub fn routes(&self) -> impl Iterator<Item = &'a crate::analysis::libraries::RouteModel> + use<'a> {
        self.matches.iter().flat_map(|state| state.routes())
    }

    pub fn has_models(&self) -> bool {
        self.matches.iter().any(|state| state.calls().next().is_none() || state.calls().any(|spec| !spec.fallback))
    }

    /// Whether some model says more of it than that it is harmless.
    pub fn is_described(&self) -> bool {
        self.concerns_agents() || self.calls().any(|(_, spec)| !spec.fallback && !spec.is_blank())
    }

    /// The files that describe the package which the path lies in.
    pub fn libraries(&self) -> impl Iterator<Item = &'a LibraryFile> + use<'a> {
        self.states.iter().filter(|state| state.is_in_package()).map(|state| &state.library.file)
    }

    pub fn is_known(&self) -> bool {
        self.libraries().next().is_some()
    }

    /// Whether some model's path names the last step.
    pub fn is_named(&self) -> bool {
        self.states.iter().any(|state| state.is_specific())
    }

    pub fn language(&self) -> Language {
        if self.is_python { Language::Python } else { Language::TypeScript }
    }

    pub fn is_standard(&self) -> bool {
        self.is_of_language
    }
}
