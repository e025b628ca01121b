//! `weft run` and `weft env` lead programs to the library that is installed with the command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const AWKWARD: &str = r#"it's "my" `folder` $HOME"#;

/// Runs `script` with `$0` set to `argument`, and returns what it printed.
fn shell(script: &str, argument: &Path) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).arg(argument).env_remove("LD_LIBRARY_PATH").env_remove("LD_PRELOAD");
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Makes a prefix called `name` that holds `bin/weft`.
fn install(name: &str) -> (TempDir, PathBuf) {
    let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let prefix = root.path().canonicalize().unwrap().join(name);
    fs::create_dir_all(prefix.join("bin")).unwrap();
    // A link, because a copy cannot be executed while another thread's child holds it open for writing.
    fs::hard_link(env!("CARGO_BIN_EXE_weft"), prefix.join("bin/weft")).unwrap();
    (root, prefix)
}

/// Builds a stand-in MPI library whose one function returns `vendor`.
fn build_library(path: &Path, vendor: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let source = format!(r#"const char *vendor(void) {{ return "{vendor}"; }}"#);
    shell(&format!(r#"echo '{source}' | cc -xc - -shared -fPIC -Wl,-soname,libmpi.so.12 -o "$0""#), path);
}

#[test]
fn a_program_with_an_rpath_to_another_mpi_gets_weft() {
    for (name, folder) in [("plain", "bin"), (AWKWARD, "lib")] {
        let (root, prefix) = install(name);
        build_library(&prefix.join(folder).join("libweft_mpi.so"), "weft");
        build_library(&root.path().join("libmpi.so.12"), "other");
        let script = r#"cd "$0/.."
            echo 'int puts(const char *); const char *vendor(void); int main(void) { puts(vendor()); }' > main.c
            cc main.c libmpi.so.12 -Wl,--disable-new-dtags,-rpath,"$PWD" -o program
            ./program; "$0/bin/weft" run -n 2 ./program"#;
        assert_eq!(shell(script, &prefix), "other\nweft\nweft\n");
    }
}

#[test]
fn the_users_loader_variables_are_kept() {
    let (_root, prefix) = install(AWKWARD);
    build_library(&prefix.join("bin/libweft_mpi.so"), "weft");
    let script = r#"LD_LIBRARY_PATH=/mine LD_PRELOAD=libm.so.6 "$0/bin/weft" run -n 1 printenv LD_LIBRARY_PATH LD_PRELOAD"#;
    assert_eq!(shell(script, &prefix), format!("{}/bin:/mine\nlibm.so.6:libweft_mpi.so\n", prefix.display()));
}

#[test]
fn without_the_mpi_libraries_it_says_how_to_get_them_and_runs_the_job() {
    let (_root, prefix) = install("bare");
    let text = shell(r#""$0/bin/weft" run -n 1 sh -c 'echo "[$LD_PRELOAD]"' 2>&1"#, &prefix);
    assert!(text.contains("`packaging/install PREFIX`") && text.ends_with("\n[]\n"), "{text}");
}

#[test]
fn env_survives_an_awkward_path_and_being_run_twice() {
    let (_root, prefix) = install(AWKWARD);
    build_library(&prefix.join("lib/libweft_mpi.so"), "weft");
    let script = r#"PATH=/usr/bin::/bin; eval "$("$0/bin/weft" env)"; eval "$(weft env)"
        printf '%s\n' "$PATH" "$LD_LIBRARY_PATH""#;
    assert_eq!(shell(script, &prefix), format!("{0}/bin:/usr/bin:/bin\n{0}/lib\n", prefix.display()));
}

#[test]
fn a_folder_that_no_path_can_hold_is_named() {
    let (_root, prefix) = install("a:b");
    assert!(shell(r#"! "$0/bin/weft" env 2>&1"#, &prefix).contains("a:b/bin cannot go in PATH"));
}
