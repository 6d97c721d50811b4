//! Sends probes without waiting for each reply, and reads what the replies mean.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use futures_util::TryStreamExt;
use indicatif::ProgressBar;
use minijinja::context;
use tokio_postgres::{Error, SimpleQueryMessage, SimpleQueryStream};

use super::Agent;
use crate::engine::postgres::{is_fatal, render};
use crate::profile::Policy;
use crate::verify::{Claim, Reply};

/// Few enough that their transaction is over long before a watchdog would end it.
const BATCH: usize = 64;
const MOST_IN_FLIGHT: usize = 1024;
/// Each costs a quarter of a second, so a long lock on a busy table must not be waited for by all.
const MOST_LOCK_WAITS: usize = 24;

pub struct Probe {
    pub claim: Claim,
    pub reading: Reading,
    pub read_write: bool,
}

impl Probe {
    /// It may take as long as any statement, so it has a read-only transaction of its own.
    fn goes_alone(&self) -> bool {
        matches!(self.reading, Reading::Rows | Reading::Authored)
    }
}

/// How to read an error.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Plain,
    /// Reads rows, so the server's words may quote a value.
    Rows,
    /// The same, but of a table's first row, with no condition to meet.
    FirstRow,
    /// The profile author's statement, which may call anything. It goes by the agent's own search path.
    Authored,
    ViewWrite,
    Sequence,
}

/// Each connection works from its own end of a list, so that few tables have to be loaded by both.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Front,
    Back,
}

/// The probes that are still to be sent. Two connections can take from it at once.
pub struct Queue<'a> {
    probes: &'a [Probe],
    batches: RefCell<VecDeque<Vec<usize>>>,
    unsent: Cell<usize>,
    /// An error is why there is no answer yet.
    replies: RefCell<Vec<Result<Reply, &'static str>>>,
    lock_waits: Cell<usize>,
    timeout: Duration,
    progress: &'a ProgressBar,
}

const LOCKED: &str = "55P03: another session holds a lock that this statement needs";
const LOST: &str = "the connection was lost";

impl<'a> Queue<'a> {
    pub fn new(probes: &'a [Probe], policy: Option<&Policy>, progress: &'a ProgressBar) -> Self {
        progress.set_length(probes.len() as u64);
        let mut order: Vec<usize> = (0..probes.len()).collect();
        let mut batches = VecDeque::new();
        for neighbours in order.chunks_mut(BATCH) {
            neighbours.sort_by_key(|index| (!probes[*index].goes_alone(), probes[*index].read_write));
            let alike = neighbours.chunk_by(|a, b| {
                probes[*a].read_write == probes[*b].read_write && !probes[*a].goes_alone() && !probes[*b].goes_alone()
            });
            batches.extend(alike.map(Vec::from));
        }
        Self {
            probes,
            batches: RefCell::new(batches),
            replies: RefCell::new(vec![Err(LOST); probes.len()]),
            unsent: Cell::new(probes.len()),
            lock_waits: Cell::new(0),
            timeout: policy.map_or(Duration::from_secs(15), |policy| policy.limits.statement.value),
            progress,
        }
    }

    pub fn unsent(&self) -> usize {
        self.unsent.get()
    }

    /// Queues each probe that has no answer, by itself. A busy server holds brief locks all the time, so one more
    /// try is fair.
    pub fn requeue(&self) {
        let replies = self.replies.borrow();
        let unanswered =
            (0..replies.len()).filter(|index| replies[*index].is_err() && self.lock_waits.get() < MOST_LOCK_WAITS);
        *self.batches.borrow_mut() = unanswered.map(|index| vec![index]).collect();
        self.unsent.set(self.batches.borrow().len());
    }

