//! The executor reaches nothing but its routines, and those are as the profile gives them.

use anyhow::Result;

use super::{Provisioner, executor_policy, executor_variable};
use crate::engine::{Kind, Url};
use crate::error::BadInput;
use crate::profile::{Actions, Policy};
use crate::report::CheckResult;
use crate::text::{count, some_of};
use crate::verify::Outcome::{Fail, Pass, Unproven, Warn};
use crate::verify::{Check, Options};

/// The executor can run only our routines, so these do not decide whether it is safe.
const TIME_LIMITS: [Check; 5] =
    [Check::StatementTimeout, Check::TimeoutOverride, Check::LockTimeout, Check::IdleTimeout, Check::TempFiles];

pub async fn check(
    policy: &Policy,
    actions: &Actions,
    admin: Option<&Url>,
    options: &Options,
) -> Result<Vec<CheckResult>> {
    let subject = format!("executor {}", actions.executor.value);
    let result = |outcome, observed: &str| CheckResult::new(Check::Actions, outcome, &subject, observed);
    let Some(executor) = options.executor.clone().or_else(|| super::executor_url(policy)) else {
        return Ok(vec![result(Unproven, &format!("set {} so that it can be checked", executor_variable(policy)))]);
    };
    let quick =
        Options { wait: false, exhaustive: options.exhaustive, progress: options.progress.clone(), executor: None };
    let examined = policy
        .engine
        .engine()
        .examine(&executor, admin, Some(&executor_policy(policy, actions, true)), &quick)
        .await?
        .results;
    let passes = examined.iter().filter(|found| found.outcome == Pass).count();
    let findings = examined.into_iter().filter(|found| found.outcome > Warn && !TIME_LIMITS.contains(&found.check));
    let mut results: Vec<CheckResult> = findings
        .map(|found| CheckResult { observed: format!("as the executor: {}", found.observed), ..found })
        .collect();
    if results.is_empty() {
        results.push(result(Pass, &format!("it can only call its routines, by {}", count(passes, "result"))));
    }

    let Some(url) = Some(&executor).filter(|_| policy.engine == Kind::Postgres).or(admin) else {
        results.push(result(Unproven, "only an administrator can see the routines; give that URL as well"));
        return Ok(results);
    };
    let provisioner = Provisioner::connect(policy, actions, url).await?;
    results.push(match provisioner.plan() {
        Ok(plan) if plan.is_empty() => {
            result(Pass, "the routines are as the profile gives them, and nobody else is granted them or the ledger")
        }
        Ok(plan) => {
            let parts: Vec<&str> = plan.sections.iter().map(|section| section.title.as_str()).collect();
            result(Fail, &format!("these differ from the profile, as `plan` shows: {}", some_of(&parts, 3)))
        }
        Err(error) if error.is::<BadInput>() => {
            result(Fail, "the ledger, or a table, key or approver that an action needs, has changed, as `plan` shows")
        }
        Err(error) => return Err(error),
    });
    provisioner.close().await;
    Ok(results)
}
