//! A PostgreSQL server from installed binaries, on loopback, in a temporary folder.

use std::fs::File;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::random_password;

/// Names the folder that holds `initdb`, in place of the search.
pub const BINARIES_VARIABLE: &str = "GRANTPROOF_POSTGRES_BIN";

/// The folder of an installed server: the one on PATH, or else the newest in a usual place.
pub fn find_binaries() -> Option<PathBuf> {
    if let Some(folder) = std::env::var_os(BINARIES_VARIABLE).filter(|folder| !folder.is_empty()) {
        return Some(folder.into());
    }
    let parents = [
        "/usr/lib/postgresql",
        "/usr",
        "/opt/homebrew/opt",
        "/usr/local/opt",
        "/Applications/Postgres.app/Contents/Versions",
        r"C:\Program Files\PostgreSQL",
    ];
    let mut usual: Vec<PathBuf> =
        parents.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path().join("bin")).collect();
    usual.sort_by_key(|folder| {
        std::cmp::Reverse(folder.to_string_lossy().replace(|c: char| !c.is_ascii_digit(), "").parse().unwrap_or(0u32))
    });
    let on_path = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
    on_path.into_iter().chain(usual).find(|folder| {
        ["initdb", "postgres"]
            .iter()
            .all(|name| folder.join(name).with_extension(std::env::consts::EXE_EXTENSION).is_file())
    })
}

/// Dropping it stops the server and removes its files.
pub struct LocalServer {
    process: Option<Child>,
    folder: TempDir,
    binaries: PathBuf,
    pub port: u16,
    pub password: String,
}

impl LocalServer {
    pub fn start(binaries: &Path) -> Result<Self> {
        let mut server = Self::prepare(binaries)?;
        let password_file = server.folder().join("password");
        std::fs::write(&password_file, &server.password)?;
        hand_over(&password_file)?;
        let mut initdb = server.command("initdb");
        initdb.args([
            "--no-sync",
            "--auth=scram-sha-256",
            "--username=postgres",
            "--encoding=UTF8",
            "--locale=C",
            "--pgdata=data",
            "--pwfile=password",
        ]);
        let output = initdb.output().with_context(|| {
            format!(
                "cannot run initdb from {}{}",
                binaries.display(),
                if is_root() { " as the user nobody" } else { "" }
            )
        })?;
        ensure!(output.status.success(), "initdb failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        server.launch(&[])?;
        Ok(server)
    }

    /// An empty folder for a server, whose `data` the caller fills before `launch`.
    pub fn prepare(binaries: &Path) -> Result<Self> {
        let folder =
            tempfile::Builder::new().prefix("grantproof-").tempdir().context("cannot create a temporary folder")?;
        hand_over(folder.path())?;
        Ok(Self {
            process: None,
            folder,
            binaries: std::path::absolute(binaries)?,
            port: 0,
            password: random_password(),
        })
    }

    /// Starts the server, or starts it again, with further settings.
    pub fn launch(&mut self, settings: &[&str]) -> Result<()> {
        self.stop();
        let log = self.folder().join("log");
        // Another process can take the port between our choosing it and the server's binding it.
        for attempt in 0..5 {
            if self.port == 0 || attempt > 0 {
                self.port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
            }
            let mut command = self.command("postgres");
            command
                .args(["-D", "data", "-p", &self.port.to_string()])
                .stdout(Stdio::null())
                .stderr(File::create(&log)?);
            let defaults = [
                "listen_addresses=127.0.0.1",
                "unix_socket_directories=",
                "fsync=off",
                "full_page_writes=off",
                "password_encryption=scram-sha-256",
            ];
            command.args(defaults.iter().chain(settings).flat_map(|setting| ["-c", setting]));
            self.process = Some(command.spawn().context("cannot run postgres")?);
            if self.becomes_ready()? {
                return Ok(());
            }
        }
        bail!("the throwaway server did not start: {}", std::fs::read_to_string(log)?.trim())
    }

    fn becomes_ready(&mut self) -> Result<bool> {
        let (started, status_file) = (Instant::now(), self.folder().join("data/postmaster.pid"));
        while let Some(process) = &mut self.process {
            if process.try_wait()?.is_some() {
                self.process = None;
            } else if std::fs::read_to_string(&status_file).is_ok_and(|status| status.trim_end().ends_with("ready")) {
                return Ok(true);
            }
            ensure!(started.elapsed() < Duration::from_secs(60), "the throwaway server was not ready within 60 s");
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(false)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://postgres:{}@127.0.0.1:{}/{database}?sslmode=disable", self.password, self.port)
    }

    /// One of the server's programs, run in its folder as the server's user.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.binaries.join(program));
        command.current_dir(self.folder()).stdin(Stdio::null());
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PG")) {
            command.env_remove(name);
        }
        #[cfg(unix)]
        {
            use std::os::unix::process::CommandExt;
            // Ctrl-C then reaches only us, and we clean up in order.
            command.process_group(0);
            if let Some(user) = unprivileged_user() {
                command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
            }
        }
        command
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            // Unlike a kill, an immediate shutdown ends the backends and frees shared memory.
            let _ = self
                .command("pg_ctl")
                .args(["kill", "QUIT", &process.id().to_string()])
                .status()
                .map_err(|_| process.kill());
            let _ = process.wait();
        }
    }
}

impl Drop for LocalServer {
    fn drop(&mut self) {
        self.stop();
    }
}

/// PostgreSQL refuses to run as root.
#[cfg(unix)]
fn unprivileged_user() -> Option<nix::unistd::User> {
    is_root().then(|| nix::unistd::User::from_name("nobody").ok().flatten()).flatten()
}

fn is_root() -> bool {
    #[cfg(unix)]
    return nix::unistd::geteuid().is_root();
    #[cfg(not(unix))]
    false
}

/// Gives a file to the server's user, and closes it to all others.
pub fn hand_over(path: &Path) -> Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        std::fs::set_permissions(path, PermissionsExt::from_mode(if path.is_dir() { 0o700 } else { 0o600 }))?;
        if let Some(user) = unprivileged_user() {
            std::os::unix::fs::chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
        }
    }
    Ok(())
}
