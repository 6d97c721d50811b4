//! The statements that take the server from its catalog to the profile. Pure. Each can run twice.

use std::collections::HashSet;

use anyhow::Result;
use indexmap::IndexSet;
use minijinja::{Value, context};

use super::access::{Access, DATABASE_PUBLIC};
use super::catalog::{Catalog, Permission, Principal, PrincipalId, call_permission};
use super::permission::{Right, Securable, change_owner, membership, revoke};
use super::remove::drop_object;
use super::{managed, name_as_text, render};
use crate::describe::describe;
use crate::engine::Kind;
use crate::engine::common::Allowance;
use crate::plan::{Placement, Plan, PlanOptions};
use crate::profile::{Identity, Policy, Problem, PublicMode, View};
use crate::sql::{QualifiedName, display_name, ident, keyword, literal};
use crate::verify::{Check, Outcome};

/// sqlcmd fills this in from the variable of that name. `apply` does so itself.
pub const PASSWORD_PLACEHOLDER: &str = "N'$(GRANTPROOF_PASSWORD)'";

struct Planner<'a> {
    policy: &'a Policy,
    catalog: &'a Catalog,
    options: PlanOptions,
    offline: bool,
    role: String,
    /// Objects whose permissions the steps so far have wiped.
    wiped: HashSet<i32>,
    problems: Vec<Problem>,
    plan: Plan,
}

pub fn plan(policy: &Policy, live: Option<&Catalog>, options: PlanOptions) -> Result<Plan> {
    let empty = Catalog::default();
    let catalog = live.unwrap_or(&empty);
    let database =
        live.map_or("the current database".into(), |live| format!("database {}", display_name(&live.server.database)));
    let plan = Plan {
        title: format!("grantproof plan for the user {} in {database}", display_name(&policy.role.value)),
        engine: Kind::SqlServer,
        preamble: vec![render("provision/begin.sql", context! {})],
        closing: vec![render("provision/commit.sql", context! {})],
        ..Plan::default()
    };
    let schemas: Vec<&str> = catalog.schemas.values().map(|schema| schema.name.as_str()).collect();
    let problems = live.map(|live| live.inventory.missing_names(policy, &schemas)).unwrap_or_default();
    let mut planner = Planner {
        policy,
        catalog,
        options,
        offline: live.is_none(),
        role: managed::access_role(policy),
        wiped: HashSet::new(),
        problems,
        plan,
    };
    if live.is_some_and(|live| !live.is_complete()) {
        planner.refuse(
            "this administrator cannot see all permissions",
            "it needs VIEW DEFINITION on the database and, outside Azure SQL Database, VIEW ANY DEFINITION",
        );
    }
    planner.login();
    planner.principals();
    planner.views();
    planner.rights();
    planner.job();
    if planner.problems.is_empty() { Ok(planner.plan) } else { Err(policy.source.error(planner.problems)) }
}

impl<'a> Planner<'a> {
    fn refuse(&mut self, message: impl Into<String>, next_step: &str) {
        self.problems.push(Problem::new(self.policy.role.at, message, next_step));
    }

    fn check_adoption(&mut self, what: String, name: &str) {
        if [&self.catalog.server.login, &self.catalog.server.user].iter().any(|own| own.eq_ignore_ascii_case(name)) {
            self.refuse(format!("{what} is the administrator"), "give the agent a role of its own");
        } else if !self.options.adopt {
            self.refuse(
                format!("{what} exists, and grantproof did not create it"),
                "choose another name, or pass --adopt to take it over",
            );
        }
    }

