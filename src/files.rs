//! Reading text from files, and writing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::error::{Error, Result};

/// Of the name of a file that is still being written.
pub(crate) const DRAFT_PREFIX: &str = ".prever-";

/// The text of a file: UTF-8, or UTF-16 with a byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|cause| unreadable(path, &cause))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Error {
    Error::new(format!("cannot read this file: {cause}"), "check its path, its permissions and that it is whole")
        .at(path.display())
}

/// Writes beside `path` and then renames, so that a failure leaves any earlier file as it was.
pub(crate) fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // `File::create_new` gives the permissions of an ordinary file, not the private ones of a temporary one.
        let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(folder, |at| File::create_new(at))?;
        let mut out = BufWriter::new(&mut draft);
        write(&mut out)?;
        out.flush()?;
        drop(out);
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    attempt().map_err(|cause| {
        Error::new(format!("cannot write this file: {cause}"), "check that its folder exists and has room")
            .at(path.display())
    })
}

/// Spreadsheets run a cell that starts like a formula; an apostrophe keeps it text.
pub(crate) fn inert(cell: &str) -> String {
    let like_formula = cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    if like_formula { format!("'{cell}") } else { cell.to_owned() }
}
