//! The statements that take the server from its catalog to the profile. Pure.
//!
//! Nothing here is transactional. So the agent first loses all that is to change, and gains only at
//! the end: wherever the steps stop, it has no more than it had before, or no more than it will have after.

use std::collections::HashSet;

use anyhow::Result;
use indexmap::IndexSet;
use minijinja::{Value, context};

use super::access::{Access, from_namesakes};
use super::catalog::Catalog;
use super::grants::{Account, Grant, Scope, statements};
use super::watch::may_watch;
use super::{limits, managed, render};
use crate::engine::Kind;
use crate::engine::common::Allowance;
use crate::plan::{Plan, PlanOptions};
use crate::profile::{Policy, Problem, View};
use crate::sql::{QualifiedName, ident, keyword, literal};
use crate::verify::Outcome;

struct Planner<'a> {
    policy: &'a Policy,
    catalog: &'a Catalog,
    options: PlanOptions,
    offline: bool,
    agent: Account,
    own_database: String,
    /// The administrator may name another account as a definer.
    may_delegate: bool,
    problems: Vec<Problem>,
    plan: Plan,
}

pub fn plan(policy: &Policy, live: Option<&Catalog>, options: PlanOptions) -> Result<Plan> {
    let empty = Catalog::default();
    let (catalog, agent) = (live.unwrap_or(&empty), managed::agent(policy));
    if live.is_some_and(|live| !live.sees_accounts) {
        let problem = Problem::new(
            policy.role.at,
            format!("{} cannot read the grant tables", catalog.server.me),
            "give it SELECT on mysql.*, and SELECT and SHOW VIEW on the views",
        );
        return Err(policy.source.error(vec![problem]));
    }
    let databases: Vec<&str> = catalog.databases.iter().map(String::as_str).collect();
    let preamble = vec![render("catalog/session.sql", context! { lock_seconds => 2 })];
    let mut planner = Planner {
        plan: Plan {
            title: format!("grantproof plan for the account {agent}"),
            engine: Kind::MySql,
            preamble,
            ..Plan::default()
        },
        problems: live.map(|live| live.inventory.missing_names(policy, &databases)).unwrap_or_default(),
        may_delegate: live.is_none()
            || ["SUPER", "SET ANY DEFINER", "SET USER ID", "SET USER"]
                .iter()
                .any(|privilege| catalog.holds(privilege, None)),
        own_database: managed::own_database(&policy.role.value),
        offline: live.is_none(),
        policy,
        catalog,
        options,
        agent,
    };
    planner.all_steps();
    if planner.problems.is_empty() { Ok(planner.plan) } else { Err(policy.source.error(planner.problems)) }
}

impl<'a> Planner<'a> {
    fn all_steps(&mut self) {
        let (policy, definer) = (self.policy, managed::definer(&self.policy.role.value));
        let rewritten: Vec<&View> = policy.views.iter().filter(|view| self.must_write(view, &definer)).collect();
        let wanted = self.agent_grants();
        let (surplus, missing) =
            self.difference(&self.agent.clone(), &wanted, &rewritten.iter().map(|view| &view.name).collect());

        self.databases();
        self.namesakes();
        self.plan.add(
            "Rights outside the profile, and on views that are about to change",
            Vec::new(),
            statements(false, surplus),
        );
        self.views(&rewritten, &definer);
        self.event();
        self.account();
        self.plan.add("What the agent may read and call", Vec::new(), statements(true, &missing));
        self.left_open();
    }

    fn databases(&mut self) {
        let (policy, catalog) = (self.policy, self.catalog);
        let create = |name: &String| {
            (!catalog.databases.contains(name))
                .then(|| render("provision/create_database.sql", context! { name => ident(name) }))
        };
        let mut steps = Vec::from_iter(create(&self.own_database));
        if let Some(step) = create(&policy.schema).filter(|_| !policy.views.is_empty()) {
            // An offline script cannot know that it made the database, so `retire` leaves that one.
            steps.extend((!self.offline).then(|| {
                render("provision/marker_view.sql", context! { name => Value::from(&managed::database_marker(policy)) })
            }));
            steps.push(step);
        }
        if policy.views.iter().any(View::needs_hash_key) && !catalog.has_hash_key {
            steps.extend([false, true].map(|fill| {
                render(
                    "provision/create_hash_key.sql",
                    context! { name => Value::from(&managed::hash_key(policy)), fill },
                )
            }));
        }
        self.plan.add("Databases", Vec::new(), steps);
    }