    fn login(&mut self) {
        let (catalog, name) = (self.catalog, self.policy.login());
        if self.policy.identity == Identity::Contained {
            let allowed = catalog.server.is_azure_database()
                || catalog
                    .databases
                    .iter()
                    .any(|database| database.contained && database.name == catalog.server.database);
            if !self.offline && !allowed {
                self.refuse(
                    "this database does not allow contained users",
                    "use `identity: login`, or set CONTAINMENT = PARTIAL",
                );
            }
            return;
        }
        if catalog.server.is_azure_database() {
            return self.refuse("Azure SQL Database keeps logins in master", "use `identity: contained`");
        }
        let (sid, mut steps, mut hazards) = (managed::login_sid(name), Vec::new(), Vec::new());
        match catalog.principal(true, name) {
            None => {
                let database = (!self.offline).then(|| ident(&catalog.server.database));
                steps.push(render(
                    "provision/create_login.sql",
                    context! { name => ident(name), sid => keyword(&sid), database },
                ));
                hazards.push(
                    "sqlcmd takes the password from the variable GRANTPROOF_PASSWORD, which must hold no single quote"
                        .into(),
                );
                self.plan.creates_login = true;
            }
            Some(login) => {
                // An adopted login keeps its SID, and is known by its user from then on.
                let adopted = catalog
                    .principal(false, name)
                    .is_some_and(|user| user.managed_for.is_some() && user.sid == login.sid);
                if login.sid.as_ref() != Some(&sid) && !adopted {
                    self.check_adoption(format!("the login {}", display_name(name)), name);
                }
                steps.extend(
                    login.disabled.then(|| {
                        render("provision/enable_login.sql", context! { name => ident(name), enable => true })
                    }),
                );
            }
        }
        self.plan.add_at(Placement::Before, "The login", hazards, steps);
    }

    fn principals(&mut self) {
        let (policy, catalog, role) = (self.policy, self.catalog, self.role.clone());
        let user = policy.role.value.as_str();
        let users = match &policy.identity {
            Identity::Login => vec![(user, "login", 1)],
            Identity::Contained => vec![(user, "contained", 2)],
            Identity::WithoutLogin { service } => vec![(user, "without-login", 0), (service.as_str(), "login", 1)],
        };
        let mut steps = Vec::new();
        for (name, form, authentication) in users.into_iter().chain([(role.as_str(), "role", 0)]) {
            let existing = catalog.principal(false, name);
            match existing {
                None => {
                    let schema = ident(if policy.views.is_empty() { "dbo" } else { &policy.schema });
                    steps.push(render(
                        "provision/create_principal.sql",
                        context! { name => ident(name), text => literal(name), form, schema },
                    ));
                    self.plan.creates_login |= form == "contained";
                }
                Some(found) if found.authentication != authentication || (found.kind == "R") != (form == "role") => {
                    self.refuse(
                        format!("{} exists as another kind of principal", display_name(name)),
                        "retire it first, or choose another name",
                    );
                }
                Some(found) => {
                    if found.managed_for.as_deref() != Some(user) {
                        self.check_adoption(format!("the principal {}", display_name(name)), name);
                    }
                    let login_sid =
                        catalog.principal(true, name).map_or(Some(managed::login_sid(name)), |login| login.sid.clone());
                    steps.extend(
                        (form == "login" && found.sid != login_sid).then(|| {
                            render("provision/remap_user.sql", context! { name => ident(name), enable => true })
                        }),
                    );
                }
            }
            if existing.is_none_or(|found| found.managed_for.as_deref() != Some(user)) {
                steps.push(self.mark(&["USER", name]));
            }
        }
        let ours = self.own_principals();
        let (mut is_member, mut on_server) = (false, Vec::new());
        for edge in catalog.members.iter().filter(|edge| ours.contains(&(edge.on_server, edge.member))) {
            let [of, member] = [edge.role, edge.member].map(|id| catalog.name_of((edge.on_server, id)));
            if !edge.on_server && of == role && member == user {
                is_member = true;
            } else if !of.starts_with("db_deny")
                && policy
                    .acceptance(Check::RoleMembership, &crate::engine::common::role_object(of), self.options.today)
                    .is_none()
            {
                if edge.on_server { &mut on_server } else { &mut steps }.push(membership(
                    false,
                    edge.on_server,
                    of,
                    member,
                ));
            }
        }
        steps.extend((!is_member).then(|| membership(true, false, &role, user)));
        self.plan.add_at(Placement::Before, "Server roles outside the profile", Vec::new(), on_server);
        self.plan.add("The user and its role", Vec::new(), steps);
    }

