//! Opens another user's repository where git would. libgit2 reads `safe.directory` too, but takes no
//! pattern and no `~`, and ignores git's environment variables.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use git2::{Config, ErrorCode, Repository};

const KEY: &str = "safe.directory";

/// The only way in which Stoa opens a repository.
pub fn open_repository(workdir: &Path) -> Result<Repository, git2::Error> {
    static OPENING: Mutex<()> = Mutex::new(());
    let _alone = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
    match Repository::open(workdir) {
        Err(error) if error.code() == ErrorCode::Owner && is_listed(workdir, &entries()) => {
            // SAFETY: libgit2 reads this flag only while it opens a repository, which the lock rules out.
            let check_owner = |is_on| unsafe { git2::opts::set_verify_owner_validation(is_on) };
            check_owner(false)?;
            let opened = Repository::open(workdir);
            check_owner(true).and(opened)
        }
        opened => opened,
    }
}

/// In git's order: the system's, the user's, then the command's. A repository's own never count.
fn entries() -> Vec<String> {
    let named = |variable| env::var_os(variable).map(PathBuf::from);
    let skips_system = env::var("GIT_CONFIG_NOSYSTEM").is_ok_and(|flag| Config::parse_bool(flag).unwrap_or(false));
    let system = named("GIT_CONFIG_SYSTEM").or_else(|| Config::find_system().ok()).filter(|_| !skips_system);
    let usual = || [Config::find_xdg(), Config::find_global()].into_iter().flatten().collect();
    let global: Vec<PathBuf> = named("GIT_CONFIG_GLOBAL").map_or_else(usual, |path| vec![path]);
    let mut entries = Vec::new();
    for config in system.iter().chain(&global).filter_map(|path| Config::open(path).ok()) {
        let _ = config.multivar(KEY, None).and_then(|found| {
            found.for_each(|entry| {
                let bytes = if entry.has_value() { entry.value_bytes() } else { &[] };
                entries.push(String::from_utf8_lossy(bytes).into_owned());
            })
        });
    }
    let count = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0_usize);
    let numbered = |part, number| env::var(format!("GIT_CONFIG_{part}_{number}")).ok();
    let counted = (0..count).map_while(|number| numbered("KEY", number).zip(numbered("VALUE", number)));
    // How `git -c` hands its settings to a hook.
    let words = env::var("GIT_CONFIG_PARAMETERS").ok().and_then(|text| shlex::split(&text)).unwrap_or_default();
    let given = words.iter().filter_map(|word| word.split_once('=')).map(|(key, value)| (key.into(), value.into()));
    entries.extend(counted.chain(given).filter(|(key, _)| key.eq_ignore_ascii_case(KEY)).map(|(_, value)| value));
    entries
}

/// An empty entry cancels those before it.
fn is_listed(workdir: &Path, entries: &[String]) -> bool {
    let Ok(workdir) = workdir.canonicalize() else { return false };
    let real = |written: &str| {
        let path = match written.strip_prefix("~/") {
            Some(below) => env::home_dir()?.join(below),
            None => PathBuf::from(written.strip_prefix("%(prefix)/").unwrap_or(written)),
        };
        (path.is_absolute() || written == ".").then(|| path.canonicalize().ok())?
    };
    let names_it = |entry: &String| match entry.strip_suffix('*') {
        Some("") => true,
        Some(folder) if folder.ends_with('/') => {
            real(folder).is_some_and(|above| workdir.starts_with(&above) && workdir != above)
        }
        _ => real(entry).is_some_and(|named| named == workdir),
    };
    entries.iter().rev().take_while(|entry| !entry.is_empty()).any(names_it)
}
