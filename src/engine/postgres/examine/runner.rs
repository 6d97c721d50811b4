//! Sends probes down one connection without waiting for each reply, and reads what the replies mean.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::TryStreamExt;
use indicatif::ProgressBar;
use minijinja::context;
use tokio_postgres::{Error, SimpleQueryMessage, SimpleQueryStream};

use super::Agent;
use crate::engine::postgres::{describe_error, render};
use crate::profile::Policy;
use crate::verify::{Claim, Reply};

const IN_FLIGHT: usize = 2048;
/// Each costs a quarter of a second, so a long lock on a busy table must not be waited for by all.
const MOST_LOCK_WAITS: usize = 24;

pub struct Probe {
    pub claim: Claim,
    pub reading: Reading,
    pub read_write: bool,
    /// Rolled back, should it succeed against expectation.
    pub discard: bool,
    /// Resolves names by the agent's own search path.
    pub own_path: bool,
}

/// How to read an error.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Plain,
    /// Reads rows, so the server's words may quote a value.
    Rows,
    /// The profile author's statement, which may call anything.
    Authored,
    ViewWrite,
    Sequence,
}

/// One reply for each probe, in order. Closes the connection.
pub async fn run(agent: Agent, probes: &[Probe], policy: Option<&Policy>, progress: &ProgressBar) -> Vec<Reply> {
    progress.set_message("trying statements");
    progress.set_length(probes.len() as u64);
    let timeout = policy.map_or(Duration::from_secs(15), |policy| policy.limits.statement.value);
    let mut runner = Runner { agent, timeout, lock_waits: 0, progress };
    let mut replies = runner.send(probes.iter()).await;
    // A busy server holds brief locks all the time, so one more try is fair.
    let blocked: Vec<usize> = (0..probes.len()).filter(|index| replies[*index].is_none()).collect();
    for (index, reply) in blocked.iter().zip(runner.send(blocked.iter().map(|index| &probes[*index])).await) {
        replies[*index] = reply;
    }
    runner.agent.0.close().await;
    replies
        .into_iter()
        .map(|reply| {
            reply.unwrap_or_else(|| {
                Reply::Unclear("55P03: another session holds a lock that this statement needs".into())
            })
        })
        .collect()
}

struct Runner<'a> {
    agent: Agent,
    timeout: Duration,
    lock_waits: usize,
    progress: &'a ProgressBar,
}

impl Runner<'_> {
    /// `None` for a probe that a lock kept from an answer.
    async fn send<'p>(&mut self, probes: impl ExactSizeIterator<Item = &'p Probe>) -> Vec<Option<Reply>> {
        let (total, timeout) = (probes.len(), self.timeout.as_millis() as u64);
        let envelope = |read_write: bool, own_path: bool| {
            render("probes/envelope.sql", context! { read_write, own_path, timeout })
        };
        let envelopes = [false, true].map(|read_write| [false, true].map(|own_path| envelope(read_write, own_path)));
        let discard = render("probes/discard.sql", context! {});
        let (mut probes, mut waiting, mut replies) = (probes.peekable(), VecDeque::new(), Vec::with_capacity(total));
        while self.lock_waits < MOST_LOCK_WAITS {
            // Refilling in bursts lets the driver put many probes in one packet.
            let room = if waiting.len() <= IN_FLIGHT / 2 { IN_FLIGHT - waiting.len() } else { 0 };
            for probe in probes.by_ref().take(room) {
                let envelope = &envelopes[usize::from(probe.read_write)][usize::from(probe.own_path)];
                let message =
                    [envelope.as_str(), " ", &probe.claim.statement, if probe.discard { &discard } else { "" }]
                        .concat();
                waiting.push_back((probe.reading, self.agent.0.client.simple_query_raw(&message).await));
            }
            let Some((reading, stream)) = waiting.pop_front() else { break };
            let Ok(outcome) = tokio::time::timeout(self.timeout + Duration::from_secs(5), last_row_count(stream)).await
            else {
                replies.resize(
                    total,
                    Some(Reply::Unclear("the server stopped answering, and our own deadline passed".into())),
                );
                self.lock_waits = MOST_LOCK_WAITS;
                break;
            };
            let reply = outcome.map_or_else(|error| classify(&error, reading), |rows| Some(Reply::Done { rows }));
            self.lock_waits += usize::from(reply.is_none());
            self.progress.inc(1);
            replies.push(reply);
        }
        replies.resize(total, None);
        replies
    }
}

async fn last_row_count(stream: Result<SimpleQueryStream, Error>) -> Result<u64, Error> {
    let count = |last, message| {
        std::future::ready(Ok(if let SimpleQueryMessage::CommandComplete(rows) = message { rows } else { last }))
    };
    stream?.try_fold(0, count).await
}

fn classify(error: &Error, reading: Reading) -> Option<Reply> {
    let Some(refusal) = error.as_db_error() else { return Some(Reply::Unclear("the connection was lost".into())) };
    let code = refusal.code().code();
    let words = match reading {
        Reading::Rows | Reading::Authored => format!("{code}: {}", own_words(code)),
        _ => format!("{code}: {}", refusal.message()),
    };
    Some(match (code, reading) {
        ("55P03", _) => return None,
        ("42501", _) => Reply::Denied(words),
        // The server finds a view or its column not updatable before it looks at rights.
        ("55000" | "0A000" | "428C9", Reading::ViewWrite) => Reply::Moot(format!("{code}: not updatable")),
        // These come only after the permission check.
        ("55000" | "25006" | "22003", Reading::Sequence) => {
            Reply::Permitted(format!("{code}: past the permission check"))
        }
        (_, Reading::Rows)
            if ["22", "42", "P0"].contains(&&code[..2]) || ["25006", "55000", "57014"].contains(&code) =>
        {
            Reply::Broken(words)
        }
        _ if refusal.severity() == "FATAL" => Reply::Unclear(describe_error(error)),
        _ => Reply::Unclear(words),
    })
}

fn own_words(code: &str) -> &'static str {
    match (code, &code[..2]) {
        ("42501", _) => "permission denied",
        ("42601", _) => "a syntax error, or a kind of statement that cannot be planned without running it",
        ("42703", _) => "a column does not exist",
        ("42P01" | "3F000", _) => "a table does not exist",
        ("42883", _) => "a function or operator does not exist",
        ("25006", _) => "it tries to write",
        ("55000", _) => {
            "the object is not ready, such as an unpopulated materialized view or a view that is not updatable"
        }
        ("57014", _) => "cancelled at the statement timeout",
        (_, "22") => "a value could not be converted or computed",
        (_, "P0") => "a routine raised an error",
        _ => "the server raised an error",
    }
}
