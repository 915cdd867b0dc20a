//! The processes that a command leaves behind. Ranks often have sessions of their own, so no group holds them all.

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

/// For a launcher to end its ranks on other nodes.
const GRACE: Duration = Duration::from_secs(3);

pub(super) struct Orphans {
    /// Children that are not the command's.
    earlier: Vec<Pid>,
}

fn children() -> Vec<Pid> {
    let us = std::process::id().to_string();
    let if_ours = |entry: fs::DirEntry| {
        let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read_to_string(entry.path().join("stat")).ok()?;
        (status.rsplit_once(')')?.1.split_whitespace().nth(1)? == us).then_some(process)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(if_ours).collect()
}

impl Orphans {
    /// From here on, a descendant that loses its parent becomes our child.
    pub(super) fn adopt() -> Self {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        Self { earlier: children() }
    }

    pub(super) fn end(self) {
        let (start, mut asked) = (Instant::now(), Vec::new());
        while start.elapsed() < 2 * GRACE {
            let left: Vec<Pid> = children().into_iter().filter(|child| !self.earlier.contains(child)).collect();
            if left.is_empty() {
                return;
            }
            for child in left {
                if start.elapsed() > GRACE {
                    let _ = kill_process(child, Signal::KILL);
                } else if !asked.contains(&child) {
                    let _ = kill_process(child, Signal::TERM);
                    asked.push(child);
                }
                let _ = waitpid(Some(child), WaitOptions::NOHANG);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