    fn refuse(&mut self, message: String, next_step: &str) {
        self.problems.push(Problem::new(self.policy.role.at, message, next_step));
    }

    /// Creates an account locked, or checks that the one there is ours.
    fn own_account(&mut self, account: &Account, steps: &mut Vec<String>) {
        let marker = managed::account_marker(self.policy, account);
        let is_marked = self.catalog.views.contains_key(&marker);
        steps.extend(
            (!is_marked).then(|| render("provision/marker_view.sql", context! { name => Value::from(&marker) })),
        );
        match self.catalog.account(account) {
            None => steps.extend((0..3).map(|step| {
                render("provision/create_account.sql", context! { step, account => literal(&account.quoted()) })
            })),
            Some(_) if account.user == self.catalog.server.me.user => {
                self.refuse(format!("{account} is the administrator"), "give the agent an account of its own")
            }
            Some(_) if !is_marked && !self.options.adopt => {
                self.refuse(
                    format!("the account {account} exists, and grantproof did not create it"),
                    "choose another `role`, or pass --adopt to take it over",
                );
            }
            Some(state) if !state.locked && *account != self.agent => {
                steps.push(render("provision/lock_account.sql", context! { account => account.sql(), locked => true }))
            }
            Some(_) => {}
        }
    }

    /// Accounts with the agent's name and another host. The process list cannot tell them from the agent.
    fn namesakes(&mut self) {
        let (policy, catalog, agent) = (self.policy, self.catalog, self.agent.clone());
        let accounts = catalog.accounts.iter().map(|state| &state.account);
        let (ours, others): (Vec<&Account>, Vec<_>) = accounts
            .filter(|account| account.user == agent.user && **account != agent)
            .partition(|account| managed::owns(policy, account, catalog));
        for other in others {
            let message = format!(
                "the account {other} has the agent's name, so the agent's time limits would end its connections too"
            );
            if managed::owns(policy, &agent, catalog) || self.options.adopt {
                self.plan.notes.push(format!("Beware: {message}."));
            } else {
                self.refuse(message, "choose another `role`, or pass --adopt to go ahead");
            }
        }
        let steps = ours.into_iter().flat_map(|account| {
            let marker = Value::from(&managed::account_marker(policy, account));
            [
                render("provision/drop_account.sql", context! { account => account.sql() }),
                render("provision/drop_view.sql", context! { name => marker }),
            ]
        });
        self.plan.add("The agent's account for a `host` that the profile no longer has", Vec::new(), steps.collect());
    }

    fn account(&mut self) {
        let (agent, limits, mut steps, mut hazards) = (self.agent.clone(), &self.policy.limits, Vec::new(), Vec::new());
        self.own_account(&agent, &mut steps);
        let (state, millis) = (self.catalog.account(&agent), limits.statement.value.as_millis() as u64);
        if state.is_none_or(|state| {
            state.connection_limit != limits.connections.value
                || (self.catalog.server.mariadb && state.statement_millis != millis)
        }) {
            steps.push(render("provision/account_limits.sql", context! { account => agent.sql(), connections => limits.connections.value, seconds => millis as f64 / 1000.0 }));
        }
        self.plan.creates_login = state.is_none_or(|state| state.lacks_password);
        if self.plan.creates_login {
            // Also a step for an account that is locked already, so that the plan is not empty.
            steps
                .extend(state.map(|_| {
                    render("provision/lock_account.sql", context! { account => agent.sql(), locked => true })
                }));
            let unlock =
                render("provision/password.sql", context! { account => agent.sql(), password => literal("...") });
            hazards.push(format!(
                "the account stays locked until it has a password. `apply` sets it; by hand, follow with {unlock} ACCOUNT UNLOCK"
            ));
        } else if state.is_some_and(|state| state.locked) {
            hazards.push("this lets a locked account in again".into());
            steps.push(render("provision/lock_account.sql", context! { account => agent.sql(), locked => false }));
        }
        self.plan.add("The agent's account and its limits", hazards, steps);
    }

