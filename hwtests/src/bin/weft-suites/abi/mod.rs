//! Compares Weft's headers and exported symbols with MPICH's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::cache::output_of;
use crate::mpich;
use crate::trial::{Counts, Trial, entries};

const DIFFERENCES: &str = include_str!("differences.txt");
/// MPICH leaves `const` off the first three, which MPI 3 removed. The last is an MPI-IO call, which only fails.
const DECLARED_OTHERWISE: [&str; 4] =
    ["MPI_Address", "MPI_Type_hindexed", "MPI_Type_struct", "MPI_Register_datarep_c"];
const TYPES: [&str; 15] = [
    "Aint",
    "Comm",
    "Count",
    "Datatype",
    "Errhandler",
    "File",
    "Fint",
    "Group",
    "Info",
    "Message",
    "Offset",
    "Op",
    "Request",
    "Status",
    "Win",
];
const STATUS_FIELDS: [&str; 3] = ["MPI_SOURCE", "MPI_TAG", "MPI_ERROR"];

/// The folders of Weft's build, of its headers, and of MPICH's.
#[derive(Clone)]
struct Sides {
    build: PathBuf,
    ours: PathBuf,
    theirs: PathBuf,
}

type Check = fn(&Sides) -> Result<Counts>;

pub fn trials(build: &Path) -> Result<Vec<Trial>> {
    let sides =
        Sides { build: build.into(), ours: build.join("include"), theirs: mpich::fetch()?.join("include") };
    let checks: [(&str, Check); 5] = [
        ("constants", constants),
        ("layouts", layouts),
        ("prototypes", prototypes),
        ("fortran-constants", fortran_constants),
        ("symbols", symbols),
    ];
    let trial = |(name, check): (&str, Check)| {
        let sides = sides.clone();
        Trial::new(name, "as in MPICH".into(), move |_, _| check(&sides))
    };
    Ok(checks.map(trial).into())
}

fn constants(sides: &Sides) -> Result<Counts> {
    let names = |include: &Path| -> Result<BTreeSet<String>> {
        let text =
            output_of(Command::new("cc").args(["-E", "-dD", "-P", "-I.", "mpi.h"]).current_dir(include))?;
        // MPICH numbers its functions, for a tool interface of its own.
        let text =
            text.split(';').filter(|part| !part.contains("MPI_LAST_FUNC_T")).collect::<Vec<_>>().join(";");
        let is_constant = |word: &&str| word.starts_with("MPI_") && !word.contains(char::is_lowercase);
        Ok(words(&text)
            .filter(is_constant)
            .filter(|word| !STATUS_FIELDS.contains(word))
            .map(Into::into)
            .collect())
    };
    let (ours, theirs) = (names(&sides.ours)?, names(&sides.theirs)?);
    none_unlisted("constants are missing", theirs.difference(&ours))?;
    // The condition turns a function into its address, as passing it would.
    let shared: Vec<_> = ours.intersection(&theirs).filter(|name| !is_listed(name)).collect();
    compare(
        sides,
        shared.iter().flat_map(|name| [name.to_string(), format!("sizeof(0 ? {name} : {name})")]).collect(),
    )?;
    Ok(vec![("C constants agree", shared.len())])
}

fn layouts(sides: &Sides) -> Result<Counts> {
    let types =
        TYPES.iter().flat_map(|name| ["sizeof", "_Alignof"].map(|measure| format!("{measure}(MPI_{name})")));
    let fields = STATUS_FIELDS.iter().map(|field| format!("offsetof(MPI_Status, {field})"));
    compare(sides, types.chain(fields).collect())?;
    Ok(vec![("layouts agree", TYPES.len())])
}

/// Evaluates C expressions under both headers in one process, so that addresses can be compared too.
fn compare(sides: &Sides, expressions: Vec<String>) -> Result<()> {
    ensure!(!expressions.is_empty(), "found nothing to compare");
    let scratch = tempfile::tempdir()?;
    let rows: String = expressions.iter().map(|expression| format!("ROW({expression})\n")).collect();
    fs::write(scratch.path().join("rows.h"), rows)?;
    fs::write(scratch.path().join("compare.c"), include_str!("compare.c"))?;
    let cc = |include: &Path| {
        let mut cc = Command::new("cc");
        cc.current_dir(&scratch).args(["-w", "-fPIC", "compare.c", "-I"]).arg(include);
        cc
    };
    output_of(cc(&sides.theirs).args(["-DTHEIRS", "-c"]))?;
    output_of(cc(&sides.ours).args(["compare.o", "-L"]).arg(&sides.build).arg("-lmpi"))?;
    output_of(Command::new(scratch.path().join("a.out")).env("LD_LIBRARY_PATH", &sides.build)).map(drop)
}

