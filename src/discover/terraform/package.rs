//! Finds the source of a deployed function or runtime in the repository, by following its
//! archive, bucket object or image back to the paths that it is built from.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::deployment::{Deployment, Kinds, Resource};
use super::source_index::{SourceIndex, names_outward};
use super::value::Value;
use crate::base::files::Files;
use crate::base::paths::is_test_path;
use crate::base::paths::{is_under, join_inside, stem};
use crate::base::paths::{parent, shared_depth};
use crate::base::source::SourceFile;
use crate::base::wording::folded;

const ARCHIVES: Kinds = &["data.archive_file", "archive_file"];
const UPLOADS: Kinds = &["aws_s3_object", "aws_s3_bucket_object", "google_storage_bucket_object"];
const REGISTRIES: Kinds =
    &["aws_ecr_repository", "awscc_ecr_repository", "data.aws_ecr_repository", "data.aws_ecr_image"];
/// Resources whose commands and settings name what they build.
const BUILDERS: Kinds = &[
    "null_resource",
    "terraform_data",
    "docker_image",
    "docker_registry_image",
    "aws_codebuild_project",
    "data.external",
    "module",
];
/// Names that too many functions and folders share for one to identify a source.
#[rustfmt::skip]
const COMMON_NAMES: &[&str] = &[
    "", "index", "main", "app", "handler", "lambda", "lambdafunction", "lambdahandler", "function", "agent", "server",
    "this", "src", "dist", "build", "package",
];

pub struct Package<'a> {
    sources: &'a SourceIndex<'a>,
    /// The root module's folder.
    root: &'a str,
    /// The folders and files that it is built from.
    paths: BTreeSet<String>,
    /// A file whose text an archive holds, perhaps under another name.
    copied: Option<&'a Arc<SourceFile>>,
    /// What the function and its archive are called.
    names: BTreeSet<String>,
}

impl<'a> Package<'a> {
    /// `settings` are the paths of the resource's settings that locate its code, the most exact first.
    pub fn of(
        resource: &Resource,
        settings: &[&str],
        deployment: &'a Deployment,
        sources: &'a SourceIndex<'a>,
    ) -> Self {
        let given = resource.at("function_name|agent_runtime_name|name").shown();
        let names = [folded(&resource.name), folded(&given)].into();
        let mut package = Self { sources, root: &deployment.folder, paths: BTreeSet::new(), copied: None, names };
        for setting in settings {
            if package.paths.is_empty() {
                package.follow(resource.at(setting), deployment);
            }
        }
        package
    }

    fn follow(&mut self, start: Value, deployment: &Deployment) {
        let (stored, all) = ([ARCHIVES, UPLOADS].concat(), [ARCHIVES, UPLOADS, REGISTRIES, BUILDERS].concat());
        let (mut seen, mut pending) = (BTreeSet::new(), vec![(start, false)]);
        while let Some((value, is_script)) = pending.pop() {
            for text in value.leaves().into_iter().map(Value::shown) {
                if is_script { self.take_from_script(&text) } else { self.take(&text) }
            }
            let found = deployment.find(&value, if is_script { &stored } else { &all });
            for artifact in found.into_iter().filter(|artifact| seen.insert(&artifact.address)) {
                if REGISTRIES.contains(&artifact.kind.as_str()) {
                    let builders = deployment.children(artifact, BUILDERS, "");
                    pending.extend(builders.iter().map(|builder| (builder.settings.clone(), true)));
                    pending.push((artifact.at("repository_name"), false));
                } else if BUILDERS.contains(&artifact.kind.as_str()) {
                    pending.extend([(artifact.settings.clone(), true), (artifact.at("name"), false)]);
                } else {
                    pending.push((artifact.at("source_dir|source_file|source"), false));
                }
            }
        }
    }

    fn take(&mut self, text: &str) {
        if text.contains('\n') {
            self.copied = self.copied.or_else(|| self.sources.with_code(text));
        } else if let Some(path) = self.source_path(text) {
            let mut names = path.rsplit('/').take(2).map(|name| folded(stem(name)));
            self.names.extend(names.find(|name| is_distinctive(name)));
            self.paths.extend(code_in(self.sources.files, &path).next().map(|_| path));
        }
    }

