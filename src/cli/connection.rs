//! Where the two connection strings come from.

use anyhow::Result;

use crate::engine::postgres::Address;
use crate::error::bad_input;
use crate::profile::Policy;

#[derive(clap::Args, Default)]
pub struct AdminUrl {
    /// The administrator's connection [default: $GRANTPROOF_ADMIN_URL, which keeps it out of `ps`]
    #[arg(long, value_name = "URL")]
    admin_url: Option<String>,
}

#[derive(clap::Args, Default)]
pub struct AgentUrl {
    /// The agent's connection [default: $GRANTPROOF_AGENT_URL, which keeps it out of `ps`]
    #[arg(long, value_name = "URL")]
    agent_url: Option<String>,
}

struct Origin<'a> {
    given: Option<&'a str>,
    option: &'static str,
    variable: &'a str,
}

impl Origin<'_> {
    fn optional(&self) -> Result<Option<Address>> {
        let from_variable = std::env::var(self.variable).ok().filter(|text| !text.trim().is_empty());
        let given =
            self.given.map(|text| (text, self.option)).or(from_variable.as_deref().map(|text| (text, self.variable)));
        given.map(|(text, origin)| Address::parse(text, origin)).transpose()
    }

    fn required(&self) -> Result<Address> {
        self.optional()?.ok_or_else(|| {
            bad_input(format!(
                "set {} or pass {}, as in postgres://USER:PASSWORD@HOST/DATABASE",
                self.variable, self.option
            ))
        })
    }
}

impl AdminUrl {
    pub fn required(&self, policy: &Policy) -> Result<Address> {
        let variable = policy.url_variables.admin.as_deref().unwrap_or("GRANTPROOF_ADMIN_URL");
        Origin { given: self.admin_url.as_deref(), option: "--admin-url", variable }.required()
    }
}

impl AgentUrl {
    fn origin<'a>(&'a self, policy: Option<&'a Policy>) -> Origin<'a> {
        let variable =
            policy.and_then(|policy| policy.url_variables.agent.as_deref()).unwrap_or("GRANTPROOF_AGENT_URL");
        Origin { given: self.agent_url.as_deref(), option: "--agent-url", variable }
    }

    pub fn optional(&self, policy: &Policy) -> Result<Option<Address>> {
        self.origin(Some(policy)).optional()
    }

    pub fn required(&self, policy: Option<&Policy>) -> Result<Address> {
        self.origin(policy).required()
    }
}
