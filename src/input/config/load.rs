//! Finding `stoa.toml`, and the checks that its types cannot make.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Config;
use crate::base::disk::{cause, parse_toml, read_text};
use crate::base::error::{Error, Result};

use crate::base::vocabulary::nearest;

pub const FILE_NAME: &str = "stoa.toml";

/// Names an id that is no rule's, with the one that was likely meant.
pub fn unknown_rule<'a>(id: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(id, known) {
        Some(meant) => format!("unknown rule `{id}`; did you mean `{meant}`?"),
        None => format!("unknown rule `{id}`; `stoa rules` lists them"),
    }
}

impl Config {
    /// Reads the `named` file, else `stoa.toml` in `root`, else gives the defaults.
    pub fn load(root: &Path, named: Option<&Path>, rule_ids: &[&str]) -> Result<Self> {
        let path = named.map_or_else(|| root.join(FILE_NAME), Path::to_path_buf);
        if named.is_none() && path.symlink_metadata().is_err() {
            return Ok(Self::default());
        }
        let shown = path.strip_prefix(".").unwrap_or(&path).display().to_string();
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let boundary = boundary(root, folder);
        if named.is_none() {
            confine(&path, boundary.as_deref()).map_err(|problem| Error::in_file(&shown, None, problem))?;
        }
        let text = read_text(&path)?;
        let mut config: Self = parse_toml(&shown, &text)?;
        let checker = Checker { shown: &shown, text: &text, rule_ids, folder, boundary };
        checker.rules(&mut config)?;
        checker.numbers(&config)?;
        checker.paths(&mut config)?;
        Ok(config)
    }
}

/// The repository that a configuration in `folder` belongs to. One kept elsewhere is the user's own.
fn boundary(root: &Path, folder: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    let checkout = folder.ancestors().find(|ancestor| ancestor.join(".git").exists());
    checkout.map(Path::to_path_buf).or_else(|| root.canonicalize().ok().filter(|root| folder.starts_with(root)))
}

fn confine(path: &Path, boundary: Option<&Path>) -> std::result::Result<(), String> {
    let real = path.canonicalize().map_err(|error| format!("cannot be opened: {}", cause(&error)))?;
    if boundary.is_some_and(|boundary| !real.starts_with(boundary) || real.starts_with(boundary.join(".git"))) {
        return Err("leads outside the repository; move the file inside it".into());
    }
    if real.is_file() || real.is_dir() { Ok(()) } else { Err("is not a regular file".into()) }
}

struct Checker<'a> {
    shown: &'a str,
    text: &'a str,
    rule_ids: &'a [&'a str],
    folder: &'a Path,
    boundary: Option<PathBuf>,
}

impl Checker<'_> {
    /// An error at the first line that holds `word` outside a comment.
    fn error(&self, word: &str, problem: impl std::fmt::Display) -> Error {
        let is_live = |line: &str| line.find(word).is_some_and(|at| !line[..at].contains('#'));
        let line = self.text.lines().zip(1..).find(|(line, _)| is_live(line));
        Error::in_file(self.shown, line.map(|(_, number)| number), problem)
    }

    fn rule_id(&self, written: &str) -> Result<String> {
        let id = written.trim().to_uppercase();
        if self.rule_ids.contains(&id.as_str()) {
            return Ok(id);
        }
        Err(self.error(written, unknown_rule(written, self.rule_ids.iter().copied())))
    }

    fn by_rule<T>(&self, table: &mut BTreeMap<String, T>) -> Result<()> {
        let entries = std::mem::take(table).into_iter();
        *table = entries.map(|(id, value)| Ok((self.rule_id(&id)?, value))).collect::<Result<_>>()?;
        Ok(())
    }

    fn rules(&self, config: &mut Config) -> Result<()> {
        self.by_rule(&mut config.severity)?;
        self.by_rule(&mut config.rules)?;
        for id in &mut config.gate.additional_rules.0 {
            *id = self.rule_id(id)?;
        }
        for entry in &mut config.runtime.suppress.0 {
            let Some((id, agent)) = entry
                .split_once(':')
                .filter(|(id, agent)| id.to_uppercase().starts_with("RT") && !agent.trim().is_empty())
            else {
                return Err(self.error(
                    entry,
                    format!("`{entry}` must name a runtime rule and an agent, as in `RT002:<agent id>`"),
                ));
            };
            *entry = format!("{}:{}", self.rule_id(id)?, agent.trim());
        }
        for (id, setting) in &config.rules {
            let options =
                [("pii_terms", &setting.0.pii_terms, "AI004"), ("allowed_hosts", &setting.0.allowed_hosts, "AI006")];
            if let Some((key, _, owner)) = options.iter().find(|(_, words, owner)| !words.is_empty() && owner != id) {
                return Err(self.error(key, format!("`{key}` belongs under [rules.{owner}], not [rules.{id}]")));
            }
        }
        Ok(())
    }

    fn numbers(&self, config: &Config) -> Result<()> {
        let (drift, rates) = (&config.runtime.drift, &config.runtime.dimensions);
        let is_share = |value| (0.0..=1.0).contains(&value);
        let checks = [
            ("max_file_bytes", (1..=1_000_000_000).contains(&config.max_file_bytes), "from 1 to 1000000000"),
            ("ratio_threshold", drift.ratio_threshold >= 1.0, "1 or more"),
            ("approval_drop", is_share(drift.approval_drop), "from 0 to 1"),
            ("error_rate_elevated", is_share(rates.error_rate_elevated), "from 0 to 1"),
            ("error_rate_moderate", is_share(rates.error_rate_moderate), "from 0 to 1"),
        ];
        match checks.iter().find(|(_, holds, _)| !holds) {
            Some((key, _, range)) => Err(self.error(key, format!("`{key}` must be {range}"))),
            None => Ok(()),
        }
    }

    fn resolve(&self, written: &str) -> Result<PathBuf> {
        let path = self.folder.join(written.replace('\\', "/"));
        confine(&path, self.boundary.as_deref()).map_err(|why| self.error(written, format!("`{written}` {why}")))?;
        Ok(path.strip_prefix(".").unwrap_or(&path).to_path_buf())
    }

    /// Also replaces each folder of library files by the files in it.
    fn paths(&self, config: &mut Config) -> Result<()> {
        for path in [&mut config.dimensions.taxonomy, &mut config.crosswalk.path].into_iter().flatten() {
            *path = self.resolve(&path.to_string_lossy())?;
        }
        let mut files = Vec::new();
        for written in config.libraries.paths.iter() {
            let path = self.resolve(written)?;
            let Ok(entries) = path.read_dir() else {
                files.push(path);
                continue;
            };
            let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
            let mut names: Vec<String> = names.filter(|name| name.ends_with(".toml")).collect();
            if names.is_empty() {
                return Err(self.error(written, format!("the folder `{written}` holds no .toml file")));
            }
            names.sort();
            for name in names {
                files.push(self.resolve(&format!("{}/{name}", written.trim_end_matches('/')))?);
            }
        }
        config.libraries.paths.0 = files.iter().map(|file| file.to_string_lossy().into_owned()).collect();
        Ok(())
    }
}
