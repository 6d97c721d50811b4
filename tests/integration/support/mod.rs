pub mod certificates;
pub mod postgres;
mod run;

pub use run::*;