    fn own_principals(&self) -> Vec<PrincipalId> {
        let login = (self.policy.identity != Identity::Contained).then(|| (true, self.policy.login()));
        let names = [(false, self.policy.role.value.as_str()), (false, self.policy.login()), (false, &self.role)]
            .into_iter()
            .chain(login);
        names
            .filter_map(|(on_server, name)| self.catalog.principal(on_server, name))
            .map(|found: &Principal| (found.on_server, found.id))
            .collect()
    }

    fn mark(&self, levels: &[&str]) -> String {
        property(managed::PROPERTY, &self.policy.role.value, levels)
    }

    fn others_on(&self, object: i32) -> impl Iterator<Item = &'a Permission> + use<'a> {
        let ours = self.own_principals();
        self.catalog
            .permissions
            .iter()
            .filter(move |row| (row.class, row.major) == (1, object) && !ours.contains(&(false, row.grantee)))
    }

    fn views(&mut self) {
        let (policy, catalog, mut steps) = (self.policy, self.catalog, Vec::new());
        let names: HashSet<&QualifiedName> = policy.views.iter().map(|view| &view.name).collect();
        let ours = catalog.objects.values().filter(|object| object.managed_for.as_ref() == Some(&policy.role.value));
        for gone in ours.filter(|object| !names.contains(&object.qualified_name())) {
            if self.others_on(gone.id).next().is_some() {
                self.plan.notes.push(format!(
                    "Not dropped: {} is gone from the profile, but others hold rights on it. The agent loses it.",
                    gone.qualified_name()
                ));
            } else {
                self.wiped.insert(gone.id);
                steps.push(drop_object("VIEW", Value::from(&gone.qualified_name())));
            }
        }
        let existing_schema = catalog.schemas.values().find(|schema| schema.name.eq_ignore_ascii_case(&policy.schema));
        let first_owner = policy.views.first().and_then(|view| managed::chain_owner(view, catalog).ok().flatten());
        let schema_owner = existing_schema.map(|schema| schema.owner).or(first_owner);
        if !policy.views.is_empty() {
            steps.extend(self.create_schema(&policy.schema, schema_owner));
        }
        self.hash_key(&mut steps);
        policy.views.iter().for_each(|view| self.view(view, schema_owner, &mut steps));
        let description = describe(policy, &catalog.survey, catalog.inventory.0.keys().cloned());
        for (view, column, text) in description.comment_changes(policy, &catalog.survey, |_| false) {
            let place: Vec<&str> = ["SCHEMA", &view.schema, "VIEW", &view.name]
                .into_iter()
                .chain(column.into_iter().flat_map(|column| ["COLUMN", column]))
                .collect();
            // sqlcmd would read a line that says GO, and `$(`, as meant for itself.
            let text = text.map(|text| text.replace('\n', " ").replace("$(", "$ ("));
            let live = column.map_or(catalog.survey.0.get(view).and_then(|live| live.comment.as_ref()), |column| {
                catalog.survey.column(view, column)?.comment.as_ref()
            });
            steps.extend(match text {
                Some(text) if Some(&text) == live => None,
                Some(text) => Some(property("MS_Description", &text, &place)),
                None => Some(render("provision/drop_comment.sql", context! { levels => levels(&place) })),
            });
        }
        self.plan.add("Views", Vec::new(), steps);
    }

    /// An offline script cannot know that it made the schema, so only a live plan marks it for `retire`.
    fn create_schema(&self, name: &str, owner: Option<i32>) -> Vec<String> {
        if self.catalog.schemas.values().any(|schema| schema.name.eq_ignore_ascii_case(name)) {
            return Vec::new();
        }
        let owner = ident(owner.map_or("dbo", |id| self.catalog.name_of((false, id))));
        let statement = literal(&render("provision/schema.sql", context! { name => ident(name), owner }));
        let create = render("provision/create_schema.sql", context! { text => literal(name), statement });
        [create].into_iter().chain((!self.offline).then(|| self.mark(&["SCHEMA", name]))).collect()
    }

