//! Finds the comments of a TOML text, so that a file that is read and written again keeps them.

use std::ops::Range;
use std::sync::Arc;

/// The comment lines directly above an entry that opens its line, and the comment after one that ends it.
pub(super) fn around(text: &str, entry: Range<usize>) -> Option<Arc<str>> {
    let before = text[..entry.start].trim_end_matches('[').trim_end_matches([' ', '\t']);
    let opens_line = before.is_empty() || before.ends_with('\n');
    let above = opens_line.then(|| before.lines().rev().map_while(|line| line.trim_start().strip_prefix('#')));
    let mut lines: Vec<&str> = above.into_iter().flatten().collect();
    lines.reverse();
    let after = text[entry.end..].trim_start_matches([' ', '\t', ',']).strip_prefix('#');
    lines.extend(after.and_then(|rest| rest.lines().next()));
    (!lines.is_empty()).then(|| lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join("\n").into())
}
