//! Addresses such as `module.desk["a.b"].aws_iam_role.this[0]`.

const MAX_MODULE_DEPTH: usize = 64;

/// An address's or a reference's names, each with its `[key]`.
pub fn segments(address: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let is_separator = |character| {
        is_quoted ^= character == '"';
        character == '.' && !is_quoted
    };
    address.split(is_separator).collect()
}

pub fn without_key(address: &str) -> &str {
    let last = segments(address).pop().unwrap_or_default();
    &address[..address.len() - last.len() + last.find('[').unwrap_or(last.len())]
}

/// The addresses of the module instances that hold a resource, from the outermost.
pub fn module_prefixes(address: &str) -> Vec<&str> {
    let (segments, mut end) = (segments(address), 0);
    let calls = segments.chunks_exact(2).take_while(|pair| pair[0] == "module").take(MAX_MODULE_DEPTH);
    calls
        .map(|pair| {
            end += pair[0].len() + pair[1].len() + 2;
            &address[..end - 1]
        })
        .collect()
}
