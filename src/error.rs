//! The one kind of error that callers branch on. Every other error means "no verdict".

/// The profile or the arguments are at fault, and trying again will not help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

pub fn bad_input(message: impl Into<String>) -> anyhow::Error {
    BadInput(message.into()).into()
}
