//! libpq's two spellings of a connection string.
//!
//! No error here repeats any of the input: where the syntax is off, any part may be the password.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

pub type Parameters = BTreeMap<String, String>;

pub fn parse(text: &str) -> Result<Parameters, &'static str> {
    let text = text.trim();
    match text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://")) {
        Some(rest) => parse_url(rest),
        None if text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('=')) => {
            Err("the URL must begin with postgres:// or postgresql://")
        }
        None => parse_pairs(text),
    }
}

const UNESCAPED: &str = "the URL is malformed; in a password, write @ as %40, / as %2F, ? as %3F and % as %25";

fn parse_url(url: &str) -> Result<Parameters, &'static str> {
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let (authority, database) = url.split_once('/').unwrap_or((url, ""));
    let (credentials, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    if database.contains('@')
        || (credentials.is_empty() && hosts.contains(':') && query.contains('@') && database.is_empty())
    {
        return Err(UNESCAPED);
    }
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (names, ports): (Vec<_>, Vec<_>) =
        hosts.split(',').map(split_port).collect::<Option<Vec<_>>>().ok_or(UNESCAPED)?.into_iter().unzip();
    let (names, ports) = (names.join(","), ports.join(","));
    let mut pairs =
        vec![("user", user), ("password", password), ("dbname", database), ("host", &names), ("port", &ports)];
    pairs.retain(|(_, value)| !value.trim_matches(',').is_empty());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(match pair.split_once('=').ok_or(UNESCAPED)? {
            ("ssl", "true") => ("sslmode", "require"),
            pair => pair,
        });
    }
    let decode = |text| percent_decode_str(text).decode_utf8().map(|text| text.into_owned()).map_err(|_| UNESCAPED);
    pairs.into_iter().map(|(key, value)| Ok((decode(key)?, decode(value)?))).collect()
}

fn split_port(host: &str) -> Option<(&str, &str)> {
    let (name, port) = match host.strip_prefix('[') {
        Some(bracketed) => bracketed
            .split_once(']')
            .and_then(|(name, rest)| Some((name, rest.strip_prefix(':').or(rest.is_empty().then_some(""))?)))?,
        None => host.split_once(':').unwrap_or((host, "")),
    };
    port.bytes().all(|byte| byte.is_ascii_digit()).then_some((name, port))
}

fn parse_pairs(mut text: &str) -> Result<Parameters, &'static str> {
    let mut parameters = Parameters::new();
    while !text.is_empty() {
        let expected = "expected a postgres:// URL or key=value pairs; put single quotes around a value with spaces";
        let (key, rest) =
            text.split_once('=').filter(|(key, _)| !key.trim_end().contains(char::is_whitespace)).ok_or(expected)?;
        let rest = rest.trim_start();
        let quoted = rest.starts_with('\'');
        let mut characters = rest[usize::from(quoted)..].chars();
        let mut value = String::new();
        loop {
            match characters.next() {
                None if quoted => return Err("a single quote is not closed"),
                None => break,
                Some('\'') if quoted => break,
                Some(c) if c.is_whitespace() && !quoted => break,
                Some('\\') => value.extend(characters.next()),
                Some(c) => value.push(c),
            }
        }
        parameters.insert(key.trim_end().to_owned(), value);
        text = characters.as_str().trim_start();
    }
    Ok(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> String {
        parse(text).unwrap().iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn both_spellings_are_read() {
        assert_eq!(
            pairs("postgres://u:p%2F@x@[::1]:5,b/d%20b?sslmode=require\n"),
            "dbname=d b|host=::1,b|password=p/@x|port=5,|sslmode=require|user=u"
        );
        assert_eq!(pairs("postgresql:///db?host=%2Ftmp"), "dbname=db|host=/tmp");
        assert_eq!(pairs(r"host = a password='it\'s a://b' dbname=x\ y"), "dbname=x y|host=a|password=it's a://b");
    }

    #[test]
    fn a_password_is_never_taken_for_a_host_or_database() {
        for url in [
            "postgres://u:12/ss@h/d",
            "postgres://u:pa/ss@h/d",
            "postgres://u:12?s=s@h/d",
            "postgres://u:pass",
            "password=a b host=h",
        ] {
            assert!(parse(url).is_err(), "{url}");
        }
    }
}