    /// The key must be in the same ownership chain as every view that hashes with it.
    fn hash_key(&mut self, steps: &mut Vec<String>) {
        let (key, hashing) =
            (managed::hash_key(self.policy), self.policy.views.iter().filter(|view| view.needs_hash_key()));
        let live_owner = self.catalog.object(&key).map(|table| Some(table.owner));
        let owners: IndexSet<Option<i32>> =
            hashing.map(|view| managed::chain_owner(view, self.catalog).ok().flatten()).collect();
        if owners.iter().chain(live_owner.iter()).collect::<HashSet<_>>().len() > 1 && !owners.is_empty() {
            self.refuse("the tables behind `keyed_hash` and its key have different owners", "give them one owner");
        } else if let (Some(owner), None) = (owners.first(), live_owner) {
            steps.extend(self.create_schema(&key.schema, *owner));
            steps.push(render(
                "provision/create_hash_key.sql",
                context! { name => Value::from(&key), text => name_as_text(&key) },
            ));
        }
    }

    fn view(&mut self, view: &View, schema_owner: Option<i32>, steps: &mut Vec<String>) {
        let live = self.catalog.object_in_any_case(&view.name);
        let is_marked = live.is_some_and(|live| live.managed_for.as_ref() == Some(&self.policy.role.value));
        if live.is_some_and(|live| {
            live.kind != "V" || live.qualified_name() != view.name || !(is_marked || self.options.adopt)
        }) {
            let next_step =
                "rename the view, set `schema` to another schema, or pass --adopt to replace a view of just that name";
            return self.problems.push(Problem::new(
                view.at,
                format!("{} exists, and grantproof did not create it", view.name),
                next_step,
            ));
        }
        if managed::stays_bare(view) && view.limit.is_some() {
            return self.problems.push(Problem::new(
                view.at,
                "`limit` cannot wrap a query that begins with WITH",
                "use TOP in the query itself",
            ));
        }
        let text = name_as_text(&view.name);
        steps.extend(self.offline.then(|| render("provision/guard_view.sql", context! { view => text.clone() })));
        let create = managed::create_view(self.policy, view, self.catalog);
        if !live
            .and_then(|live| live.definition.as_ref())
            .is_some_and(|stored| managed::definition_matches(&create, stored))
        {
            steps.push(create);
        }
        steps.extend((!is_marked).then(|| self.mark(&["SCHEMA", &view.name.schema, "VIEW", &view.name.name])));
        match (managed::chain_owner(view, self.catalog), view.source()) {
            (Err(why), _) => {
                self.problems.push(Problem::new(view.at, why, "give the tables one owner, or split the view"))
            }
            (_, Some(source)) if self.offline => steps
                .push(render("provision/follow_owner.sql", context! { view => text, source => name_as_text(source) })),
            (Ok(Some(owner)), _) if Some(owner) != live.map(|live| live.owner).or(schema_owner) => {
                steps.push(change_owner(&Securable::Object(view.name.clone()), self.catalog.name_of((false, owner))));
                // A change of owner drops every permission on the view, and others must keep theirs.
                for id in live.iter().map(|live| live.id) {
                    self.wiped.insert(id);
                    steps.extend(self.others_on(id).filter_map(|row| Right::of(row, self.catalog).statement()));
                }
            }
            _ => {}
        }
    }

