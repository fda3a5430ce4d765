//! Paths below the scanned folder: relative, with `/`.

pub fn parent(path: &str) -> &str {
    &path[..last_slash(path).unwrap_or(0)]
}

pub fn file_name(path: &str) -> &str {
    &path[last_slash(path).map_or(0, |at| at + 1)..]
}

/// Names are short, and `rfind` costs more to start than to finish.
fn last_slash(path: &str) -> Option<usize> {
    path.bytes().rposition(|byte| byte == b'/')
}

/// The folders above a path, nearest first, ending with the scanned folder.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(parent(path)), |folder| (!folder.is_empty()).then(|| parent(folder)))
}

/// A path from a folder, with `.` and `..` resolved. One that leaves the scanned folder keeps its `..`.
pub fn join(folder: &str, relative: &str) -> String {
    let is_plain =
        |path: &str| path.as_bytes().split(|byte| *byte == b'/').all(|part| !matches!(part, b"" | b"." | b".."));
    if is_plain(folder) && is_plain(relative) {
        return [folder, "/", relative].concat();
    }
    let mut joined = String::with_capacity(folder.len() + 1 + relative.len());
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if !matches!(file_name(&joined), "" | "..") => joined.truncate(parent(&joined).len()),
            _ => joined.extend([if joined.is_empty() { "" } else { "/" }, part]),
        }
    }
    joined
}

/// How many leading folders two paths share.
pub fn shared_depth(one: &str, other: &str) -> usize {
    one.split('/').zip(other.split('/')).take_while(|(left, right)| left == right).count()
}

/// A file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

pub fn is_under(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

/// A path relative to `folder` as one relative to the scanned folder, unless it leads outside.
pub fn join_inside(folder: &str, relative: &str) -> Option<String> {
    let path = join(folder, &relative.replace('\\', "/"));
    (!relative.starts_with('/') && path.split('/').next() != Some("..")).then_some(path)
}

/// Whether a path below the scanned folder belongs to tests.
pub fn is_test_path(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    folders.split('/').any(|folder| matches!(folder, "test" | "tests" | "__tests__" | "fixtures" | "testdata"))
        || name.starts_with("test_")
        || name == "conftest.py"
        || stem.ends_with("_test")
        || stem.split('.').skip(1).any(|part| matches!(part, "test" | "spec"))
}

/// `place` is a file, or a folder that ends in `/`.
pub fn is_at_or_under(path: &str, place: &str) -> bool {
    path == place.trim_end_matches('/') || (place.ends_with('/') && path.starts_with(place))
}
