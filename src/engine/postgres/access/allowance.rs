//! What the claim under test lets the login do.

use std::collections::{HashMap, HashSet};

use crate::profile::{Function, Located, Policy, PublicMode};
use crate::verify::Outcome;

#[derive(Default)]
pub struct Allowance<'a> {
    /// An audit claims only that the login changes nothing.
    pub reads_anything: bool,
    pub strict: bool,
    pub functions: &'a [Located<Function>],
    relations: HashMap<(&'a str, &'a str), Option<&'a [Located<String>]>>,
    whole_schemas: HashSet<&'a str>,
    schemas_in_use: HashSet<&'a str>,
}

impl<'a> Allowance<'a> {
    pub fn of(policy: Option<&'a Policy>) -> Self {
        let Some(policy) = policy else { return Self { reads_anything: true, ..Self::default() } };
        let views = policy.views.iter().map(|view| (&view.name, None));
        let tables = policy.tables.iter().map(|table| (&table.name, table.columns.as_deref()));
        let relations: HashMap<_, _> =
            views.chain(tables).map(|(name, columns)| ((name.schema.as_str(), name.name.as_str()), columns)).collect();
        let whole_schemas: HashSet<&str> = policy.schemas.iter().map(|schema| schema.value.as_str()).collect();
        let of_functions = policy.functions.iter().map(|function| function.value.name.schema.as_str());
        let schemas_in_use = relations
            .keys()
            .map(|(schema, _)| *schema)
            .chain(of_functions)
            .chain(whole_schemas.iter().copied())
            .collect();
        let strict = policy.public == PublicMode::Strict;
        Self { reads_anything: false, strict, functions: &policy.functions, relations, whole_schemas, schemas_in_use }
    }

    /// The same claim in a database that the profile says nothing about.
    pub fn elsewhere(&self) -> Self {
        Self { reads_anything: self.reads_anything, ..Self::default() }
    }

    /// The columns that may be read, where `Some(None)` is all of them.
    pub fn columns(&self, schema: &'a str, name: &'a str) -> Option<Option<&'a [Located<String>]>> {
        if self.whole_schemas.contains(schema) { Some(None) } else { self.relations.get(&(schema, name)).copied() }
    }

    pub fn has_whole_schema(&self, schema: &str) -> bool {
        self.whole_schemas.contains(schema)
    }

    pub fn uses_schema(&self, schema: &str) -> bool {
        self.schemas_in_use.contains(schema)
    }

    /// For a way to use up resources, which only `public: strict` promises to close.
    pub fn resource_use(&self) -> Outcome {
        if self.strict { Outcome::Fail } else { Outcome::Warn }
    }

    /// For a read that the profile does not list.
    pub fn unlisted_read(&self, when_auditing: Outcome) -> Outcome {
        if self.reads_anything { when_auditing } else { Outcome::Fail }
    }
}