    fn wanted(&mut self, allowance: &Allowance) -> IndexSet<Right> {
        let (policy, catalog) = (self.policy, self.catalog);
        let grant = |permission, on| Right::grant(permission, on, &self.role);
        let mut wanted = IndexSet::new();
        for view in &policy.views {
            wanted.extend(
                ["SELECT", "VIEW DEFINITION"].map(|permission| grant(permission, Securable::Object(view.name.clone()))),
            );
        }
        for table in &policy.tables {
            let whole = grant("SELECT", Securable::Object(table.name.clone()));
            match &table.columns {
                Some(columns) => wanted
                    .extend(columns.iter().map(|column| Right { column: Some(column.value.clone()), ..whole.clone() })),
                None => wanted.extend([whole]),
            }
        }
        wanted.extend(policy.schemas.iter().map(|schema| grant("SELECT", Securable::Schema(schema.value.clone()))));
        for function in &policy.functions {
            match catalog
                .object(&function.value.name)
                .and_then(|object| call_permission(&object.kind))
                .or(self.offline.then_some("EXECUTE"))
            {
                Some(permission) => wanted.extend([grant(permission, Securable::Object(function.value.name.clone()))]),
                None => self.problems.push(Problem::new(
                    function.at,
                    format!("the routine {} does not exist", function.value.name),
                    "check the name and its schema",
                )),
            }
        }
        wanted.extend(policy.showplan.then(|| grant("SHOWPLAN", Securable::Database)));
        // The ownership chain skips these for the views, and they hold against any later grant on the table.
        let key = policy.views.iter().any(View::needs_hash_key).then(|| managed::hash_key(policy));
        for table in catalog
            .inventory
            .behind_views(Some(policy))
            .into_iter()
            .chain(key)
            .filter(|table| allowance.columns(&table.schema, &table.name).is_none())
        {
            wanted.extend(
                ["SELECT", "INSERT", "UPDATE", "DELETE"]
                    .map(|permission| Right { deny: true, ..grant(permission, Securable::Object(table.clone())) }),
            );
        }
        if let Identity::WithoutLogin { service } = &policy.identity {
            wanted.insert(Right::grant(
                "IMPERSONATE",
                Securable::Principal("USER", policy.role.value.clone()),
                service,
            ));
        }
        // CREATE USER grants it, so only an existing user can lack it.
        wanted.extend(
            catalog
                .principal(false, policy.login())
                .map(|user| Right::grant("CONNECT", Securable::Database, &user.name)),
        );
        wanted
    }

    fn rights(&mut self) {
        let (policy, catalog) = (self.policy, self.catalog);
        let (allowance, nothing) = (Allowance::of(Some(policy)), Allowance::default());
        let (wanted, ours) = (self.wanted(&allowance), self.own_principals());
        let login = (policy.identity != Identity::Contained).then(|| policy.login());
        let is_service = policy.login() != policy.role.value;
        let mut subjects = vec![(
            Access::of(catalog, Some(policy), &allowance, &policy.role.value, login.filter(|_| !is_service), &[]),
            self.role.as_str(),
        )];
        subjects.extend(
            is_service
                .then(|| (Access::of(catalog, Some(policy), &nothing, policy.login(), login, &[]), policy.login())),
        );
        let (mut accepted, mut denials, mut left_open) = (Vec::new(), Vec::new(), IndexSet::new());
        for (access, denied_to) in &subjects {
            for finding in access.findings().into_iter().filter(|finding| finding.result.outcome == Outcome::Fail) {
                let result = &finding.result;
                match finding.permission {
                    row if policy.acceptance(result.check, &result.object, self.options.today).is_some() => {
                        accepted.extend(row)
                    }
                    Some(row)
                        if (row.on_server, row.grantee) == DATABASE_PUBLIC
                            && policy.public != PublicMode::Keep
                            && !self.would_block_a_read(row, &wanted) =>
                    {
                        denials.extend(
                            Right { deny: true, grantee: (*denied_to).into(), ..Right::of(row, catalog) }.statement(),
                        );
                    }
                    Some(row)
                        if catalog.name_of((row.on_server, row.grantee)) != "public" && !self.was_passed_on(row) => {}
                    None if result.path.last().is_some_and(|right| right == "MEMBER") => {}
                    _ => left_open.extend([format!(
                        "Not repaired, so `verify` will fail {} on {}: repairing it could affect others.\n    {}",
                        result.check, result.object, result.fix
                    )]),
                }
            }
        }
        let (mut held, mut revokes, mut on_server) = (HashSet::new(), Vec::new(), Vec::new());
        for row in catalog.permissions.iter().filter(|row| {
            ours.contains(&(row.on_server, row.grantee)) && !(row.class == 1 && self.wiped.contains(&row.major))
        }) {
            let right = Right::of(row, catalog);
            let is_basic = ["CONNECT", "CONNECT SQL"].contains(&row.name.as_str());
            // A DENY only narrows, so it stays unless it stands in the profile's way.
            let stays = if right.deny {
                !self.would_block_a_read(row, &wanted)
            } else {
                row.state == "G" && (is_basic || wanted.contains(&right))
            };
            if stays || accepted.iter().any(|kept| std::ptr::eq(*kept, row)) || self.was_passed_on(row) {
                held.insert(right);
            } else {
                if row.on_server { &mut on_server } else { &mut revokes }.extend(revoke(row, catalog));
            }
        }
        self.plan.add_at(Placement::Before, "Server permissions outside the profile", Vec::new(), on_server);
        self.plan.add("Permissions outside the profile", Vec::new(), revokes);
        self.plan.add(
            "What the agent may read and call",
            Vec::new(),
            wanted.iter().filter(|right| !held.contains(right)).filter_map(Right::statement).collect(),
        );
        self.plan.add("Rights of public, denied to the agent alone", Vec::new(), denials);
        self.plan.notes.extend(left_open);
    }

