//! Results go to stdout, and everything else to stderr.

use std::io::{ErrorKind, IsTerminal, Write};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::error::bad_input;

/// A reader that stops early, as `head` does, must not change the exit code.
pub fn print(text: &str) -> Result<()> {
    let written = if text.contains('\x1b') {
        anstream::stdout().write_all(text.as_bytes())
    } else {
        std::io::stdout().write_all(text.as_bytes())
    };
    written
        .and_then(|()| std::io::stdout().flush())
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error.into()) })
}

/// Draws only on a terminal.
pub fn progress() -> ProgressBar {
    if !std::io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{spinner} {elapsed} {prefix}{msg} ({pos} tried)")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

pub async fn confirm(question: &str) -> Result<bool> {
    eprint!("{question} [y/N] ");
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next().transpose()).await??;
    let answer =
        answer.ok_or_else(|| bad_input("there is nobody to ask, and nothing was changed; pass --yes to go ahead"))?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}
