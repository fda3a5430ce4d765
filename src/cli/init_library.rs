//! `stoa init library`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Outcome, RegistrySource, say};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::vocabulary::nearest;
use crate::input::config::FILE_NAME;
use crate::model::registry::{Registry, Version};
use crate::report::library_stub::{self, Subject};
use crate::report::style::{counted, printable};

const FOLDER: &str = "stoa-libraries";

/// Write a data file for a library or a host, from the calls into it that were not followed
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  stoa init library ledger\n  stoa init library @acme/ledger --out -")]
#[group(skip)]
pub struct Args {
    /// The package as it is imported, or the host; `stoa gaps` lists them
    package: String,
    #[command(flatten)]
    source: RegistrySource,
    /// The language, where both import a package of this name
    #[arg(long, value_enum)]
    language: Option<Subject>,
    /// Where to write; `-` is standard output [default: stoa-libraries/PACKAGE.toml in the scanned folder]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Overwrite the file
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    let (registry, package) = (args.source.load()?, &args.package);
    let mut found = library_stub::observed(&registry, package);
    found.retain(|subject, _| args.language.is_none_or(|language| language == *subject));
    if found.len() > 1 {
        return Err(Error::Usage(format!(
            "`{package}` is called in more than one language; choose one with --language"
        )));
    }
    let (subject, calls) = found.pop_first().ok_or_else(|| nothing_observed(&registry, package))?;
    let stub = library_stub::render(package, subject, &calls);
    if args.out.as_deref().is_some_and(disk::is_standard_output) {
        return disk::print(stub).map(|()| Outcome::Passed);
    }

    let root = args.source.registry.as_deref().filter(|path| path.is_dir()).unwrap_or(Path::new(""));
    let words: Vec<&str> = package.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
    let language = args.language.map_or(String::new(), |language| format!("-{language}"));
    let name = format!("{}{language}.toml", words.join("-").trim_matches('-'));
    let path = args.out.clone().unwrap_or_else(|| root.join(FOLDER).join(name));
    let shown = path.display().to_string();
    if path.symlink_metadata().is_ok() && !args.force {
        let advice = "exists; `--out -` prints rows for the calls that are still gaps, and --force overwrites it";
        return Err(Error::in_file(&shown, None, advice));
    }
    disk::write(&path, stub)?;
    let what = if subject == Subject::Host { "the host".into() } else { counted(calls.len(), "observed call") };
    let mut report = format!("Wrote {} with {what}\n", printable(&shown));
    report += &match args.out.is_none() && args.source.config.is_none() {
        true => register(&root.join(FILE_NAME))?,
        false => format!("Name it in `paths` under [libraries] in {FILE_NAME}, or it is not read\n"),
    };
    say(&(report + "\nNext: say in the file what each call does, and run `stoa gaps`.\n"))?;
    Ok(Outcome::Passed)
}

/// Has the configuration read the folder, keeping its comments.
fn register(config: &Path) -> Result<String> {
    let shown = printable(&config.display().to_string()).into_owned();
    let by_hand = format!("Add \"{FOLDER}\" to `paths` under [libraries] in {shown}, or it is not read\n");
    if config.is_symlink() {
        return Ok(by_hand);
    }
    let text = if config.exists() { disk::read_text(config)? } else { String::new() };
    let table: toml::Table = disk::parse_toml(&shown, &text)?;
    let Some(libraries) = table.get("libraries") else {
        let gap = if text.trim().is_empty() { "" } else { "\n\n" };
        disk::write(config, format!("{}{gap}[libraries]\npaths = [\"{FOLDER}\"]\n", text.trim_end()))?;
        return Ok(format!("Added [libraries] to {shown}\n"));
    };
    let paths =
        libraries.get("paths").map_or(&[][..], |paths| paths.as_array().map_or(std::slice::from_ref(paths), |all| all));
    let is_read = paths
        .iter()
        .filter_map(toml::Value::as_str)
        .any(|path| Path::new(path.trim_start_matches("./")) == Path::new(FOLDER));
    Ok(if is_read { String::new() } else { by_hand })
}

fn nothing_observed(registry: &Registry, package: &str) -> Error {
    let gaps = registry.agents.iter().flat_map(|agent| agent.gaps());
    let packages: BTreeSet<String> = gaps.filter_map(|(_, gap)| gap.package.as_deref().map(str::to_owned)).collect();
    let help = match nearest(package, packages.iter().map(String::as_str)).filter(|meant| *meant != package) {
        _ if registry.version() < Version::GAPS => "the registry is too old to record them, so scan again".into(),
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`stoa gaps` lists the packages that need data".into(),
    };
    Error::Usage(format!("no call into `{package}` was observed that a data file would describe; {help}"))
}
