//! The profile author's own SQL. It is trusted, but must stay inside the place it is put.

use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::tokenizer::{Token, Tokenizer, Whitespace, Word};

use super::QualifiedName;

/// One expression or one statement, with balanced brackets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fragment {
    text: String,
    ends_in_comment: bool,
}

impl Fragment {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_end_matches(|c: char| c == ';' || c.is_whitespace()).trim_start();
        if text.contains('\0') {
            return Err("it holds a NUL character".into());
        }
        let tokens = Tokenizer::new(&PostgreSqlDialect {}, text).tokenize().map_err(|e| e.message.to_lowercase())?;
        let mut depth = 0usize;
        for token in &tokens {
            match token {
                Token::SemiColon => return Err("a semicolon starts a second statement".into()),
                Token::Backslash => return Err("a backslash stands outside quotes".into()),
                Token::LParen => depth += 1,
                Token::RParen => depth = depth.checked_sub(1).ok_or("a `)` closes nothing")?,
                _ => {}
            }
        }
        if depth > 0 {
            return Err("a `(` is not closed".into());
        }
        if tokens.iter().all(|token| matches!(token, Token::Whitespace(_))) {
            return Err("it is empty".into());
        }
        let ends_in_comment = matches!(tokens.last(), Some(Token::Whitespace(Whitespace::SingleLineComment { .. })));
        Ok(Self { text: text.to_owned(), ends_in_comment })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The text, such that whatever follows it cannot become part of a comment.
    pub(super) fn embeddable(&self) -> String {
        if self.ends_in_comment { format!("{}\n", self.text) } else { self.text.clone() }
    }
}

/// Every `a.b` in a statement, as the server would spell the two names.
pub fn qualified_names_in(sql: &Fragment) -> Vec<QualifiedName> {
    let mut tokens = Tokenizer::new(&PostgreSqlDialect {}, &sql.text).tokenize().unwrap_or_default();
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let spelled = |word: &Word| match word.quote_style {
        Some(_) => word.value.clone(),
        None => word.value.to_ascii_lowercase(),
    };
    tokens
        .windows(3)
        .filter_map(|window| match window {
            [Token::Word(a), Token::Period, Token::Word(b)] => Some(QualifiedName::new(spelled(a), spelled(b))),
            _ => None,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_cannot_leave_its_brackets() {
        for sql in ["true); drop table t; --", "true) or (true", "a; b", "'open", "/* open", "a \\! ls", "-- a"] {
            assert!(Fragment::parse(sql).is_err(), "{sql}");
        }
    }

    #[test]
    fn quoted_and_trailing_punctuation_is_fine() {
        for sql in ["a = ';)'", "a = $x$;)$x$", r"a = E'\';'", r"a = '\'", "select 1;\n", "a /* ; */"] {
            assert!(Fragment::parse(sql).is_ok(), "{sql}");
        }
        assert_eq!(Fragment::parse("a -- b").unwrap().embeddable(), "a -- b\n");
    }
}
