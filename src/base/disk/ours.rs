//! Which files Stoa wrote, and so may replace.

use std::io::Read;
use std::path::Path;

use crate::base::source::decode_lossy;

/// Each of Stoa's documents shows what it is within this many bytes.
const OPENING_BYTES: u64 = 8192;

/// How a document begins once its white space is removed, and what else it holds.
const SIGNATURES: [(&str, &str); 14] = [
    ("##Stoa:", ""),
    ("<!--stoa-diff-comment:", ""),
    ("#Assurancepacket:", ""),
    ("digraphstoa{", ""),
    ("<svg", "class=\"picture\""),
    ("<!doctypehtml>", "·Stoareport</title>"),
    ("<!doctypehtml>", "·Stoadashboard</title>"),
    (".", ".THstoa"),
    ("{\"_provenance\":true", "\"tool\":\"stoa\""),
    // The four files of a forensic record.
    ("{\"event_id\":", "\"corroboration_state\":"),
    ("{\"entity_id\":", ""),
    ("{\"from\":", "\"corroboration_state\":"),
    ("[{\"rule_id\":", "\"evidence_refs\":"),
    ("{\"$schema\":", "\"driver\":{\"name\":\"stoa\""),
];

fn is_own_schema(name: &str) -> bool {
    ["stoa-", "assurance-packet/", "runtime-"].iter().any(|start| name.starts_with(start))
        && !name.starts_with("stoa-trace/")
}

/// Whether JSON that starts like this is a document of Stoa's.
pub fn is_own_output(start: &[u8]) -> bool {
    let start: String =
        start.iter().take(400).filter(|byte| !byte.is_ascii_whitespace()).map(|byte| *byte as char).collect();
    (start.starts_with("{\"schema_version\":") && start.contains("\"tool\":{\"name\":\"stoa\""))
        || start.strip_prefix("{\"schema\":\"").is_some_and(is_own_schema)
        || ((start.contains("\"bomFormat\":") || start.contains("sarif")) && start.contains("\"name\":\"stoa\""))
}

/// Whether a regular file holds nothing, or a document of Stoa's.
pub fn is_replaceable(path: &Path) -> std::io::Result<bool> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(OPENING_BYTES).read_to_end(&mut bytes)?;
    let opening: String = decode_lossy(&bytes).split_whitespace().collect();
    let is_empty = matches!(&*opening, "" | "{}" | "[]") && (bytes.len() as u64) < OPENING_BYTES;
    let is_signed = SIGNATURES.iter().any(|(start, mark)| opening.starts_with(start) && opening.contains(mark));
    // The Python tool's pages have other titles, and the same default names.
    let title = opening.split_once("<title>").and_then(|(_, rest)| rest.split('<').next());
    let is_named = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("stoa-"));
    if is_empty
        || is_signed
        || is_own_output(opening.as_bytes())
        || (is_named && title.is_some_and(|it| it.contains("Stoa")))
    {
        return Ok(true);
    }
    let whole = || std::fs::read(path).map(|bytes| decode_lossy(&bytes));
    Ok(match &opening {
        _ if opening.starts_with('{') => is_own_document(&whole()?),
        _ if opening.starts_with("graphLR") => whole()?.contains("legend_unapproved["),
        _ if opening.starts_with('#') => whole()?.trim_end().ends_with("<!-- stoa-diff-comment:v1 -->"),
        _ => false,
    })
}

/// For JSON whose keys another program has sorted.
fn is_own_document(text: &str) -> bool {
    #[derive(serde::Deserialize)]
    struct Header {
        schema: Option<String>,
        schema_version: Option<String>,
        tool: Option<serde_json::Value>,
    }
    serde_json::from_str::<Header>(text).is_ok_and(|Header { schema, schema_version, tool }| {
        schema.is_some_and(|name| is_own_schema(&name))
            || (schema_version.is_some() && tool.is_some_and(|tool| tool["name"] == "stoa"))
    })
}
