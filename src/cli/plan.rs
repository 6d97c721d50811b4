use std::path::PathBuf;

use anyhow::Result;

use super::connection::Connections;
use super::{Exit, output};
use crate::action::Provisioner;
use crate::engine::Url;
use crate::plan::{Plan, PlanOptions};
use crate::profile::{self, Policy};

/// Show the SQL that would bring the server in line with a profile
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  GRANTPROOF_ADMIN_URL=postgres://dba:PASSWORD@db/app grantproof plan agent.yaml > agent.sql"
)]
pub struct Arguments {
    /// The profile, a YAML file
    profile: PathBuf,
    /// Exit 1 if there is anything to change
    #[arg(long)]
    check: bool,
    /// Print the full script for a new database, with no server
    #[arg(long, conflicts_with = "check")]
    offline: bool,
    /// Take over a role or view that grantproof did not create
    #[arg(long)]
    adopt: bool,
    #[command(flatten)]
    connections: Connections,
}

impl Arguments {
    pub async fn run(self) -> Result<Exit> {
        let policy = profile::load(&self.profile)?;
        let admin = (!self.offline).then(|| self.connections.admin(Some(&policy)).required()).transpose()?;
        let mut plans = vec![self.plan(&policy, admin.as_ref()).await?];
        if let Some(actions) = &policy.actions {
            let provisioner = match &admin {
                Some(admin) => Provisioner::connect(&policy, actions, admin).await?,
                None => Provisioner::offline(&policy, actions)?,
            };
            plans.extend([self.plan(&provisioner.executor(), admin.as_ref()).await?, provisioner.plan()?]);
            provisioner.close().await;
        }
        output::print(&plans.iter().map(Plan::script).collect::<Vec<_>>().join("\n"))?;
        Ok(if self.check && !plans.iter().all(Plan::is_empty) { Exit::NotReady } else { Exit::Done })
    }

    async fn plan(&self, policy: &Policy, admin: Option<&Url>) -> Result<Plan> {
        let (engine, options) = (policy.engine.engine(), PlanOptions::today(self.adopt));
        let Some(admin) = admin else { return engine.offline_plan(policy, options) };
        let mut administrator = engine.administer(admin).await?;
        let plan = administrator.plan(policy, options).await?;
        administrator.close().await;
        Ok(plan)
    }
}
