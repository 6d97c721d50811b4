//! SQL comes only from templates, and a template can only print a typed, quoted value.

mod fragment;
mod name;
mod template;

pub use fragment::{Fragment, dialect};
pub use name::{QualifiedName, display_name};
pub use template::{Templates, embedded, ident, idents, keyword, literal, literals, oids};
