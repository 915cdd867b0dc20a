//! Our own table: `size_B` and `time_s`, and optionally `kind` and `locality`.

use super::{Blank, Kind, Locality, Measurements, Printout, Series, Timing};
use crate::error::{Error, Result};
use crate::table::Table;

const KINDS: [Kind; 7] =
    [Kind::PingPong, Kind::Send, Kind::Isend, Kind::Receive, Kind::Exchange, Kind::Stream, Kind::TwoWayStream];
const LOCALITIES: [(&str, Locality); 2] = [("inside", Locality::Inside), ("between", Locality::Between)];

pub(super) fn read(printout: &Printout, blank: Blank, into: &mut Measurements) -> Result<Vec<Series>> {
    let table = Table::parse(&printout.text, &printout.file, &["size_B", "time_s"])?;
    if table.column("size_B").is_err() && table.column("time_s").is_err() {
        let remedy = "give a table with the columns size_B and time_s, or the output of OSU, the Intel MPI Benchmarks, \
                      NetPIPE, HPC Challenge or SimGrid's calibration";
        return Err(printout.error("this file holds no message timings in a known format", remedy));
    }
    into.warnings.extend_from_slice(table.notes());
    let (sizes, times) = (table.numbers("size_B")?.values, table.numbers("time_s")?.values);
    let kinds = KINDS;
    let kinds: Vec<(&str, &Kind)> = kinds.iter().map(|kind| (kind.name(), kind)).collect();
    let (kind_column, locality_column) = (table.column("kind").ok(), table.column("locality").ok());
    let mut all: Vec<Series> = Vec::new();
    for (row, (bytes, seconds)) in sizes.into_iter().zip(times).enumerate() {
        if bytes < 0.0 || seconds <= 0.0 {
            let problem = if bytes < 0.0 { "the size is negative" } else { "the time is not above zero" };
            return Err(Error::new(problem, "correct this row or remove it").at(table.place(row)));
        }
        let kind = word(&table, row, kind_column, "kind", &kinds)?.unwrap_or(&Kind::PingPong);
        let mut new = Series { ranks: Some(2), ..blank("CSV", kind.clone()) };
        new.locality = word(&table, row, locality_column, "locality", &LOCALITIES)?.unwrap_or(new.locality);
        let at = all.iter().position(|old| (&old.kind, old.locality) == (kind, new.locality)).unwrap_or(all.len());
        if at == all.len() {
            all.push(new);
        }
        all[at].timings.push(Timing { bytes, seconds });
    }
    Ok(all)
}

fn word<T: Copy>(
    table: &Table,
    row: usize,
    column: Option<usize>,
    what: &str,
    words: &[(&str, T)],
) -> Result<Option<T>> {
    let Some(cell) = column.map(|column| table.cell(row, column)) else { return Ok(None) };
    let known = words.iter().find(|word| word.0.eq_ignore_ascii_case(cell)).map(|word| Some(word.1));
    known.ok_or_else(|| Error::unknown(what, cell, words.iter().map(|word| word.0)).at(table.place(row)))
}
