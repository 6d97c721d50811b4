//! `detach` and `retire`, which differ only in how much they remove.

use std::path::PathBuf;

use anyhow::Result;

use super::apply::{approved_plan, is_approved};
use super::connection::Connections;
use super::{Exit, output};
use crate::action::{Provisioner, executor_policy};
use crate::engine::Url;
use crate::plan::{Goal, PlanOptions};
use crate::profile::{self, Policy};

#[derive(clap::Args)]
pub struct Arguments {
    /// The profile, a YAML file
    profile: PathBuf,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// For retire: also drop the ledger of the profile's actions
    #[arg(long)]
    drop_ledger: bool,
    #[command(flatten)]
    connections: Connections,
}

impl Arguments {
    pub async fn run(self, goal: Goal) -> Result<Exit> {
        let policy = profile::load(&self.profile)?;
        let admin = self.connections.admin(Some(&policy)).required()?;
        let mut exit = Exit::Done;
        if let Some(actions) = policy.actions.as_ref().filter(|_| goal == Goal::Retire) {
            exit = self.remove(&executor_policy(&policy, actions, false), &admin, goal).await?;
            let provisioner = Provisioner::connect(&policy, actions, &admin).await?;
            let plan = provisioner.removal(self.drop_ledger);
            if !is_approved(&plan, self.yes, |plan| output::print(&plan.script())).await? {
                return Ok(Exit::NotReady);
            }
            provisioner.run(&plan).await?;
        }
        Ok(exit.max(self.remove(&policy, &admin, goal).await?))
    }

    async fn remove(&self, policy: &Policy, admin: &Url, goal: Goal) -> Result<Exit> {
        let options = PlanOptions { goal, ..PlanOptions::today(false) };
        let mut administrator = policy.engine.engine().administer(admin).await?;
        let Some(plan) =
            approved_plan(&mut *administrator, policy, options, self.yes, |plan| output::print(&plan.script())).await?
        else {
            return Ok(Exit::NotReady);
        };
        administrator.run(policy, &plan, options, None).await?;
        administrator.close().await;

        let mut administrator = policy.engine.engine().administer(admin).await?;
        let left = administrator.plan(policy, options).await?;
        administrator.close().await;
        let is_complete = !left.leaves_something && left.is_empty();
        eprintln!(
            "{}",
            match (goal, is_complete) {
                (_, true) if plan.is_empty() => "Nothing was done: the server has nothing to remove for this `role`.",
                (Goal::Detach, true) => "The views are gone, and the login stays. `grantproof apply` brings them back.",
                (_, true) => "Retired. A second look finds nothing of it on the server.",
                (_, false) => "Not everything could be removed; the notes above say why.",
            }
        );
        Ok(if is_complete { Exit::Done } else { Exit::NotReady })
    }
}
