//! Logs in as the agent, and gathers both kinds of evidence.

mod battery;
mod boundary;
mod elsewhere;
mod limits;
mod runner;
mod targets;
mod timed;

use std::time::Duration;

use anyhow::Result;
use futures_util::join;
use indexmap::IndexSet;
use tokio_postgres::error::SqlState;

use self::targets::Targets;
use super::access::{Access, Allowance, findings, role_object};
use super::catalog::{self, Catalog, Purpose};
use super::connect::ConnectError;
use super::{Address, Session};
use crate::profile::Policy;
use crate::report::{CheckResult, Evidence, Server};
use crate::sql::{QualifiedName, display_name};
use crate::verify::{Check, Examination, Ledger, Options, Outcome};

/// A real login as the agent. Probes accept no other connection.
pub struct Agent(pub Session);

impl Agent {
    /// A connection that we have just closed may hold its slot for a moment longer.
    pub async fn log_in(address: &Address) -> Result<Self, ConnectError> {
        for pause in [5, 20, 100, 400] {
            match Session::open(address).await {
                Err(error) if error.code == Some(SqlState::TOO_MANY_CONNECTIONS) => {
                    tokio::time::sleep(Duration::from_millis(pause)).await
                }
                outcome => return outcome.map(Self),
            }
        }
        Session::open(address).await.map(Self)
    }
}

/// The checks that the catalog decides for every object at once.
const DECIDED_BY_CATALOG: &[Check] = {
    use Check::*;
    &[
        WriteView,
        WriteTable,
        HiddenTable,
        HiddenColumn,
        Sequences,
        CreateObjects,
        TempTables,
        LargeObjects,
        LargeObjectData,
        DefinerRoutines,
        NativeRoutines,
        UnlistedRoutines,
        ServerFiles,
        SignalBackends,
        AdminFunctions,
        SystemCatalogs,
        RoleMembership,
        RoleAttributes,
        Ownership,
        GrantOption,
        DefaultPrivileges,
        ForeignServers,
        Parameters,
        OtherDatabases,
        SchemaUsage,
        OtherRights,
        AdvisoryLocks,
        DoBlocks,
        WalMessages,
    ]
};

/// With no profile, the claim is that the login is read-only and time-limited.
pub async fn examine(address: &Address, policy: Option<&Policy>, options: &Options) -> Result<Examination> {
    options.progress.set_message("reading the catalog");
    let agent = Agent::log_in(address).await?;
    let mut catalog = catalog::read(&agent.0, Purpose::Examine(policy)).await?;
    let mut examination = Examination {
        server: Server {
            engine: "postgres".into(),
            version: catalog.server.version.clone(),
            standby: catalog.server.standby,
            ..Server::default()
        },
        role: policy.map_or(&catalog.server.login, |policy| &policy.role.value).clone(),
        database: catalog.server.database.clone(),
        ..Examination::default()
    };
    let mut ledger = Ledger::default();
    ledger.record(identity(&catalog, &examination.role));
    if catalog.server.login != examination.role {
        agent.0.close().await;
        return Ok(Examination { results: ledger.into_results(), ..examination });
    }

    let (login, allowance) = (examination.role.clone(), Allowance::of(policy));
    let targets = Targets::choose(&Access::of(&login, &catalog, &allowance), policy, options.exhaustive);
    catalog.columns = catalog::read_columns(&agent.0, &targets.with_all_columns(), &targets.closed, true).await?;

    let access = Access::of(&login, &catalog, &allowance);
    let exposures = access.exposures();
    let (entrances, here): (Vec<_>, Vec<_>) =
        exposures.iter().partition(|exposure| exposure.check == Check::OtherDatabases);
    findings(&access, here).into_iter().for_each(|finding| ledger.record(finding));
    let matching_views = policy.map(|policy| boundary::check(policy, &access, &mut ledger)).unwrap_or_default();
    let bounds = limits::check(&access, policy, &mut ledger);
    let probes = battery::assemble(&access, policy, &targets, &matching_views, &mut ledger, options.exhaustive);

    let sleep = timed::Sleep::plan(&access, policy, bounds.statement, options.wait, &mut ledger);
    // The second connection opens first. With a limit of one it is refused, and the sleep waits its turn.
    let second = if sleep.is_some() { Session::open(address).await.ok().map(Agent) } else { None };
    let deferred = second.is_none();
    let beside = async { Some(sleep.as_ref()?.run(second?, &options.progress).await) };
    let rest = async {
        let look_elsewhere = || elsewhere::check(address, &access, policy, &entrances, &options.progress);
        // With no sleep, the second connection is free for this. If it was refused, the work waits its turn.
        let early = async { if sleep.is_none() { Some(look_elsewhere().await) } else { None } };
        let (replies, early) = join!(runner::run(agent, &probes, policy, &options.progress), early);
        let other_databases =
            match early.filter(|results| results.iter().all(|result| result.outcome != Outcome::Unproven)) {
                Some(results) => results,
                None => look_elsewhere().await,
            };
        (replies, other_databases, timed::lifted(address, policy, options).await)
    };
    let (slept, (replies, other_databases, lifted)) = join!(beside, rest);
    let slept = match &sleep {
        Some(sleep) if deferred => Some(sleep.log_in_and_run(address, &options.progress).await),
        _ => slept,
    };

    probes.into_iter().zip(replies).for_each(|(probe, reply)| ledger.settle(probe.claim, reply));
    other_databases.into_iter().chain(slept).chain(lifted).for_each(|result| ledger.record(result));
    let unlimited = access.is_superuser();
    for check in DECIDED_BY_CATALOG {
        let (outcome, observed) = if unlimited {
            (Outcome::Skipped, "a superuser needs no grant")
        } else {
            (Outcome::Pass, "the catalog shows no such right, by any path")
        };
        ledger.record_unless_found(CheckResult::new(*check, outcome, role_object(&login), observed));
    }
    examination.readable = targets::readable(&access, policy, &targets);
    examination.samplable = targets::samplable(&catalog, &examination.readable, &matching_views);
    examination.roles = access.reach.roles().skip(1).map(|role| display_name(role).into_owned()).collect();
    if let Some(policy) = policy {
        let sources = examination.readable.iter().flat_map(|readable| &readable.sources).map(|source| &source.object);
        let used: IndexSet<&String> =
            examination.readable.iter().map(|readable| &readable.object).chain(sources).collect();
        let is_unmanaged = |name: QualifiedName| {
            catalog.relation(&name).is_some_and(|relation| relation.is_view()) && !policy.has_view(&name)
        };
        examination.unmanaged =
            used.into_iter().filter(|object| QualifiedName::parse(object).is_ok_and(is_unmanaged)).cloned().collect();
    }
    examination.undecided = targets.undecided(&catalog);
    Ok(Examination { results: ledger.into_results(), ..examination })
}

fn identity(catalog: &Catalog, role: &str) -> CheckResult {
    let (login, acting_as) = (display_name(&catalog.server.login), display_name(&catalog.server.acting_as));
    let (outcome, observed) = if catalog.server.login != role {
        (Outcome::Fail, format!("the agent URL logs in as {login}, so nothing else was checked"))
    } else if login != acting_as {
        (Outcome::Fail, format!("logged in as {login}, but a `role` setting switches to {acting_as}"))
    } else {
        (Outcome::Pass, format!("logged in as {login}"))
    };
    CheckResult { evidence: Evidence::Live, ..CheckResult::new(Check::Identity, outcome, role_object(role), observed) }
}
