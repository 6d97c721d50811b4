use std::path::PathBuf;

use anyhow::Result;

use super::connection::Connections;
use super::{Exit, output};
use crate::plan::PlanOptions;
use crate::profile;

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
        let (policy, options) = (profile::load(&self.profile)?, PlanOptions::today(self.adopt));
        let plan = if self.offline {
            policy.engine.engine().offline_plan(&policy, options)?
        } else {
            let mut administrator =
                policy.engine.engine().administer(&self.connections.admin(Some(&policy)).required()?).await?;
            let plan = administrator.plan(&policy, options).await?;
            administrator.close().await;
            plan
        };
        output::print(&plan.script())?;
        Ok(if self.check && !plan.is_empty() { Exit::NotReady } else { Exit::Done })
    }
}
