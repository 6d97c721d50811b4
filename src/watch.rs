//! Makes the time limits real. Any role can lift its own timeout, but none can stop another from ending it.

use std::time::Duration;

use anyhow::Result;
use chrono::{SubsecRound, Utc};

use crate::engine::Url;
use crate::profile::Policy;

const PAUSE: Duration = Duration::from_millis(100);
/// The server's own timeout gets this long to cancel a statement more gently first.
pub const GRACE: Duration = Duration::from_millis(100);

/// Runs until it is dropped. Only the first connection's failure is fatal.
pub async fn watch(admin: &Url, policy: &Policy, mut log: impl FnMut(serde_json::Value) -> Result<()>) -> Result<()> {
    let engine = policy.engine.engine();
    let mut say = |event: &str, mut line: serde_json::Value| {
        line["time"] = serde_json::json!(Utc::now().trunc_subsecs(3));
        line["event"] = event.into();
        line["role"] = policy.role.value.clone().into();
        log(line)
    };
    let mut watcher = engine.watcher(admin, policy).await?;
    loop {
        say("watching", serde_json::json!({}))?;
        let failure = loop {
            match tokio::time::timeout(Duration::from_secs(5), watcher.sweep()).await {
                Ok(Ok(ended)) => ended.iter().try_for_each(|ended| say("ended", serde_json::json!(ended)))?,
                Ok(Err(error)) => break format!("{error:#}"),
                Err(_) => break "the server did not answer within 5 s".into(),
            }
            tokio::time::sleep(PAUSE).await;
        };
        let mut last = failure;
        say("interrupted", serde_json::json!({"error": last}))?;
        watcher = loop {
            tokio::time::sleep(PAUSE * 3).await;
            match engine.watcher(admin, policy).await.map_err(|error| format!("{error:#}")) {
                Ok(watcher) => break watcher,
                Err(error) if error == last => {}
                Err(error) => {
                    say("interrupted", serde_json::json!({"error": error}))?;
                    last = error;
                }
            }
        };
    }
}
