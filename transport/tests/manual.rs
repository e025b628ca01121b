//! The manual agrees with the code.

use weft_transport::Settings;

#[test]
fn the_settings_table_is_what_is_declared() {
    let row = |setting: &weft_transport::Declaration| {
        let names: Vec<String> = setting.names.iter().map(|name| format!("`{name}`")).collect();
        format!("| {} | {} | {} |\n", names.join(", "), setting.default, setting.help)
    };
    let table: String = Settings::ALL.iter().map(row).collect();
    assert!(include_str!("../../docs/fabrics.md").contains(&table), "docs/fabrics.md should have:\n{table}");
}

#[test]
fn the_readme_shows_the_example() {
    let (_, program) = include_str!("../examples/ring.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../README.md").contains(program));
}