    /// False if the connection is of no more use.
    pub async fn drain(&self, agent: &Agent, from: End) -> bool {
        let (client, timeout) = (&agent.0.client, self.timeout.as_millis() as u64);
        let envelope = |batch: bool, read_write: bool, own_path: bool| {
            render("probes/envelope.sql", context! { batch, read_write, own_path, timeout })
        };
        let opening = [false, true].map(|read_write| envelope(true, read_write, false));
        let [alone, authored] = [false, true].map(|own_path| envelope(false, false, own_path));
        let [next, end] = ["probes/next.sql", "catalog/end.sql"].map(|name| render(name, context! {}));
        let mut waiting = VecDeque::new();
        loop {
            // Refilling in bursts lets the driver put many probes in one packet.
            let window = agent.window().max(self.unsent().min(6 * MOST_IN_FLIGHT) / 6);
            let room = if waiting.len() <= window * 3 / 4 { window } else { 0 };
            while waiting.len() < room {
                let take = if from == End::Front { VecDeque::pop_front } else { VecDeque::pop_back };
                let Some(batch) = take(&mut self.batches.borrow_mut()) else { break };
                self.unsent.update(|unsent| unsent - batch.len());
                let first = &self.probes[batch[0]];
                let (mode, is_shared) = (usize::from(first.read_write), !first.goes_alone());
                if is_shared {
                    waiting.push_back((None, client.simple_query_raw(&opening[mode]).await, None));
                }
                let prefix = match first.reading {
                    _ if is_shared => &next,
                    Reading::Authored => &authored,
                    _ => &alone,
                };
                for index in batch {
                    let message = [prefix, " ", &self.probes[index].claim.statement].concat();
                    waiting.push_back((
                        Some(index),
                        client.simple_query_raw(&message).await,
                        Some(agent.0.ticket.clone()),
                    ));
                }
                waiting.push_back((None, client.simple_query_raw(&end).await, None));
            }
            let Some((index, stream, _ticket)) = waiting.pop_front() else { return true };
            let Ok(outcome) = tokio::time::timeout(self.timeout + Duration::from_secs(5), last_row_count(stream)).await
            else {
                return self.give_up("the server stopped answering, and our own deadline passed");
            };
            if outcome.as_ref().is_err_and(is_fatal) {
                return false;
            }
            let Some(index) = index else { continue };
            let reply = outcome
                .map_or_else(|error| classify(&error, self.probes[index].reading), |rows| Ok(Reply::Done { rows }));
            self.lock_waits.set(self.lock_waits.get() + usize::from(reply.is_err()));
            self.replies.borrow_mut()[index] = reply;
            self.progress.inc(1);
            if self.lock_waits.get() >= MOST_LOCK_WAITS {
                return self.give_up(LOCKED);
            }
        }
    }

    fn give_up(&self, why: &'static str) -> bool {
        self.lock_waits.set(MOST_LOCK_WAITS);
        self.batches.borrow_mut().clear();
        self.unsent.set(0);
        self.replies
            .borrow_mut()
            .iter_mut()
            .filter(|reply| matches!(reply, Err(LOST)))
            .for_each(|reply| *reply = Err(why));
        false
    }

    /// One for each probe, in order.
    pub fn into_replies(self) -> impl Iterator<Item = Reply> + use<> {
        self.replies.into_inner().into_iter().map(|reply| reply.unwrap_or_else(|why| Reply::Unclear(why.into())))
    }
}

async fn last_row_count(stream: Result<SimpleQueryStream, Error>) -> Result<u64, Error> {
    let count = |last, message| {
        std::future::ready(Ok(if let SimpleQueryMessage::CommandComplete(rows) = message { rows } else { last }))
    };
    stream?.try_fold(0, count).await
}

fn classify(error: &Error, reading: Reading) -> Result<Reply, &'static str> {
    let refusal = error.as_db_error().ok_or(LOST)?;
    let code = refusal.code().code();
    let words = match reading {
        Reading::Rows | Reading::FirstRow | Reading::Authored => format!("{code}: {}", own_words(code)),
        _ => format!("{code}: {}", refusal.message()),
    };
    Ok(match (code, reading) {
        ("55P03", _) => return Err(LOCKED),
        ("42501", _) => Reply::Denied(words),
        // The server finds a view or its column not updatable before it looks at rights.
        ("55000" | "0A000" | "428C9", Reading::ViewWrite) => Reply::Moot(format!("{code}: not updatable")),
        // These come only after the permission check.
        ("55000" | "25006" | "22003", Reading::Sequence) => {
            Reply::Permitted(format!("{code}: past the permission check"))
        }
        (_, Reading::Rows | Reading::FirstRow)
            if ["22", "42", "P0"].contains(&&code[..2]) || ["25006", "55000", "57014"].contains(&code) =>
        {
            Reply::Broken(words)
        }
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
