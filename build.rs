//! Lists the library data files, so that adding one needs no Rust.

use std::path::{Path, PathBuf};

fn main() -> std::io::Result<()> {
    let mut files = Vec::new();
    for folder in ["python", "typescript", "services"] {
        let folder = Path::new("src/analysis/libraries").join(folder);
        println!("cargo::rerun-if-changed={}", folder.display());
        for entry in folder.read_dir()? {
            files.push(entry?.path().to_string_lossy().replace('\\', "/"));
        }
    }
    files.retain(|file| file.ends_with(".toml"));
    files.sort();
    let entry =
        |file: &String| format!("({file:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?}))),\n");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    std::fs::write(out.join("libraries.rs"), format!("&[{}]", files.iter().map(entry).collect::<String>()))
}
