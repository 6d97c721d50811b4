//! Dated report files. None is ever overwritten, or seen half-written.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Format, Report};

/// Returns the path of the Markdown file. The JSON file lies beside it.
pub fn save(report: &Report, folder: &Path) -> Result<PathBuf> {
    let (markdown, json) = (report.render(Format::Markdown)?, report.render(Format::Json)?);
    let stem = format!("{}{}", file_prefix(&report.role, &report.database), report.checked_at.format("%Y%m%dT%H%M%SZ"));
    let write = || {
        std::fs::create_dir_all(folder)?;
        let mut attempt = 1;
        loop {
            let name = |extension| {
                folder.join(if attempt == 1 {
                    format!("{stem}.{extension}")
                } else {
                    format!("{stem}-{attempt}.{extension}")
                })
            };
            match write_new(&name("json"), &json).and_then(|()| write_new(&name("md"), &markdown)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
                outcome => return outcome.map(|()| name("md")),
            }
        }
    };
    write().with_context(|| format!("cannot write the report into {}", folder.display()))
}

/// `<role>-<database>-`, with nothing in it that a file system or a shell would act on.
pub fn file_prefix(role: &str, database: &str) -> String {
    let safe = |name: &str| {
        name.chars()
            .enumerate()
            .map(|(index, c)| if c.is_alphanumeric() || (c == '-' && index > 0) { c } else { '_' })
            .collect::<String>()
    };
    format!("{}-{}-", safe(role), safe(database))
}

fn write_new(path: &Path, text: &str) -> std::io::Result<()> {
    let mut builder = tempfile::Builder::new();
    // The umask decides who may read a report, as for any other file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_data()?;
    file.persist_noclobber(path).map(drop).map_err(|error| error.error)
}
