use anyhow::{Context, Result};
use minijinja::context;

use super::judging::Judging;
use super::{Exit, output};
use crate::engine::postgres::{Address, Administrator, Session, render};
use crate::plan::PlanOptions;
use crate::profile;
use crate::report::Format;
use crate::sandbox::local::{LocalServer, find_binaries};
use crate::sandbox::random_password;
use crate::sql::literal;
use crate::text::count;

/// Run the whole job on a throwaway PostgreSQL, with no set-up
#[derive(clap::Args)]
#[command(after_help = "Example:\n  grantproof demo")]
pub struct Arguments {
    #[command(flatten)]
    judging: Judging,
}

impl Arguments {
    pub async fn run(self) -> Result<Exit> {
        eprintln!("1. Starting a throwaway PostgreSQL with a small freight company's data.");
        let server = LocalServer::start(&find_binaries().context("no PostgreSQL server is installed")?)?;
        let first = Address::parse(&server.url("postgres"), "the throwaway server")?;
        Session::open(&first).await?.client.batch_execute("CREATE DATABASE freight").await?;
        let admin = first.with_database("freight");
        let password = random_password();
        let session = Session::open(&admin).await?;
        session.client.batch_execute(include_str!("../../profiles/freight.sql")).await?;
        session.client.batch_execute(&render("demo/homemade.sql", context! { password => literal(&password) })).await?;

        eprintln!(
            "\n2. Auditing a home-made \"read-only\" role: SELECT on each table in ops, and read-only by default.\n"
        );
        let homemade =
            self.judging.examine(&admin.with_login("homemade_reader", &password), None, output::progress()).await?;
        match self.judging.format {
            Format::Table => output::print(&homemade.render(Format::Table)?)?,
            _ => anstream::eprint!("{}", homemade.render(Format::Table)?),
        }

        let policy = profile::from_text("profiles/freight.yaml", include_str!("../../profiles/freight.yaml"))?;
        let applying = Administrator::connect(&admin).await?.begin(&policy, PlanOptions::today(false)).await?;
        eprintln!(
            "\n3. Applying profiles/freight.yaml: {} in one transaction.",
            count(applying.plan.steps().count(), "statement")
        );
        applying.run(Some(&password)).await?;
        applying.commit().await?;

        eprintln!("\n4. Logging in as {} and trying to cross the boundary.\n", policy.role.value);
        self.judging.run(&admin.with_login(&policy.role.value, &password), Some(&policy)).await
    }
}