    /// Whether a DENY of this row's permission would also close something that the profile opens.
    fn would_block_a_read(&self, row: &Permission, wanted: &IndexSet<Right>) -> bool {
        let denied = Right::of(row, self.catalog);
        let overlaps = |open: &Right| match (&denied.on, &open.on) {
            (Securable::Database, _) => true,
            (Securable::Schema(schema), Securable::Object(object))
            | (Securable::Object(object), Securable::Schema(schema)) => *schema == object.schema,
            (a, b) => a == b && (denied.column.is_none() || open.column.is_none() || denied.column == open.column),
        };
        wanted.iter().any(|open| {
            !open.deny && (denied.permission == open.permission || denied.permission == "CONTROL") && overlaps(open)
        })
    }

    fn was_passed_on(&self, row: &Permission) -> bool {
        row.state == "W"
            && self.catalog.permissions.iter().any(|other| {
                (other.on_server, other.class, other.major, other.grantor)
                    == (row.on_server, row.class, row.major, row.grantee)
            })
    }

    fn job(&mut self) {
        if !self.offline && !self.catalog.has_scheduler {
            let why = "No job enforces the limits: SQL Server Agent is not running here, or this administrator is not a sysadmin.\nRun `grantproof watch` instead.";
            return self.plan.notes.push(why.into());
        }
        // For a contained user the job must name the database, which an offline script cannot.
        let is_possible = !self.offline || self.policy.identity != Identity::Contained;
        if is_possible && !managed::job_matches(self.policy, self.catalog) {
            let command = literal(&managed::job_command(self.policy, &self.catalog.server.database));
            let step =
                render("provision/job.sql", context! { job => literal(&managed::job_name(self.policy)), command });
            let hazards = vec![
                "SQL Server has no time limit per login, so this job ends the login's connections that pass a limit"
                    .into(),
            ];
            self.plan.add_at(Placement::After, "The limits", hazards, vec![step]);
        }
    }
}

/// Up to three pairs of a kind and a name, as the procedures for extended properties want them.
fn levels(levels: &[&str]) -> Vec<Value> {
    levels.iter().map(|level| literal(level)).chain(std::iter::repeat(keyword("NULL"))).take(6).collect()
}

fn property(name: &str, value: &str, place: &[&str]) -> String {
    render(
        "provision/property.sql",
        context! { property => literal(name), value => literal(value), levels => levels(place) },
    )
}
