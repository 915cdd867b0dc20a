//! Runs one command under the clock, and hears a request to stop.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

use crate::error::{Error, Result, excerpt};

#[derive(Default)]
struct Shared {
    /// The running command's process, or 0.
    child: AtomicI32,
    /// The first signal that came, or 0.
    signal: AtomicI32,
}

pub(super) struct Runner {
    shared: Arc<Shared>,
    listener: Handle,
}

fn stop(process: i32, signal: Signal) {
    if let Some(process) = Pid::from_raw(process) {
        let _ = kill_process(process, signal);
    }
}

impl Runner {
    /// From here on, an interrupt ends the running command and not prever. A second one kills that command.
    pub(super) fn new() -> Result<Self> {
        // Under nohup the hang-up is meant to be ignored, and without a terminal none comes.
        let hang_up = std::io::IsTerminal::is_terminal(&std::io::stdout()).then_some(SIGHUP);
        let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up)).map_err(|cause| {
            Error::new(format!("cannot listen for interrupts: {cause}"), "raise the limit on open files")
        })?;
        let runner = Self { shared: Arc::default(), listener: signals.handle() };
        let shared = Arc::clone(&runner.shared);
        std::thread::spawn(move || {
            for signal in &mut signals {
                let first = shared.signal.compare_exchange(0, signal, SeqCst, SeqCst).is_ok();
                stop(shared.child.load(SeqCst), if first { Signal::TERM } else { Signal::KILL });
            }
        });
        Ok(runner)
    }

    pub(super) fn signal(&self) -> Option<i32> {
        Some(self.shared.signal.load(SeqCst)).filter(|&signal| signal != 0)
    }

    /// The wall time in seconds, or None if an interrupt came first. A command that fails is an error.
    pub(super) fn time(&self, name: &str, words: &[String]) -> Result<Option<f64>> {
        let unstarted = |cause| {
            Error::new(
                format!("cannot run `{}`: {cause}", excerpt(&words[0])),
                "check its name and permissions; for a pipeline, run sh -c '...'",
            )
        };
        // A file never makes the command wait, as a pipe would.
        let mut complaints = tempfile::tempfile().map_err(unstarted)?;
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(complaints.try_clone().map_err(unstarted)?);

        let start = Instant::now();
        let mut child = command.spawn().map_err(unstarted)?;
        self.shared.child.store(child.id().cast_signed(), SeqCst);
        if self.signal().is_some() {
            stop(child.id().cast_signed(), Signal::TERM);
        }
        let status = child.wait();
        let elapsed = start.elapsed().as_secs_f64();
        self.shared.child.store(0, SeqCst);

        let status = status.map_err(unstarted)?;
        if !status.success() {
            // A terminal interrupts the command and prever at once, and the listener may be the later to hear.
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        if self.signal().is_some() {
            return Ok(None);
        } else if status.success() {
            return Ok(Some(elapsed));
        }
        let how = status
            .code()
            .map_or_else(|| format!("signal {}", status.signal().unwrap_or(0)), |code| format!("exit code {code}"));
        Err(Error::new(
            format!("`{}` failed with {how}{}", excerpt(name), last_lines(&mut complaints)),
            "mend the command: a failed run is never timed",
        ))
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.listener.close();
    }
}

fn last_lines(file: &mut std::fs::File) -> String {
    let mut tail = Vec::new();
    let _ = file
        .seek(SeekFrom::End(-2000))
        .or_else(|_| file.seek(SeekFrom::Start(0)))
        .and_then(|_| file.read_to_end(&mut tail));
    let text = String::from_utf8_lossy(&tail);
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(8)..]
        .iter()
        .map(|line| format!("\n  | {}", line.replace(char::is_control, " ")))
        .collect()
}
