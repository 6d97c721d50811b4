//! The published files say what the program says.

use crate::support::*;

fn output(arguments: &str) -> Run {
    grantproof(&project_file("")).args(arguments.split(' ')).finish()
}

#[test]
fn generated_pages_are_current() {
    for (file, command) in [("docs/checks.md", "explain --markdown"), ("docs/report.schema.json", "schema report")] {
        assert!(output(command).exits(0).stdout == read(file), "run: grantproof {command} > {file}");
    }
}

#[test]
fn the_examples_meet_the_published_profile_schema() {
    let schema = serde_json::from_str(&output("schema profile").exits(0).stdout).unwrap();
    let files = std::fs::read_dir(project_file("profiles")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().unwrap() == "yaml") {
        let mut profile: serde_json::Value = serde_saphyr::from_str(&std::fs::read_to_string(&file).unwrap()).unwrap();
        jsonschema::validate(&schema, &profile).unwrap();
        profile["publik"] = "strict".into();
        assert!(!jsonschema::is_valid(&schema, &profile));
    }
}

#[test]
fn explain_describes_a_check_or_suggests_one() {
    output("explain definer-routines").exits(0).says("Why: Such a routine");
    output("explain definer-routine").exits(2).says("did you mean `definer-routines`?");
}
