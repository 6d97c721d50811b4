//! The `views` and `tables` sections.

use super::reader::{Entry, Reader};
use super::yaml::{Node, Value};
use super::{Located, SortKey, Table, View, ViewBody};
use crate::sql::QualifiedName;

pub const KEYS: &[&str] = &["from", "columns", "where", "sql", "order_by", "limit", "indexed"];

pub fn views(reader: &mut Reader, node: &Node, schema: &str) -> Vec<View> {
    reader.entries(node).iter().filter_map(|entry| view(reader, entry, schema)).collect()
}

fn view(reader: &mut Reader, entry: &Entry, schema: &str) -> Option<View> {
    let name = reader.checked_name(entry.key, entry.at);
    let fields = reader.fields(entry.value, KEYS);
    let body = if let Some(sql) = fields.get("sql") {
        for key in ["from", "columns", "where"] {
            if let Some(node) = fields.get(key) {
                reader.flag(node.at, format!("`{key}` cannot go with `sql`"), "put it in the query, or remove `sql`");
            }
        }
        reader.sql(sql, "SELECT statement").map(ViewBody::Query)
    } else {
        let from = reader.required(&fields, "from", "schema.table").and_then(|node| {
            let text = reader.text(node)?;
            Some(Located { value: reader.qualified(text, node.at)?, at: node.at })
        });
        let columns = reader.required(&fields, "columns", "[id, name]").map(|node| reader.columns(node));
        let filter = fields.get("where").and_then(|node| reader.sql(node, "condition"));
        from.zip(columns).map(|(from, columns)| ViewBody::Columns { from, columns, filter })
    };
    let order_by = fields.get("order_by").map(|node| sort_keys(reader, node)).unwrap_or_default();
    let limit = fields.get("limit").and_then(|node| reader.positive(node, i32::MAX as u64));
    match (fields.get("limit"), fields.get("order_by")) {
        (Some(node), _) if order_by.is_empty() => {
            reader.flag(
                node.at,
                "`limit` needs `order_by`, or the rows kept are arbitrary",
                "add `order_by: [id desc]`",
            );
        }
        (None, Some(node)) => {
            reader.flag(node.at, "`order_by` has no effect without `limit`", "add `limit`, or remove `order_by`")
        }
        _ => {}
    }
    let indexed = reader.switch(fields.get("indexed"));
    let view = View { name: QualifiedName::new(schema, name?), at: entry.at, body: body?, order_by, limit, indexed };
    if view.source() == Some(&view.name) {
        return reader.report(
            entry.at,
            format!("the view {} would read itself", view.name),
            "rename it, or set `schema` to another schema",
        );
    }
    Some(view)
}

/// `[booked_on desc, id]`, or the same without the brackets.
fn sort_keys(reader: &mut Reader, node: &Node) -> Vec<SortKey> {
    let terms: Vec<&str> = match &node.value {
        Value::Text(text) => text.split(',').map(str::trim).collect(),
        _ => reader.list(node).iter().filter_map(|item| reader.text(item)).collect(),
    };
    let key = |term: &str| {
        let (column, descending) = match term.rsplit_once(' ') {
            Some((column, word)) if word.eq_ignore_ascii_case("desc") => (column.trim_end(), true),
            Some((column, word)) if word.eq_ignore_ascii_case("asc") => (column.trim_end(), false),
            _ => (term, false),
        };
        Some(SortKey { column: reader.checked_name(column, node.at)?, descending })
    };
    terms.into_iter().filter_map(key).collect()
}

pub fn tables(reader: &mut Reader, node: &Node) -> Vec<Table> {
    let entries = reader.entries(node);
    let table = |entry: &Entry| {
        let columns = match &entry.value.value {
            Value::Text(word) if word.eq_ignore_ascii_case("all") => None,
            Value::Text(_) => {
                reader.report(entry.value.at, "expected a list of columns, or `all`", "write `[id, name]` or `all`")?
            }
            _ => Some(reader.columns(entry.value)),
        };
        Some(Table { name: reader.qualified(entry.key, entry.at)?, at: entry.at, columns })
    };
    let tables = entries.iter().filter_map(table).collect();
    reader.without_repeats("table", tables, |table: &Table| (table.name.to_string(), table.at))
}