    fn agent_grants(&mut self) -> IndexSet<Grant> {
        let (policy, agent) = (self.policy, &self.agent);
        let mut wanted = IndexSet::new();
        for view in &policy.views {
            wanted.extend(
                ["SELECT", "SHOW VIEW"].map(|privilege| Grant::new(agent, privilege, Scope::Table(view.name.clone()))),
            );
        }
        for table in &policy.tables {
            wanted.extend(on_columns(
                agent,
                &table.name,
                table.columns.iter().flatten().map(|column| column.value.clone()).collect(),
            ));
        }
        wanted.extend(
            policy
                .schemas
                .iter()
                .map(|schema| Grant::new(agent, "SELECT", Scope::Database(self.catalog.exact_pattern(&schema.value)))),
        );
        for function in &policy.functions {
            let name = &function.value.name;
            let kinds: Vec<&str> = self
                .catalog
                .routines
                .iter()
                .filter(|routine| routine.name == *name)
                .map(|routine| routine.kind.as_str())
                .chain(self.offline.then_some("FUNCTION"))
                .collect();
            self.problems.extend(kinds.is_empty().then(|| {
                Problem::new(
                    function.at,
                    format!("the routine {name} does not exist"),
                    "check the name and its database",
                )
            }));
            wanted.extend(
                kinds.into_iter().map(|kind| Grant::new(agent, "EXECUTE", Scope::Routine(kind.into(), name.clone()))),
            );
        }
        wanted
    }

    /// What the account holds and should not, and what it then lacks.
    fn difference(
        &self,
        account: &Account,
        wanted: &IndexSet<Grant>,
        withdrawn: &HashSet<&QualifiedName>,
    ) -> (Vec<&'a Grant>, Vec<Grant>) {
        let (catalog, allowance) = (self.catalog, Allowance::of(Some(self.policy)));
        let held: Vec<&Grant> = catalog.grants.iter().filter(|grant| grant.holder == *account).collect();
        let access =
            Access { catalog, policy: Some(self.policy), allowance: &allowance, agent: account, grants: Vec::new() };
        let is_accepted = |grant: &Grant| {
            *account == self.agent
                && access.judge(grant).is_some_and(|(check, _)| {
                    self.policy.acceptance(check, &grant.scope.to_string(), self.options.today).is_some()
                })
        };
        // Both servers may store a routine's name in lower case.
        let folded = |grant: &Grant| match &grant.scope {
            Scope::Routine(kind, name) => Grant {
                scope: Scope::Routine(kind.clone(), QualifiedName::new(&name.schema, name.name.to_lowercase())),
                ..grant.clone()
            },
            _ => Grant { privilege: grant.privilege.replace('_', " "), ..grant.clone() },
        };
        let wanted_folded: HashSet<Grant> = wanted.iter().map(folded).collect();
        let is_withdrawn = |grant: &Grant| matches!(&grant.scope, Scope::Table(name) if withdrawn.contains(name));
        let (kept, mut surplus): (Vec<&Grant>, Vec<&Grant>) = held
            .into_iter()
            .partition(|grant| (wanted_folded.contains(&folded(grant)) && !is_withdrawn(grant)) || is_accepted(grant));
        // Revoking a right on a table also revokes it on each column.
        let whole: HashSet<(&Scope, &str)> = surplus
            .iter()
            .filter(|grant| grant.column.is_none())
            .map(|grant| (&grant.scope, grant.privilege.as_str()))
            .collect();
        let goes_too = |grant: &Grant| {
            whole.contains(&(&grant.scope, "ALL PRIVILEGES")) || whole.contains(&(&grant.scope, &grant.privilege))
        };
        surplus.retain(|grant| grant.column.is_none() || !goes_too(grant));
        let kept: HashSet<Grant> = kept.into_iter().filter(|grant| !goes_too(grant)).map(folded).collect();
        (surplus, wanted.iter().filter(|grant| !kept.contains(&folded(grant))).cloned().collect())
    }

