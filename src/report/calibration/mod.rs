//! What a calibration found, and where it wrote it.

mod network;
mod node;

use std::path::Path;

use super::page::Page;

fn say_where(page: &mut Page, output: &Path, guesses: &[String]) {
    page.say(format!("The platform is in {}.", output.display()));
    if !guesses.is_empty() {
        page.say(format!("It still guesses {}: edit these, or calibrate further with --platform.", guesses.join(", ")));
    }
}