    fn take_from_script(&mut self, script: &str) {
        let words = script.split(|character: char| character.is_whitespace() || "\"';&=()".contains(character));
        let paths: Vec<String> =
            words.filter(|word| word.contains('/')).filter_map(|word| self.source_path(word)).collect();
        // A `cd` to the configuration's own folder, or above it, names no package.
        for path in paths.into_iter().filter(|path| path != self.root && !is_under(self.root, path)) {
            self.paths.extend(code_in(self.sources.files, &path).next().map(|_| path));
        }
    }

    /// An archive or a Dockerfile stands for the folder that it is made from.
    fn source_path(&self, written: &str) -> Option<String> {
        let path = join_inside(self.root, written).filter(|_| !written.is_empty())?;
        let unpacked = [".zip", ".tar.gz", "/Dockerfile"].iter().find_map(|ending| path.strip_suffix(ending));
        Some(unpacked.unwrap_or(&path).to_owned())
    }

    /// The indexes of its agents in code, in order.
    pub fn agents(&self) -> BTreeSet<usize> {
        self.paths.iter().flat_map(|path| self.sources.agents_in(path)).collect()
    }

    pub fn code(&self) -> impl Iterator<Item = &'a Arc<SourceFile>> {
        self.paths.iter().flat_map(|path| code_in(self.sources.files, path))
    }

    /// The package's file for a module such as `src.handlers.orders` or `dist/index`.
    pub fn module(&self, module: &str) -> Option<&'a Arc<SourceFile>> {
        let depth = |file: &SourceFile| std::cmp::Reverse(file.path.matches('/').count());
        let named = self.sources.named_as(module);
        let fitting = self.paths.iter().flat_map(|path| code_in(named, path));
        best(fitting.map(|file| ((fit(module, file), depth(file)), file))).or(self.copied)
    }

    /// For a package that is built outside Terraform, the one file that can be meant among those that are named as
    /// the `module`, if one is given, and hold a `text`: the package's namesake, or where nothing else could use it
    /// (`is_only_user`), the nearest to the root module. Its folder becomes the package.
    pub fn presume(&mut self, module: Option<&str>, text: &str, is_only_user: bool) -> Option<&'a Arc<SourceFile>> {
        let sources = self.sources;
        let fits = |file: &&Arc<SourceFile>| {
            module.is_none_or(|module| fit(module, file) > 0)
                && file.kind.is_code()
                && !is_test_path(&file.path)
                && file.code().contains(text)
        };
        let namesakes = self.names.iter().filter(|name| is_distinctive(name)).flat_map(|name| sources.namesakes(name));
        let mut likely: Vec<&'a Arc<SourceFile>> = namesakes.filter(fits).collect();
        if likely.is_empty() && is_only_user {
            let all = module.map_or(sources.files, |module| sources.named_as(module));
            likely.extend(all.0.iter().filter(fits));
        }
        let file = best(likely.into_iter().map(|file| (shared_depth(&file.path, self.root), file)))?;
        self.paths = [parent(&file.path).to_owned()].into();
        Some(file)
    }
}

/// The code at a path, or below it.
fn code_in<'a>(files: Files<'a>, path: &str) -> impl Iterator<Item = &'a Arc<SourceFile>> + use<'a> {
    files.get(path).into_iter().chain(files.under(path)).filter(|file| file.kind.is_code())
}

fn is_distinctive(name: &str) -> bool {
    !COMMON_NAMES.contains(&name)
}

/// How many of a module's names, from the last, end a file's path.
fn fit(module: &str, file: &SourceFile) -> usize {
    names_outward(file).zip(module.rsplit(['.', '/'])).take_while(|(name, wanted)| name == wanted).count()
}

/// The file with the highest score, if it is alone in that.
fn best<'a, Score: Ord>(scored: impl Iterator<Item = (Score, &'a Arc<SourceFile>)>) -> Option<&'a Arc<SourceFile>> {
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by(|(a, first), (b, second)| b.cmp(a).then(first.path.cmp(&second.path)));
    scored.dedup_by(|(_, later), (_, first)| later.path == first.path);
    match scored.as_slice() {
        [(first, _), (second, _), ..] if first == second => None,
        _ => scored.first().map(|(_, file)| *file),
    }
}
