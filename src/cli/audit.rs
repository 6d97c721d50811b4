use anyhow::Result;

use super::Exit;
use super::connection::Connections;
use super::judging::Judging;

/// Say what an existing login can read, change and become, with no profile
#[derive(clap::Args)]
#[command(after_help = "Example:\n  GRANTPROOF_AGENT_URL=postgres://agent:PASSWORD@db/app grantproof audit")]
pub struct Arguments {
    #[command(flatten)]
    connections: Connections,
    #[command(flatten)]
    judging: Judging,
}

impl Arguments {
    pub async fn run(self) -> Result<Exit> {
        self.judging
            .run(&self.connections.agent(None).required()?, self.connections.admin(None).optional().as_ref(), None)
            .await
    }
}
