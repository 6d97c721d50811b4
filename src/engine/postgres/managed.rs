//! The objects that grantproof creates, how they are named, and how they are recognised.
//!
//! These names, comments and fingerprints live on in users' databases. Changing one needs a migration.

use super::catalog::{Catalog, LiveView};
use crate::profile::{Policy, PublicMode, View, ViewBody};
use crate::sql::QualifiedName;
use crate::text::sha256;

/// In the comment of every role that grantproof manages.
pub const MARKER: &str = "Managed by grantproof:";
pub const AGENT_COMMENT: &str = "Managed by grantproof: agent login";
pub const OWNER_COMMENT: &str = "Managed by grantproof: view owner";
pub const GROUP_COMMENT: &str = "Managed by grantproof: rights taken from PUBLIC";
const TWIN_PREFIX: &str = "grantproof twin of ";

pub fn view_owner(role: &str) -> String {
    fitted(format!("{role}_views"))
}

pub fn twin_schema(role: &str) -> String {
    fitted(format!("grantproof_{role}"))
}

pub fn public_group(database: &str, mode: PublicMode) -> String {
    fitted(format!("grantproof_{database}_{}", mode.as_str()))
}

/// Within the server's 63 bytes, and still distinct.
fn fitted(name: String) -> String {
    if name.len() <= 63 {
        return name;
    }
    format!("{}_{}", &name[..name.floor_char_boundary(54)], &sha256(&name)[..8])
}

/// Ties a twin to its view and to the profile entry that both were made from.
pub fn twin_comment(view: &View) -> String {
    let body = match &view.body {
        ViewBody::Columns { from, columns, filter } => serde_json::json!([
            from.value.schema,
            from.value.name,
            columns.iter().map(|column| &column.value).collect::<Vec<_>>(),
            filter.as_ref().map(|filter| filter.as_str()),
        ]),
        ViewBody::Query(sql) => sql.as_str().into(),
    };
    let order: Vec<_> = view.order_by.iter().map(|key| (&key.column, key.descending)).collect();
    let entry = serde_json::json!([body, order, view.limit, is_fenced(view)]);
    format!("{TWIN_PREFIX}{} {}", view.name, sha256(&entry.to_string()))
}

/// The view that a twin's comment says it copies.
pub fn twinned_view(twin: &LiveView) -> Option<QualifiedName> {
    let (name, _fingerprint) = twin.comment.as_deref()?.strip_prefix(TWIN_PREFIX)?.rsplit_once(' ')?;
    QualifiedName::parse(name).ok()
}

pub fn is_fenced(view: &View) -> bool {
    view.hides_rows() && !view.indexed
}

/// One of the profile's views beside what the server has under its name.
pub struct Comparison<'a> {
    pub live: Option<&'a LiveView>,
    pub twin: Option<&'a LiveView>,
    /// Why the live view does not say what the profile says.
    pub difference: Option<String>,
}

/// The server prints a definition differently after an upgrade or a restore, so no stored text
/// can be the reference. An ungranted twin goes through the same changes, and can.
pub fn compare<'a>(policy: &Policy, view: &View, catalog: &'a Catalog) -> Comparison<'a> {
    let live = catalog.views.get(&view.name);
    let twin = catalog.views.get(&QualifiedName::new(twin_schema(&policy.role.value), &view.name.name));
    let difference = match (live, twin) {
        (None, _) if catalog.relation(&view.name).is_some() => Some("it is not a view".into()),
        (None, _) => Some("the view does not exist".into()),
        (Some(_), None) => Some("it has no twin to be compared with, so grantproof did not make it".into()),
        (Some(live), Some(twin)) => difference(view, live, twin, catalog),
    };
    Comparison { live, twin, difference }
}

fn difference(view: &View, live: &LiveView, twin: &LiveView, catalog: &Catalog) -> Option<String> {
    if twin.comment.as_ref() != Some(&twin_comment(view)) {
        return Some("it was made from another version of its profile entry".into());
    }
    if live.definition.is_empty() || live.definition != twin.definition {
        return Some("its definition has been changed".into());
    }
    if view.hides_rows() && !live.barrier {
        return Some("it has lost security_barrier, so errors can reveal hidden rows".into());
    }
    if live.invoker {
        return Some("security_invoker is on, so it reads with the agent's own rights".into());
    }
    // View and twin both follow a rename, so the names behind them are checked too.
    let ViewBody::Columns { from, columns, .. } = &view.body else { return None };
    let Some(need) =
        catalog.needs_of(live.oid).iter().find(|need| need.schema == from.value.schema && need.name == from.value.name)
    else {
        return Some(format!("it no longer reads {}, which was renamed or swapped out", from.value));
    };
    let renamed = columns.iter().find(|column| !need.columns.contains(&column.value))?;
    Some(format!("it no longer reads the column `{}` of {}, which was renamed or replaced", renamed.value, from.value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_fit_and_stay_apart() {
        let (a, b) = (view_owner(&("é".repeat(31) + "a")), view_owner(&("é".repeat(31) + "b")));
        assert!(a.len() <= 63 && a != b);
    }
}
