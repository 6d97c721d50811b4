//! The errors that callers branch on. Every other error means "no verdict".

/// The profile or the arguments are at fault, and trying again will not help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

pub fn bad_input(message: impl Into<String>) -> anyhow::Error {
    BadInput(message.into()).into()
}

/// A migration cannot run while a view depends on what it changes.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BlockedByView(pub String);
