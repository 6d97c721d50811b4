//! The administrator's connection: runs a plan, or a user's own files.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use minijinja::context;

use super::catalog::{Catalog, whoami};
use super::connect::{Address, Failure, Session};
use super::plan::{PASSWORD_PLACEHOLDER, plan};
use super::{quoted, render};
use crate::engine::{Administrator, Loader, Url};
use crate::error::bad_input;
use crate::plan::{Placement, Plan, PlanOptions};
use crate::profile::Policy;
use crate::sandbox::script::{Dialect, Piece, Script};
use crate::sql::ident;

pub struct Admin(pub Session);

#[async_trait(?Send)]
impl Administrator for Admin {
    async fn plan(&mut self, policy: &Policy, options: PlanOptions) -> Result<Plan> {
        plan(policy, Some(&Catalog::read(&mut self.0, Some(policy)).await?), options)
    }

    async fn begin(&mut self, policy: &Policy, options: PlanOptions) -> Result<Plan> {
        self.0.run(&render("provision/lock.sql", context! {})).await?;
        self.plan(policy, options).await
    }

    /// After an error the connection is dropped, and the server rolls the transaction back.
    async fn run(&mut self, _: &Policy, plan: &Plan, _: PlanOptions, password: Option<&str>) -> Result<()> {
        if plan.creates_login && password.is_none_or(|password| password.contains(char::is_control)) {
            return Err(bad_input(
                "a new SQL Server login needs a password in the agent URL, with no control character in it",
            ));
        }
        let steps = |placement| plan.sections_at(placement).flat_map(|section| &section.steps).collect::<Vec<_>>();
        let inside = steps(Placement::Inside);
        let transaction =
            if inside.is_empty() { inside } else { plan.preamble.iter().chain(inside).chain(&plan.closing).collect() };
        let phases = [
            (steps(Placement::Before), "the database was not changed"),
            (transaction, "the database was not changed, though a new login stays, with no access to it"),
            (steps(Placement::After), "the database was changed, but the limits' job is not in place"),
        ];
        for (steps, state) in phases {
            for step in steps {
                let sets_password = step.starts_with("IF NOT EXISTS") && step.contains(PASSWORD_PLACEHOLDER);
                let sql = password
                    .filter(|_| sets_password)
                    .map_or(step.clone(), |password| step.replace(PASSWORD_PLACEHOLDER, &quoted(password)));
                let failed = |failure| match failure {
                    Failure::Server(number, _) if sets_password => anyhow!(
                        "error {number}; 15114 to 15118 mean that the password does not meet the server's policy"
                    ),
                    failure => failure.into(),
                };
                self.0.run(&sql).await.map_err(|failure| anyhow!("{state}: {}\n\n{step}", failed(failure)))?;
            }
        }
        Ok(())
    }

    async fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

pub struct Sqlcmd {
    pub session: Session,
    pub address: Address,
}

#[async_trait(?Send)]
impl Loader for Sqlcmd {
    async fn create_database(&mut self, name: &str) -> Result<()> {
        for template in ["provision/create_database.sql", "provision/use.sql"] {
            self.session.run(&render(template, context! { name => ident(name) })).await?;
        }
        self.address.0.0.insert("dbname".into(), name.into());
        Ok(())
    }

    async fn load(&mut self, file: &Path) -> Result<()> {
        let mut script = Script::open(file, Dialect::SqlServer)?;
        while let Some((line, Piece::Statement(bytes))) = script.next_piece()? {
            let place = || format!("{}:{line}", file.display());
            let batch = String::from_utf8(bytes)
                .ok()
                .with_context(|| format!("{}: this is not UTF-8 or UTF-16 text", place()))?;
            // These errors are about names. Any other may quote a value.
            let failed = |failure| match failure {
                Failure::Server(number, _) if ![207, 208, 2714, 2760, 3701, 4902, 15151].contains(&number) => {
                    anyhow!("the batch failed with error {number}")
                }
                failure => failure.into(),
            };
            self.session.batch(&batch, Duration::from_secs(3600)).await.map_err(failed).with_context(place)?;
        }
        let (server, _) = whoami(&mut self.session).await?;
        self.address.0.0.insert("dbname".into(), server.database);
        Ok(())
    }

    fn url(&self) -> Url {
        Url::of_sandbox(&self.address.0.to_url("sqlserver"))
    }
}
