//! What a program costs, as the kernel counts it.

use std::process::{Command, Stdio};
use std::time::Instant;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The program under test, built with the release profile.
pub const STOA: &str = env!("CARGO_BIN_EXE_stoa");

#[derive(Clone, Copy)]
pub struct Cost {
    /// In seconds.
    pub clock: f64,
    /// User and system time, in seconds.
    pub cpu: f64,
    /// The peak of resident memory.
    pub megabytes: f64,
}

/// The cells `Clock | CPU | Peak memory` of a table.
impl std::fmt::Display for Cost {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shown = |seconds: f64| match seconds {
            ..0.1 => format!("{:.0} ms", seconds * 1000.0),
            _ => format!("{seconds:.2} s"),
        };
        write!(formatter, "{} | {} | {:.0} MB", shown(self.clock), shown(self.cpu), self.megabytes)
    }
}

/// Runs a command to its end. Exit code 1 is a failed gate, and so a whole run.
pub fn cost_of(command: &mut Command) -> Result<Cost> {
    let started = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let id = child.map_err(|error| format!("cannot start {command:?}: {error}"))?.id() as libc::pid_t;
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and `wait4` writes only to the two values that it is lent.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(id, &mut status, 0, &mut usage), usage)
    };
    let clock = started.elapsed().as_secs_f64();
    if waited != id || !libc::WIFEXITED(status) || libc::WEXITSTATUS(status) > 1 {
        return Err(format!("{command:?} failed; run it to see why").into());
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    let megabytes = usage.ru_maxrss as f64 * unit / 1e6;
    Ok(Cost { clock, cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime), megabytes })
}

/// The median cost of each command. They take turns, so that a busy spell of the machine slows them alike.
pub fn medians(commands: &mut [Command], runs: usize) -> Result<Vec<Cost>> {
    let mut tries = vec![Vec::new(); commands.len()];
    for _ in 0..runs.max(1) {
        for (command, costs) in commands.iter_mut().zip(&mut tries) {
            costs.push(cost_of(command)?);
        }
    }
    let median = |costs: &[Cost], figure: fn(&Cost) -> f64| {
        let mut figures: Vec<f64> = costs.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    };
    let of = |costs: &Vec<Cost>| Cost {
        clock: median(costs, |cost| cost.clock),
        cpu: median(costs, |cost| cost.cpu),
        megabytes: median(costs, |cost| cost.megabytes),
    };
    Ok(tries.iter().map(of).collect())
}
