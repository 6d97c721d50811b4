//! Ordered steps that bring a server in line with a profile. Drift is a plan that is not empty.

use std::fmt::Write;

use chrono::{NaiveDate, Utc};

use crate::text::{count, one_line, printable};

#[derive(Clone, Copy)]
pub struct PlanOptions {
    /// Take over roles and views that grantproof did not create.
    pub adopt: bool,
    /// A finding that the profile accepts on this day is left alone.
    pub today: NaiveDate,
}

impl PlanOptions {
    pub fn today(adopt: bool) -> Self {
        Self { adopt, today: Utc::now().date_naive() }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    /// What the script is for, as its first comment.
    pub title: String,
    /// Statements that open the transaction.
    pub preamble: Vec<String>,
    pub sections: Vec<Section>,
    /// What the plan will not do, and why.
    pub notes: Vec<String>,
    /// Whether the login is new, and so needs its password.
    pub creates_login: bool,
}

#[derive(Debug, PartialEq)]
pub struct Section {
    pub title: String,
    /// What a reviewer should know before running these steps.
    pub hazards: Vec<String>,
    /// One statement each, without its semicolon.
    pub steps: Vec<String>,
}

impl Plan {
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        self.sections.iter().flat_map(|section| &section.steps).map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.steps().next().is_none()
    }

    pub fn add(&mut self, title: impl Into<String>, hazards: Vec<String>, steps: Vec<String>) {
        if !steps.is_empty() {
            self.sections.push(Section { title: title.into(), hazards, steps });
        }
    }

    /// The plan as one transaction that the engine's own client can run.
    pub fn script(&self) -> String {
        let mut script = String::new();
        comment(&mut script, &self.title);
        if self.is_empty() {
            comment(&mut script, "Nothing to change.");
        } else {
            comment(&mut script, &format!("{}, in one transaction.", count(self.steps().count(), "statement")));
            statements(&mut script, &self.preamble);
            for section in &self.sections {
                script.push('\n');
                comment(&mut script, &section.title);
                section.hazards.iter().for_each(|hazard| comment(&mut script, &format!("Note: {hazard}")));
                statements(&mut script, &section.steps);
            }
            script.push_str("\nCOMMIT;\n");
        }
        for note in &self.notes {
            script.push('\n');
            note.lines().for_each(|line| comment(&mut script, line));
        }
        script
    }
}

fn comment(script: &mut String, text: &str) {
    let _ = writeln!(script, "-- {}", one_line(text));
}

fn statements(script: &mut String, steps: &[String]) {
    for step in steps {
        let _ = writeln!(script, "{};", printable(step));
    }
}
