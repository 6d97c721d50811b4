//! Every other database that the login can enter. Nothing taken from PUBLIC here applies there.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use indicatif::ProgressBar;
use tokio_postgres::error::SqlState;

use super::Agent;
use crate::engine::postgres::Address;
use crate::engine::postgres::access::{Access, Cause, Exposure, findings};
use crate::engine::postgres::catalog::{self, Purpose};
use crate::engine::postgres::privilege::Kind;
use crate::engine::postgres::settings::STATEMENT;
use crate::profile::Policy;
use crate::report::{CheckResult, Evidence};
use crate::sql::display_name;
use crate::text::{count, one_line};
use crate::verify::{Check, Outcome};

/// `entrances` are the grants of CONNECT that the login holds.
pub async fn check(
    address: &Address,
    access: &Access<'_>,
    policy: Option<&Policy>,
    entrances: &[&Exposure<'_>],
    progress: &ProgressBar,
) -> Vec<CheckResult> {
    let mut databases: IndexMap<&str, Vec<&Exposure>> = IndexMap::new();
    for exposure in entrances {
        if let Cause::Grant(grant) = exposure.cause {
            databases.entry(&grant.object.name).or_default().push(exposure);
        }
    }
    let mut results = Vec::new();
    for (name, ways_in) in databases {
        progress.set_message(format!("looking into database {}", one_line(name)));
        let mut entrance = findings(access, ways_in.iter().copied());
        let (outcome, observed) = match Agent::log_in(&address.with_database(name)).await {
            Ok(agent) => match look_inside(agent, name, access, policy).await {
                Ok((inside, summary)) => {
                    results.extend(inside);
                    (Outcome::Pass, summary)
                }
                Err(error) => (Outcome::Unproven, format!("{error:#}")),
            },
            Err(error) if error.code == Some(SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
                (Outcome::Pass, "pg_hba.conf refuses it from this host".into())
            }
            Err(error) if error.code == Some(SqlState::INSUFFICIENT_PRIVILEGE) => {
                (Outcome::Pass, "42501: the login is refused".into())
            }
            Err(error) => (Outcome::Unproven, error.to_string()),
        };
        for result in &mut entrance {
            result.outcome = result.outcome.max(outcome);
            result.observed = format!("{}; {observed}", result.observed);
            result.evidence = Evidence::Both;
        }
        results.extend(entrance);
    }
    results
}

async fn look_inside(
    agent: Agent,
    name: &str,
    home: &Access<'_>,
    policy: Option<&Policy>,
) -> Result<(Vec<CheckResult>, String)> {
    let catalog = catalog::read(&agent.0, Purpose::Rights).await?;
    agent.0.close().await;
    ensure!(
        catalog.server.database == name,
        "a pooler leads this name to database {}",
        display_name(&catalog.server.database)
    );
    let allowance = home.allowance.elsewhere();
    let access = Access::of(home.reach.agent, &catalog, &allowance);
    let exposures = access.exposures();
    let failing = exposures.iter().filter(|exposure| exposure.outcome == Outcome::Fail && is_local(exposure));
    let mut results = findings(&access, failing);

    let timeout = catalog.session_setting(STATEMENT.setting).and_then(|setting| STATEMENT.parse(&setting.value));
    let lifted_here = catalog
        .stored_setting(home.reach.agent, name, STATEMENT.setting)
        .is_some_and(|setting| setting.database.is_some());
    if lifted_here && timeout.is_none_or(|timeout| policy.is_some_and(|policy| timeout > STATEMENT.wanted(policy).0)) {
        results.push(CheckResult::new(
            Check::StatementTimeout,
            Outcome::Fail,
            STATEMENT.setting,
            "a setting for this database lifts the limit",
        ));
    }
    let shown = display_name(name);
    for result in &mut results {
        result.observed = format!("{}: {}", result.check, result.observed);
        result.object = format!("{} in database {shown}", result.object);
        result.check = Check::OtherDatabases;
        if !result.fix.is_empty() {
            result.fix = format!("-- In database {}:\n{}", one_line(&shown), result.fix);
        }
    }
    let readable = exposures.iter().filter(|exposure| exposure.check == Check::HiddenTable).count();
    let summary =
        format!("entered it, and found {} and {}", count(readable, "readable table"), count(results.len(), "failure"));
    Ok((results, summary))
}

/// Roles and other cluster-wide objects have been judged already.
fn is_local(exposure: &Exposure) -> bool {
    match exposure.cause {
        Cause::Grant(grant) | Cause::GrantOption(grant) => {
            !matches!(grant.object.kind, Kind::Parameter | Kind::Tablespace)
        }
        Cause::Dependent(dependent) => !dependent.cluster_wide,
        Cause::Support => true,
        Cause::Membership(_) | Cause::Attribute(_) => false,
    }
}
