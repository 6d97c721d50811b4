//! What the server has of the actions' tables, approvers, routines and grants.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use indexmap::{IndexMap, IndexSet};
use minijinja::context;

use super::home;
use crate::engine::Console;
use crate::profile::{Action, Actions, Policy, Problem, Verb};
use crate::sql::{display_name, literal, literals};
use crate::text::did_you_mean;

#[derive(Default)]
pub struct Facts {
    pub mariadb: bool,
    /// By action. Each column has its declaration, as a variable would need it.
    pub columns: HashMap<String, IndexMap<String, String>>,
    /// By action, the columns of each unique index.
    unique: HashMap<String, HashMap<String, Vec<String>>>,
    /// The actions whose table has no transactions.
    unsafe_tables: HashSet<String>,
    /// Each approver's principals, as the server would quote them.
    pub approvers: IndexMap<String, Vec<String>>,
    /// The schema and its tables, of those that exist.
    pub objects: HashSet<String>,
    /// Each routine's body, or nothing if its settings are not ours.
    pub routines: HashMap<String, String>,
    pub grants: IndexSet<Right>,
}

#[derive(PartialEq, Eq, Hash, Clone)]
pub struct Right {
    /// Empty for the schema.
    pub object: String,
    /// Quoted by the server.
    pub grantee: String,
    pub privilege: String,
}

impl Facts {
    pub fn of_approvers(approvers: IndexMap<String, Vec<String>>) -> Self {
        Self { approvers, ..Self::default() }
    }

    pub async fn read(console: &mut dyn Console, policy: &Policy, actions: &Actions) -> Result<Self> {
        let mut facts = Self { mariadb: console.is_mariadb(), ..Self::default() };
        let tables = actions.defined.iter().map(|action| {
            context! { action => literal(&action.name), schema => literal(&action.table.schema), name => literal(&action.table.name) }
        });
        let about = context! {
            mariadb => facts.mariadb,
            home => literal(&home(policy)),
            tables => tables.collect::<Vec<_>>(),
            approvers => literals(actions.approvers.iter().map(|approver| &approver.value)),
        };
        let rows = console.rows(&policy.engine.engine().render("action/facts.sql", about)).await;
        let mut rows = rows.context("cannot read the catalog for the actions")?;
        rows.sort();
        for row in rows {
            let [kind, subject, name, detail] =
                <[String; 4]>::try_from(row).ok().context("the catalog has an unexpected shape")?;
            match kind.as_str() {
                "column" => drop(facts.columns.entry(subject).or_default().insert(name, detail)),
                "unique" => facts.unique.entry(subject).or_default().entry(name).or_default().push(detail),
                "unsafe" => drop(facts.unsafe_tables.insert(subject)),
                "approver" => facts.approvers.entry(subject).or_default().push(name),
                "routine" => drop(facts.routines.insert(subject, name)),
                "grant" => drop(facts.grants.insert(Right { object: subject, grantee: name, privilege: detail })),
                _ => drop(facts.objects.insert(subject)),
            }
        }
        Ok(facts)
    }

    pub fn problems(&self, actions: &Actions) -> Vec<Problem> {
        let missing = actions.approvers.iter().filter(|approver| !self.approvers.contains_key(&approver.value));
        let approvers = missing.map(|approver| {
            Problem::new(
                approver.at,
                format!("the approver {} does not exist", display_name(&approver.value)),
                "name an existing login or role",
            )
        });
        approvers.chain(actions.defined.iter().filter_map(|action| self.problem(action))).collect()
    }

    fn problem(&self, action: &Action) -> Option<Problem> {
        let problem = |message: String, next_step: &str| Some(Problem::new(action.at, message, next_step));
        let table = &action.table;
        let Some(columns) = self.columns.get(&action.name) else {
            return problem(format!("the table {table} does not exist"), "check the name; a view will not do");
        };
        let mut named = action.parameters().chain(action.show.iter().map(|column| column.value.as_str()));
        if let Some(name) = named.find(|name| !columns.contains_key(*name)) {
            return problem(
                format!("{table} has no column `{name}`"),
                &did_you_mean(name, columns.keys()).unwrap_or("check the name".into()),
            );
        }
        if self.unsafe_tables.contains(&action.name) {
            return problem(
                format!("a change to {table} cannot be rolled back"),
                "give it a transactional storage engine",
            );
        }
        let is_in_key = |name: &String| action.key.iter().any(|column| column.value == *name);
        let mut indexes = self.unique.get(&action.name).into_iter().flat_map(HashMap::values);
        if !action.key.is_empty() && !indexes.any(|index| index.iter().all(is_in_key)) {
            return problem(
                format!("`key` is not unique in {table}"),
                "list the columns of its primary key, or of a unique index",
            );
        }
        let words = action
            .filter
            .iter()
            .filter(|_| action.verb == Verb::Insert)
            .flat_map(|filter| filter.words())
            .collect::<Vec<_>>();
        let unknown = columns
            .keys()
            .find(|name| words.contains(&name.to_lowercase()) && action.parameters().all(|given| given != *name))?;
        problem(format!("`where` uses `{unknown}`, which the insert does not give"), "add it to `set`")
    }
}
