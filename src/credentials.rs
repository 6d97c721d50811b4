//! The file that holds a generated login's URL.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::engine::postgres::Address;
use crate::error::bad_input;
use crate::report::store::file_prefix;

pub struct UrlFile {
    pub path: PathBuf,
}

impl UrlFile {
    pub fn new(path: Option<PathBuf>, role: &str, database: &str) -> Self {
        Self {
            path: path.unwrap_or_else(|| format!("{}.url", file_prefix(role, database).trim_end_matches('-')).into()),
        }
    }

    /// Never overwrites: an older file may hold the only copy of another password.
    pub fn create(&self, address: &Address) -> Result<()> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let written = options.write(true).create_new(true).open(&self.path).and_then(|mut file| {
            writeln!(file, "{}", address.secret_url())?;
            file.sync_all()
        });
        written.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => bad_input(format!(
                "{} exists; remove it, pass another --url-file, or give an agent URL",
                self.path.display()
            )),
            _ => bad_input(format!("cannot write {}: {error}", self.path.display())),
        })
    }

    pub fn read(&self) -> Result<Option<Address>> {
        let name = self.path.display().to_string();
        match std::fs::read_to_string(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => Address::parse(&text.with_context(|| format!("cannot read {name}"))?, &name).map(Some),
        }
    }
}
