//! Compressed files, and links.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{desk, output, stoa_trace};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

const GATE: [&str; 7] = ["runtime", "drift", "traces", "--registry", "registry.json", "--fail-on-drift", "high"];

#[test]
fn a_rotated_file_is_read_in_all_its_parts_and_cited_as_it_is_stored() {
    let trace = stoa_trace(&[json!({}), json!({}), json!({})]);
    let (first, second) = trace.split_at(trace.len() / 2);
    let packed = [gzip(first), gzip(second)].concat();
    let project = desk("");
    project.write("traces/a.jsonl.1.gz", &packed);
    project.write("traces/a.jsonl.2.gz", gzip(""));
    assert_eq!(output(&project, "analyze")["window"]["span_count"], 3);
    project.stoa(&["runtime", "baseline", "traces", "--registry", "registry.json"]).exits(0);
    project.stoa(&GATE).exits(0);

    project.stoa(&["runtime", "timeline", "traces", "--out", "case"]).exits(0);
    let digest: String = Sha256::digest(&packed).iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(project.read("case/events.jsonl").matches(&digest).count(), 3);
}

#[test]
fn a_cut_file_gives_the_spans_before_the_cut_and_stops_a_gate() {
    let packed = gzip(&stoa_trace(&[json!({}), json!({})]));
    let project = desk(&stoa_trace(&[json!({"trace_id": "u"})]));
    project.stoa(&["runtime", "baseline", "traces", "--registry", "registry.json"]).exits(0);
    // Within the checksum, within the last span, and within the header.
    for (kept, spans, says) in [(packed.len() - 4, 3, "b.gz:4"), (packed.len() - 30, 2, "b.gz:3"), (3, 1, "damaged")] {
        project.write("traces/b.gz", &packed[..kept]);
        assert_eq!(output(&project, "analyze")["window"]["span_count"], spans);
        project.stoa(&GATE).exits(2).says(says);
    }
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_within_its_folder_or_where_it_is_named() {
    let project = desk(&stoa_trace(&[json!({})]));
    project.write("private/b.jsonl", stoa_trace(&[json!({"trace_id": "u", "tool": "PRIVATE"})]));
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, project.path(name)).unwrap();
    link("a.jsonl", "traces/latest");
    let header = &output(&project, "analyze")["header"];
    assert_eq!([&header["files_read"], &header["files_skipped"]], [1, 0]);

    link("../private/b.jsonl", "traces/file");
    link("../private", "traces/folder");
    let analyze = |traces| project.stoa(&["runtime", "analyze", traces, "--out", "-"]).exits(0);
    analyze("traces").never_says("PRIVATE").says("file: skipped: a link").says("folder: skipped: a link");
    analyze("traces/file").says("PRIVATE");
    analyze("traces/folder").says("PRIVATE");
}