    fn must_write(&mut self, view: &View, definer: &Account) -> bool {
        let live = self.catalog.views.get(&view.name);
        let is_ours = live.is_some_and(|live| {
            live.definer == *definer
                || managed::twins_of(self.policy, &view.name, self.catalog).next().is_some()
                || self.options.adopt
        });
        if self.catalog.inventory.0.contains_key(&view.name) && !is_ours {
            let next_step = "rename the view, set `schema` to another database, or pass --adopt to replace a view";
            self.problems.push(Problem::new(
                view.at,
                format!("{} exists, and grantproof did not create it", view.name),
                next_step,
            ));
        }
        managed::difference(self.policy, view, self.catalog).is_some()
            || (self.may_delegate && live.is_some_and(|live| live.definer != *definer))
    }

    fn views(&mut self, rewritten: &[&View], definer: &Account) {
        let (policy, catalog) = (self.policy, self.catalog);
        let (mut before, mut steps, mut hazards) = (Vec::new(), Vec::new(), Vec::new());
        let has_definer = catalog.account(definer).is_some() || (self.may_delegate && !policy.views.is_empty());
        let mut surplus = Vec::new();
        if has_definer {
            self.own_account(definer, &mut before);
            let wanted = policy.views.iter().flat_map(|view| self.definer_grants(view, definer)).collect();
            let (extra, missing) = self.difference(definer, &wanted, &HashSet::new());
            // A right on a whole table goes first, since it takes the columns' with it.
            let (whole, columns): (Vec<&Grant>, _) = extra.into_iter().partition(|grant| grant.column.is_none());
            before.extend(statements(false, whole));
            // A view over one of the profile's own needs that one to exist before it can be granted.
            let (late, early): (Vec<Grant>, _) = missing
                .into_iter()
                .partition(|grant| matches!(&grant.scope, Scope::Table(name) if policy.has_view(name)));
            before.extend(statements(true, &early));
            surplus = [statements(true, &late), statements(false, columns)].concat();
        }
        if !self.may_delegate && !rewritten.is_empty() {
            hazards.push(format!(
                "{} may not name another definer, so the views run with its own rights, and break if it is dropped",
                catalog.server.me
            ));
        }
        let named_definer = if self.may_delegate { definer.sql() } else { keyword("CURRENT_USER") };
        let drop_view =
            |name: &QualifiedName| render("provision/drop_view.sql", context! { name => Value::from(name) });
        for view in rewritten {
            // The twin goes first: it is what marks the view as ours if the next step is the last.
            for name in [&managed::twin(policy, view), &view.name] {
                steps.push(render("provision/create_view.sql", context! { name => Value::from(name), definer => named_definer.clone(), ..managed::view_body(policy, view, catalog) }));
            }
        }
        let current: HashSet<QualifiedName> =
            policy.views.iter().flat_map(|view| [view.name.clone(), managed::twin(policy, view)]).collect();
        let mut gone: Vec<_> = catalog
            .views
            .keys()
            .filter(|name| !current.contains(name) && managed::is_ours(policy, name, catalog))
            .collect();
        gone.sort_by_key(|name| name.schema == self.own_database);
        steps.extend(gone.into_iter().map(drop_view));
        self.plan.add("The definer of the views, which cannot log in", Vec::new(), before);
        self.plan.add(
            "Views, each with an ungranted twin that `verify` compares it with",
            hazards,
            [steps, surplus].concat(),
        );
    }

    fn definer_grants(&self, view: &View, definer: &Account) -> Vec<Grant> {
        let named = view.own_sql().map(|sql| sql.qualified_names()).unwrap_or_default();
        let called =
            self.catalog.routines.iter().filter(|routine| routine.kind == "FUNCTION" && named.contains(&routine.name));
        let calls = called
            .map(|routine| Grant::new(definer, "EXECUTE", Scope::Routine(routine.kind.clone(), routine.name.clone())));
        // With no server, the columns that the author's SQL reads are unknown, so the definer gets those tables whole.
        let needs = match view.source() {
            _ if !self.offline || view.own_sql().is_none() => self.catalog.inventory.needs(view),
            source => source
                .cloned()
                .into_iter()
                .chain(view.own_sql().into_iter().flat_map(|sql| sql.tables()))
                .map(|table| (table, Vec::new()))
                .collect(),
        };
        let key = view.needs_hash_key().then(|| (managed::hash_key(self.policy), vec!["k".to_owned()]));
        needs
            .into_iter()
            .chain(key)
            .flat_map(|(table, columns)| on_columns(definer, &table, columns))
            .chain(calls)
            .collect()
    }

