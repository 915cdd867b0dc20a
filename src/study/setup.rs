//! A workload and a platform that fit each other.

use std::path::Path;

use crate::error::Result;
use crate::formats::platform::Overrides;
use crate::formats::workload::Loading;
use crate::platform::Platform;
use crate::workload::Workload;

/// Loads the workload for `loading`'s ranks and parameters, and the platform, grown to hold it if it may grow.
pub(crate) fn load(
    workload: &Path,
    platform: &Path,
    loading: &Loading,
    overrides: &Overrides,
) -> Result<(Workload, Platform)> {
    // First, so that a fault in the platform shows before a long trace is read.
    let asked = Platform::load_with(platform, &Overrides { ranks: loading.ranks, ..overrides.clone() })?;
    let workload = Workload::load_with(workload, loading)?;
    let platform = match workload.ranks() {
        Some(ranks) if asked.grows && Some(ranks) != loading.ranks => {
            Platform::load_with(platform, &Overrides { ranks: Some(ranks), ..overrides.clone() })?
        }
        _ => asked,
    };
    Ok((workload, platform))
}
