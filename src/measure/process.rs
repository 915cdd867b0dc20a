//! Runs one command, under the clock or in the foreground, and hears a request to stop.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Once};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag::register_conditional_default;
use signal_hook::iterator::{Handle, Signals};

use super::orphans::Orphans;
use crate::error::{Error, Result, excerpt};

/// The first signal that came while a runner listened, or 0.
static SIGNAL: AtomicI32 = AtomicI32::new(0);
/// Between runners, signals end prever as usual.
static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The signal that interrupted a command, if one did.
pub(crate) fn interruption() -> Option<i32> {
    Some(SIGNAL.load(SeqCst)).filter(|&signal| signal != 0)
}

pub(super) struct Runner {
    /// The running command's process, or 0.
    child: Arc<AtomicI32>,
    listener: Handle,
}

fn stop(process: i32, signal: Signal) {
    if let Some(process) = Pid::from_raw(process) {
        let _ = kill_process(process, signal);
    }
}

fn unstarted(command: &Command, cause: &std::io::Error) -> Error {
    Error::new(
        format!("cannot run `{}`: {cause}", excerpt(&command.get_program().to_string_lossy())),
        "check its name and permissions; for a pipeline, run sh -c '...'",
    )
}

fn failure(name: &str, status: ExitStatus) -> String {
    let signal = || format!("signal {}", status.signal().unwrap_or(0));
    format!("`{}` failed with {}", excerpt(name), status.code().map_or_else(signal, |code| format!("exit code {code}")))
}

impl Runner {
    /// From here on, an interrupt ends the running command and not prever. A second one kills that command.
    pub(super) fn new() -> Result<Self> {
        static ONCE: Once = Once::new();
        // Under nohup the hang-up is meant to be ignored, and without a terminal none comes.
        let hang_up = std::io::IsTerminal::is_terminal(&std::io::stdout()).then_some(SIGHUP);
        let heard = || [SIGINT, SIGTERM].into_iter().chain(hang_up);
        IS_IDLE.store(false, SeqCst);
        ONCE.call_once(|| heard().for_each(|signal| _ = register_conditional_default(signal, Arc::clone(&IS_IDLE))));
        let mut signals = Signals::new(heard()).map_err(|cause| {
            Error::new(format!("cannot listen for interrupts: {cause}"), "raise the limit on open files")
        })?;
        let runner = Self { child: Arc::default(), listener: signals.handle() };
        let child = Arc::clone(&runner.child);
        std::thread::spawn(move || {
            for signal in &mut signals {
                let first = SIGNAL.compare_exchange(0, signal, SeqCst, SeqCst).is_ok();
                stop(child.load(SeqCst), if first { Signal::TERM } else { Signal::KILL });
            }
        });
        Ok(runner)
    }

    pub(super) fn signal(&self) -> Option<i32> {
        interruption()
    }

    /// Fails if an interrupt has come.
    pub(super) fn check(&self) -> Result<()> {
        self.signal().map_or(Ok(()), |_| Err(Error::new("interrupted", "nothing was written; run it again")))
    }

    fn run(&self, command: &mut Command) -> Result<ExitStatus> {
        let mut child = command.spawn().map_err(|cause| unstarted(command, &cause))?;
        self.child.store(child.id().cast_signed(), SeqCst);
        if self.signal().is_some() {
            stop(child.id().cast_signed(), Signal::TERM);
        }
        let status = child.wait();
        self.child.store(0, SeqCst);
        let status = status.map_err(|cause| unstarted(command, &cause))?;
        if !status.success() {
            // A terminal interrupts the command and prever at once, and the listener may be the later to hear.
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        Ok(status)
    }

    /// The wall time in seconds, or None if an interrupt came first. A command that fails is an error.
    pub(super) fn time(&self, name: &str, words: &[String]) -> Result<Option<f64>> {
        let mut command = Command::new(&words[0]);
        // A file never makes the command wait, as a pipe would.
        let files = tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file)));
        let (theirs, mut complaints) = files.map_err(|cause| unstarted(&command, &cause))?;
        command.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(theirs);

        let start = Instant::now();
        let status = self.run(&mut command)?;
        let elapsed = start.elapsed().as_secs_f64();
        if self.signal().is_some() {
            return Ok(None);
        } else if status.success() {
            return Ok(Some(elapsed));
        }
        Err(Error::new(
            failure(name, status) + &last_lines(&mut complaints),
            "mend the command: a failed run is never timed",
        ))
    }

    /// Runs a command that shares our terminal. If it fails or is interrupted, whatever it started ends with it.
    pub(super) fn attend(&self, command: &mut Command) -> Result<()> {
        let orphans = Orphans::adopt();
        let status = self.run(command)?;
        if status.success() && self.signal().is_none() {
            return Ok(());
        }
        orphans.end();
        let name = command.get_program().to_string_lossy();
        Err(Error::new(failure(&name, status), "see its messages above; nothing is kept of a failed run"))
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.listener.close();
        // After an interrupt prever is already on its way out, and tidies up first.
        IS_IDLE.store(self.signal().is_none(), SeqCst);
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
