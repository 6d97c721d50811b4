//! Which columns look like secrets or personal data.

mod names;

pub use names::{names_a_secret, sensitivity};

use crate::report::{CheckResult, Readable};
use crate::text::some_of;
use crate::verify::{Check, Outcome};

pub fn check_names(readable: &[Readable]) -> Vec<CheckResult> {
    let judge = |relation: &Readable| {
        let table = relation.object.rsplit('.').next().unwrap_or_default();
        let suspects =
            relation.columns.iter().filter_map(|column| Some(format!("{column} ({})", sensitivity(table, column)?)));
        let suspects: Vec<String> = suspects.collect();
        (!suspects.is_empty()).then(|| {
            CheckResult::new(
                Check::SensitiveColumns,
                Outcome::Warn,
                &relation.object,
                format!("can read {}", some_of(&suspects, 12)),
            )
        })
    };
    let mut results: Vec<_> = readable.iter().filter_map(judge).collect();
    if results.is_empty() && !readable.is_empty() {
        results.push(CheckResult::new(
            Check::SensitiveColumns,
            Outcome::Pass,
            "readable columns",
            "no name looks sensitive",
        ));
    }
    results
}
