//! One versioned model, and a file for each way of showing it.

mod checklist;
mod digest;
mod markdown;
mod model;
pub mod store;
mod table;

pub use checklist::checklist;
pub use model::*;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Markdown,
}

impl Report {
    pub fn render(&self, format: Format) -> anyhow::Result<String> {
        Ok(match format {
            Format::Table => table::render(self),
            Format::Json => serde_json::to_string_pretty(self)? + "\n",
            Format::Markdown => markdown::render(self)?,
        })
    }
}
