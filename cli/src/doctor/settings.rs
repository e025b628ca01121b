//! The settings in force, and variables that look like settings but are not.

use std::env;

use weft_transport::Settings;

use super::Line;

/// How alike a name must be to a setting's, from 0 to 1, for that to be suggested.
const LIKENESS: f64 = 0.7;

pub fn examine() -> Vec<Line> {
    let value = |name: &str| {
        Some(env::var_os(name)?.to_string_lossy().into_owned()).filter(|text| !text.trim().is_empty())
    };
    let mut lines = Vec::new();
    for setting in Settings::ALL {
        let mut given = setting.names.iter().filter_map(|&name| Some((name, value(name)?)));
        let Some((name, text)) = given.next() else {
            lines
                .push(Line::fact(setting.names[0], format!("default: {}", setting.default.replace('`', ""))));
            continue;
        };
        lines.push(match Settings::from_lookup(|other| (other == name).then(|| text.clone())) {
            Ok(_) => Line::fact(name, text),
            Err(error) => Line::problem(name, error),
        });
        lines.extend(
            given.map(|(hidden, text)| Line::fact(hidden, format!("{text}, but {name} overrides it"))),
        );
    }
    let known = || Settings::ALL.iter().flat_map(|setting| setting.names.iter().copied());
    let mut names: Vec<String> =
        env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned()).collect();
    names.sort();
    for name in names.iter().filter(|&name| known().all(|known| known != name)) {
        let upper = name.to_uppercase();
        let likeness = |known: &&str| strsim::normalized_damerau_levenshtein(known, &upper);
        let nearest = known()
            .filter(|known| known.starts_with("WEFT_"))
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        match nearest.filter(|nearest| likeness(nearest) >= LIKENESS) {
            _ if !upper.starts_with("WEFT") => {}
            Some(nearest) => {
                lines.push(Line::problem(name, format!("is not a setting; did you mean {nearest}?")))
            }
            None => lines.push(Line::fact(name, "is not a setting")),
        }
    }
    lines
}
