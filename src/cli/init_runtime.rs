//! `stoa init runtime`

use std::path::Path;

use super::{Outcome, say};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::input::config::{FILE_NAME, RuntimeDimensions, RuntimeDrift};

const COLLECTOR_FILE: &str = "stoa-otel-collector.yaml";

const COLLECTOR: &str = "\
# Writes your agents' OpenTelemetry spans to a file that Stoa reads. Merge this into your collector's
# configuration, or run it alone:  otelcol-contrib --config stoa-otel-collector.yaml
# Spans can hold prompts and tool output, so keep stoa-traces/ out of version control.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:4317
      http:
        endpoint: localhost:4318

exporters:
  file/stoa:
    path: ./stoa-traces/spans.jsonl
    format: json
    append: true

service:
  pipelines:
    traces/stoa:
      receivers: [otlp]
      exporters: [file/stoa]
";

/// Add the runtime settings to stoa.toml, and write a snippet for an OpenTelemetry collector
#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = "Example:\n  stoa init runtime")]
pub struct Args {
    /// Overwrite the snippet; settings that stoa.toml already has are always kept
    #[arg(long)]
    force: bool,
}

fn settings() -> String {
    let RuntimeDrift { ratio_threshold, min_count, approval_drop } = RuntimeDrift::default();
    let RuntimeDimensions { error_rate_elevated, error_rate_moderate } = RuntimeDimensions::default();
    format!(
        "[runtime]\n\
        # Runtime findings to keep on record and not count, each as \"RT002:<agent id>\".\n\
        suppress = []\n\n\
        [runtime.drift]\n\
        # Report a share of an agent's spans that grows or shrinks by this factor,\n\
        ratio_threshold = {ratio_threshold:?}\n\
        # if it was observed at least this often.\n\
        min_count = {min_count}\n\
        # Report an approval rate that falls by this much.\n\
        approval_drop = {approval_drop:?}\n\n\
        [runtime.dimensions]\n\
        # The error rates at which conduct variability is elevated, and moderate.\n\
        error_rate_elevated = {error_rate_elevated:?}\n\
        error_rate_moderate = {error_rate_moderate:?}\n"
    )
}

pub fn run(args: Args) -> Result<Outcome> {
    let (config, collector) = (Path::new(FILE_NAME), Path::new(COLLECTOR_FILE));
    if config.is_symlink() {
        return Err(Error::in_file(FILE_NAME, None, "is a link; run this command in the folder that holds the file"));
    }
    let existing = if config.exists() { disk::read_text(config)? } else { String::new() };
    let mut report = if disk::parse_toml::<toml::Table>(FILE_NAME, &existing)?.contains_key("runtime") {
        format!("Kept {FILE_NAME}: it already has [runtime]\n")
    } else {
        let gap = if existing.trim().is_empty() { "" } else { "\n\n" };
        disk::write(config, format!("{}{gap}{}", existing.trim_end(), settings()))?;
        format!("Added [runtime] to {FILE_NAME}\n")
    };
    if collector.exists() && !args.force {
        report += &format!("Kept {COLLECTOR_FILE}: --force overwrites it\n");
    } else {
        disk::write(collector, COLLECTOR)?;
        report += &format!("Wrote {COLLECTOR_FILE}\n");
    }
    report += "\nNext: make the folder stoa-traces, send your agents' spans to the collector, and run\n  \
        stoa scan . --with-runtime stoa-traces\n";
    say(&report)?;
    Ok(Outcome::Passed)
}
