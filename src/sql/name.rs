//! Names as people read and type them: `ops.depots`, or `"Q3.v2".pay` when a part holds a dot.

use std::borrow::Cow;
use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QualifiedName {
    pub schema: String,
    pub name: String,
}

impl QualifiedName {
    pub fn new(schema: impl Into<String>, name: impl Into<String>) -> Self {
        Self { schema: schema.into(), name: name.into() }
    }

    /// Case is kept as typed. A name with no schema is in `public`.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (first, rest) = take_part(text)?;
        let Some(rest) = rest else {
            return Ok(Self::new("public", first));
        };
        match take_part(rest)? {
            (name, None) => Ok(Self::new(first, name)),
            (_, Some(_)) => Err("it has more than two parts"),
        }
    }
}

/// One part, and what follows the dot after it.
fn take_part(text: &str) -> Result<(String, Option<&str>), &'static str> {
    let Some(mut rest) = text.strip_prefix('"') else {
        return Ok(match text.split_once('.') {
            Some((part, rest)) => (part.to_owned(), Some(rest)),
            None => (text.to_owned(), None),
        });
    };
    let mut part = String::new();
    loop {
        let (inside, after) = rest.split_once('"').ok_or("a double quote is not closed")?;
        part.push_str(inside);
        match after.chars().next() {
            None => return Ok((part, None)),
            Some('.') => return Ok((part, Some(&after[1..]))),
            Some('"') => part.push('"'),
            Some(_) => return Err("text follows a closing double quote"),
        }
        rest = &after[1..];
    }
}

/// A name for a report, quoted only where it could be misread.
pub fn display_name(name: &str) -> Cow<'_, str> {
    if !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        Cow::Borrowed(name)
    } else {
        Cow::Owned(format!("\"{}\"", name.replace('"', "\"\"")))
    }
}

impl fmt::Display for QualifiedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", display_name(&self.schema), display_name(&self.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_displayed_parses_back() {
        for (schema, name) in [("ops", "Depots"), ("Q3 \"final\".v2", "it's; $$"), ("\"", "."), ("é", "a-b")] {
            let qualified = QualifiedName::new(schema, name);
            assert_eq!(QualifiedName::parse(&qualified.to_string()), Ok(qualified));
        }
    }

    #[test]
    fn ambiguous_names_are_refused() {
        for text in ["a.b.c", "\"a.b", "\"a\"b.c"] {
            assert!(QualifiedName::parse(text).is_err(), "{text}");
        }
    }
}