/// A C compiler refuses a second declaration of a function unless it agrees with the first.
fn prototypes(sides: &Sides) -> Result<Counts> {
    let header = output_of(Command::new("cc").args(["-E", "-P"]).arg(sides.ours.join("mpi.h")))?;
    let is_prototype =
        |text: &&str| !text.contains("typedef") && !text.contains("extern") && text.contains('(');
    let declarations = header.split_inclusive(';').filter(is_prototype);
    let declarations: Vec<_> = declarations
        .filter(|text| !words(text).any(|word| DECLARED_OTHERWISE.iter().any(|name| word.ends_with(name))))
        .collect();
    let source = tempfile::Builder::new().suffix(".c").tempfile()?;
    // MPICH has macros in place of a few.
    let names = declarations.iter().filter_map(|text| words(text.split_once('(')?.0).last());
    let undefinitions: String = names.map(|name| format!("#undef {name}\n")).collect();
    fs::write(&source, format!("#include <mpi.h>\n{undefinitions}{}", declarations.concat()))?;
    let mut cc = Command::new("cc");
    output_of(
        cc.args(["-fsyntax-only", "-w", "-fno-diagnostics-show-caret", "-I"])
            .arg(&sides.theirs)
            .arg(source.path()),
    )?;
    Ok(vec![("prototypes agree", declarations.len())])
}

fn fortran_constants(sides: &Sides) -> Result<Counts> {
    let header = fs::read_to_string(sides.theirs.join("mpif.h"))?;
    let names = header.lines().filter_map(|line| words(line.trim().strip_prefix("PARAMETER")?).next());
    let names: Vec<_> = names.filter(|name| name.starts_with("MPI_") && !is_listed(name)).collect();
    let prints: String = names.iter().map(|name| format!("print *, '{name}', {name}\n")).collect();
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("print.f90"), format!("implicit none\ninclude 'mpif.h'\n{prints}end\n"))?;
    let values = |include: &Path| {
        output_of(Command::new("gfortran").current_dir(&scratch).args(["print.f90", "-I"]).arg(include))?;
        output_of(&mut Command::new(scratch.path().join("a.out")))
    };
    let (ours, theirs) = (values(&sides.ours)?, values(&sides.theirs)?);
    let differing: Vec<_> =
        ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs).collect();
    ensure!(differing.is_empty() && !names.is_empty(), "ours, then MPICH's: {differing:#?}");
    Ok(vec![("Fortran constants agree", names.len())])
}

fn symbols(sides: &Sides) -> Result<Counts> {
    let exports = |library: &Path| -> Result<BTreeSet<String>> {
        let text = output_of(Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(library))?;
        Ok(text.lines().map(Into::into).collect())
    };
    let debian = PathBuf::from(format!("/usr/lib/{}-linux-gnu", env::consts::ARCH));
    let mut theirs = exports(&debian.join("libmpich.so.12"))?;
    theirs.retain(|name| name.trim_start_matches('P').starts_with("MPI_"));
    // Of the four spellings that MPICH has for each Fortran call, this is the one that compilers for Linux use.
    let is_fortran_call = |name: &String| {
        name.trim_start_matches('p').starts_with("mpi_") && name.ends_with('_') && !name.ends_with("__")
    };
    theirs.extend(exports(&debian.join("libmpichfort.so.12"))?.into_iter().filter(is_fortran_call));
    let ours = exports(&sides.build.join("libmpi.so.12"))?;
    none_unlisted("symbols are missing", theirs.difference(&ours))?;
    Ok(vec![("of MPICH's symbols are exported", theirs.intersection(&ours).count())])
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn none_unlisted<'a>(complaint: &str, names: impl Iterator<Item = &'a String>) -> Result<()> {
    let names: Vec<_> = names.map(String::as_str).filter(|name| !is_listed(name)).collect();
    ensure!(names.is_empty(), "{} {complaint}: {}", names.len(), names.join(" "));
    Ok(())
}

/// An entry covers a name in either language, and its profiling twin.
fn is_listed(name: &str) -> bool {
    let name = name.to_lowercase();
    let name = name.trim_end_matches('_');
    let matches = |pattern: String, name: &str| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => pattern == name,
    };
    let forms = [name, name.trim_start_matches('p')];
    entries(DIFFERENCES).any(|(pattern, _)| forms.iter().any(|name| matches(pattern.to_lowercase(), name)))
}