    fn event(&mut self) {
        let (policy, catalog, mut steps) = (self.policy, self.catalog, Vec::new());
        let obstacle = match () {
            () if self.offline => None,
            () if !catalog.server.scheduler_on => Some("the event scheduler is off".to_owned()),
            () if !may_watch(catalog) || !catalog.holds("EVENT", Some(&self.own_database)) => {
                Some(format!("{} lacks EVENT, PROCESS or CONNECTION_ADMIN", catalog.server.me))
            }
            () => None,
        };
        if limits::event_holds(policy, catalog) {
            return;
        }
        if let Some(obstacle) = obstacle {
            return self.plan.notes.push(format!("No event ends the agent's over-long statements and transactions: {obstacle}.\nRun `grantproof watch` instead."));
        }
        let watcher = managed::watcher(&policy.role.value);
        if self.may_delegate {
            self.own_account(&watcher, &mut steps);
            let kill = if catalog.server.mariadb { "CONNECTION ADMIN" } else { "CONNECTION_ADMIN" };
            let scopes = [
                ("PROCESS", Scope::Global),
                (kill, Scope::Global),
                ("EVENT", Scope::Database(catalog.exact_pattern(&self.own_database))),
            ];
            // SUPER is the one spelling that both servers know.
            let wanted = scopes.map(|(privilege, scope)| {
                Grant::new(&watcher, if self.offline && privilege == kill { "SUPER" } else { privilege }, scope)
            });
            let (surplus, missing) = self.difference(&watcher, &wanted.into(), &HashSet::new());
            steps.extend([statements(false, surplus), statements(true, &missing)].concat());
        }
        let event = context! {
            verb => keyword(if catalog.event.is_some() { "ALTER" } else { "CREATE" }),
            guarded => catalog.event.is_none(),
            definer => if self.may_delegate { watcher.sql() } else { keyword("CURRENT_USER") },
            database => ident(&self.own_database),
            comment => literal(&format!("{}{}", managed::EVENT_COMMENT, policy.limits.statement.value.as_millis())),
            body => keyword(&managed::event_body(policy)),
        };
        steps.push(render("provision/event.sql", event));
        self.plan.add("An event that ends the agent's connections when they pass a limit", Vec::new(), steps);
    }

    /// Rights that others hold too. No grant can take them from one account alone.
    fn left_open(&mut self) {
        let (catalog, allowance) = (self.catalog, Allowance::of(Some(self.policy)));
        let shared = from_namesakes(catalog, &self.agent)
            .chain(catalog.grants.iter().filter(|grant| grant.holder == Account::public()));
        let access = Access {
            catalog,
            policy: Some(self.policy),
            allowance: &allowance,
            agent: &self.agent,
            grants: shared.collect(),
        };
        for found in access.findings() {
            if found.outcome == Outcome::Fail
                && self.policy.acceptance(found.check, &found.object, self.options.today).is_none()
            {
                self.plan.notes.push(format!(
                    "Not repaired, so `verify` will fail {} on {}: {} holds it, and others would lose it.\n    {}",
                    found.check, found.object, found.path[1], found.fix
                ));
            }
        }
        if !catalog.server.mandatory_roles.is_empty() {
            self.plan.notes.push(
                "The server has mandatory_roles, which no account can be rid of. `verify` judges what they bring."
                    .into(),
            );
        }
    }
}

/// No columns means the whole table.
fn on_columns(account: &Account, table: &QualifiedName, columns: Vec<String>) -> Vec<Grant> {
    let whole = Grant::new(account, "SELECT", Scope::Table(table.clone()));
    if columns.is_empty() {
        vec![whole]
    } else {
        columns.into_iter().map(|column| Grant { column: Some(column), ..whole.clone() }).collect()
    }
}
