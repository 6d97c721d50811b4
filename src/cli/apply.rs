use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::connection::{AdminUrl, AgentUrl};
use super::judging::Judging;
use super::{Exit, output};
use crate::credentials::UrlFile;
use crate::engine::postgres::{Address, Administrator};
use crate::error::bad_input;
use crate::plan::{Plan, PlanOptions};
use crate::profile::{self, Policy};
use crate::report::Format;
use crate::sandbox::random_password;
use crate::sql::display_name;
use crate::text::count;

/// Show the plan, ask, apply it in one transaction, then verify
#[derive(clap::Args)]
#[command(after_help = "Example:\n  GRANTPROOF_ADMIN_URL=postgres://dba:PASSWORD@db/app grantproof apply agent.yaml")]
pub struct Arguments {
    /// The profile, a YAML file
    profile: PathBuf,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Take over a role or view that grantproof did not create
    #[arg(long)]
    adopt: bool,
    /// Stop after applying
    #[arg(long)]
    no_verify: bool,
    /// Where a new login's URL goes when no agent URL is given [default: ROLE-DATABASE.url]
    #[arg(long, value_name = "FILE")]
    url_file: Option<PathBuf>,
    #[command(flatten)]
    admin: AdminUrl,
    #[command(flatten)]
    agent: AgentUrl,
    #[command(flatten)]
    judging: Judging,
}

impl Arguments {
    pub async fn run(self) -> Result<Exit> {
        let policy = profile::load(&self.profile)?;
        let (admin, given) = (self.admin.required(&policy)?, self.agent.optional(&policy)?);
        let role = &policy.role.value;
        // A pooler may want a suffix, as in `role.project` or `role@server`.
        if given.as_ref().is_some_and(|agent| {
            !agent.user().strip_prefix(role).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '@']))
        }) {
            return Err(bad_input(format!("the agent URL is not for the profile's role, {}", display_name(role))));
        }
        let url_file = UrlFile::new(self.url_file.clone(), role, admin.database());
        if !self.provision(&policy, &admin, given.as_ref(), &url_file).await? {
            eprintln!("Nothing was changed.");
            return Ok(Exit::NotReady);
        }
        if self.no_verify {
            return Ok(Exit::Done);
        }
        let agent = match given {
            Some(agent) => agent,
            None => url_file.read()?.context(
                "applied, but not verified: set GRANTPROOF_AGENT_URL to the existing login's URL, or pass --no-verify",
            )?,
        };
        self.judging.run(&agent, Some(&policy)).await
    }

    /// False if the user says no.
    async fn provision(
        &self,
        policy: &Policy,
        admin: &Address,
        agent: Option<&Address>,
        url_file: &UrlFile,
    ) -> Result<bool> {
        let (administrator, options) = (Administrator::connect(admin).await?, PlanOptions::today(self.adopt));
        // No transaction stays open while a person reads.
        let mut approved = None;
        if !self.yes {
            let plan = administrator.plan(policy, options).await?;
            self.show(&plan)?;
            if plan.is_empty() || !output::confirm("Apply this plan?").await? {
                return Ok(plan.is_empty());
            }
            approved = Some(plan);
        }
        let applying = administrator.begin(policy, options).await?;
        match approved {
            Some(plan) => ensure!(
                plan == applying.plan,
                "nothing was changed: the server changed after the plan was shown; run apply again"
            ),
            None => self.show(&applying.plan)?,
        }
        let (steps, creates_login) = (applying.plan.steps().count(), applying.plan.creates_login);
        let generated =
            (creates_login && agent.is_none()).then(|| admin.with_login(&policy.role.value, &random_password()));
        let password = agent.or(generated.as_ref()).and_then(Address::own_password).filter(|_| creates_login);
        applying.run(password).await?;
        // Before the commit, so that the only copy of the password is never just in memory.
        if let Some(generated) = &generated {
            url_file.create(generated).context("nothing was changed")?;
            eprintln!("The new login's URL is in {}. Move it to your secret store.", url_file.path.display());
        }
        applying.commit().await?;
        if steps > 0 {
            eprintln!("Applied {}.", count(steps, "statement"));
        }
        if creates_login && password.is_none() {
            eprintln!("The agent URL has no password, so the new login has none.");
        }
        Ok(true)
    }

    /// Stdout is kept for the report when a program will read it.
    fn show(&self, plan: &Plan) -> Result<()> {
        if self.judging.format == Format::Table {
            output::print(&(plan.script() + "\n"))?
        } else {
            eprint!("{}", plan.script())
        }
        Ok(())
    }
}
