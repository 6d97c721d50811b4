//! YAML to a tree with positions. The only module that knows serde-saphyr.
//!
//! Deserializing straight into structs would stop at the first mistake.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{DuplicateKeyPolicy, Error, Location, Options, Spanned, UserMessageFormatter};

use super::{Position, Problem};

#[derive(Debug)]
pub struct Node {
    pub at: Position,
    pub value: Value,
}

#[derive(Debug)]
pub enum Value {
    Null,
    Text(String),
    List(Vec<Node>),
    /// In the file's order, repeated keys included.
    Map(Vec<(Node, Node)>),
}

const MAX_ALIASED_NODES: usize = 200_000;

pub fn parse(text: &str) -> Result<Node, Problem> {
    let mut options = Options::default();
    // Hands every entry to the visitor, so that repeats are reported with the other mistakes.
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    options.allow_numeric_underscores = false;
    options.with_snippet = false;
    options.alias_limits.max_total_replayed_events = MAX_ALIASED_NODES;
    if let Some(budget) = &mut options.budget {
        budget.max_depth = 16;
        budget.max_nodes = 4_000_000;
        budget.max_events = 8_000_000;
        budget.max_total_scalar_bytes = 32 * 1024 * 1024;
        budget.enforce_alias_anchor_ratio = false;
    }
    serde_saphyr::from_str_with_options(text, options).map_err(|error| problem(&error))
}

fn problem(error: &Error) -> Problem {
    let at = error.location().map(position).unwrap_or_default();
    match error.original_error() {
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } | Error::AliasReplayStackDepthExceeded { .. } => {
            Problem::new(at, "the profile nests too deeply, or grows too large through aliases", "write the entries out, at most 16 levels deep")
        }
        Error::MultipleDocuments { .. } => Problem::new(at, "the file holds a second YAML document", "keep one profile in each file"),
        cause => Problem::new(
            at,
            format!("not valid YAML: {}", cause.render_with_formatter(&UserMessageFormatter)),
            "indent with spaces, and put quotes around a value that holds `: `, `#` or starts with a quote",
        ),
    }
}

fn position(location: Location) -> Position {
    Position { line: location.line() as u32, column: location.column() as u32 }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<Value>::deserialize(deserializer)?;
        Ok(Self { at: position(spanned.referenced), value: spanned.value })
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! scalars_as_text {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(Value::Text(value.to_string()))
        })*
    };
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a list or a mapping")
    }

    scalars_as_text!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Value::Map)
    }
}
