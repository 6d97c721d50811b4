use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use super::connection::Connections;
use super::judging::Judging;
use crate::profile;
use crate::through::Through;

/// Log in as the agent, try to cross the boundary, and write a dated report
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  GRANTPROOF_AGENT_URL=postgres://agent_reader:PASSWORD@db/app grantproof verify agent.yaml"
)]
pub struct Arguments {
    /// The profile, a YAML file
    profile: PathBuf,
    /// Also start this stdio MCP server, and send statements through its query tool
    #[arg(long, value_name = "COMMAND")]
    through: Option<String>,
    /// That server's tool that runs SQL, where it cannot be inferred
    #[arg(long, value_name = "NAME", requires = "through")]
    tool: Option<String>,
    /// That tool's argument that takes the SQL
    #[arg(long, value_name = "NAME", requires = "through")]
    argument: Option<String>,
    #[command(flatten)]
    connections: Connections,
    #[command(flatten)]
    judging: Judging,
}

impl Arguments {
    pub async fn run(mut self) -> Result<Exit> {
        self.judging.through =
            self.through.map(|command| Through { command, tool: self.tool, argument: self.argument });
        let policy = profile::load(&self.profile)?;
        let (agent, admin) =
            (self.connections.agent(Some(&policy)).required()?, self.connections.admin(Some(&policy)).optional());
        self.judging.run(&agent, admin.as_ref(), Some(&policy)).await
    }
}
