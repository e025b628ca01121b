//! Writes `include/mpi.h` from the declarations, as a test that fails when the two differ.

use std::ffi::{c_char, c_int, c_void};

use super::parameter::Parameter;
use super::{
    collective, communicator, completion, datatype, dynamic, environment, errors, group, info, point_to_point,
};
use crate::errhandler::HandlerFunction;
use crate::error::Class;
use crate::generalized::{CancelFunction, FreeFunction, QueryFunction};
use crate::handle::{self, Handle};
use crate::status::Status;
use crate::{abi, op};

/// A type that has a name in C.
pub trait Spelled {
    fn spelling() -> String;
}

macro_rules! spellings {
    ($($type:ty => $spelling:literal,)*) => {$(
        impl Spelled for $type {
            fn spelling() -> String {
                $spelling.to_owned()
            }
        }
    )*};
}

spellings! {
    c_char => "char",
    c_int => "int",
    c_void => "void",
    f64 => "double",
    i64 => "MPI_Count",
    isize => "MPI_Aint",
    Status => "MPI_Status",
    Option<HandlerFunction> => "MPI_Comm_errhandler_function *",
    Option<QueryFunction> => "MPI_Grequest_query_function *",
    Option<FreeFunction> => "MPI_Grequest_free_function *",
    Option<CancelFunction> => "MPI_Grequest_cancel_function *",
}

impl<T: Spelled> Spelled for *mut T {
    fn spelling() -> String {
        declare::<T>("*")
    }
}

impl<T: Spelled> Spelled for *const T {
    fn spelling() -> String {
        format!("const {}", declare::<T>("*"))
    }
}

/// A value that can be written in C.
pub trait Literal {
    fn literal(self) -> String;
}

impl Literal for c_int {
    fn literal(self) -> String {
        if self < 0 { format!("({self})") } else { self.to_string() }
    }
}

impl<H: Handle + Spelled> Literal for H {
    fn literal(self) -> String {
        format!("(({}){self})", H::spelling())
    }
}

pub fn define(name: &str, value: impl Literal) -> String {
    format!("#define MPI_{name} {}", value.literal())
}

pub fn parameter<B, P: Parameter<B, Raw: Spelled>>(name: &str) -> String {
    declare::<P::Raw>(name.trim_start_matches('_'))
}

pub fn prototypes<R: Spelled>(name: &str, parameters: &[String]) -> [String; 2] {
    let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    ["MPI", "PMPI"].map(|prefix| format!("{} {prefix}_{name}({parameters});", R::spelling()))
}

fn declare<T: Spelled>(name: &str) -> String {
    let spelling = T::spelling();
    let gap = if spelling.ends_with('*') { "" } else { " " };
    format!("{spelling}{gap}{name}")
}

fn types() -> Vec<String> {
    let handles = handle::C_TYPES.iter().map(|name| format!("typedef int {name};"));
    let numbers = ["typedef long MPI_Aint;", "typedef long long MPI_Count;", "typedef long long MPI_Offset;"];
    let fields: String = Status::C_FIELDS.iter().map(|name| format!("    int {name};\n")).collect();
    let status = format!("\ntypedef struct MPI_Status {{\n{fields}}} MPI_Status;");
    let functions = [
        "\ntypedef void MPI_Comm_errhandler_function(MPI_Comm *, int *, ...);",
        "typedef int MPI_Grequest_query_function(void *, MPI_Status *);",
        "typedef int MPI_Grequest_free_function(void *);",
        "typedef int MPI_Grequest_cancel_function(void *, int);",
    ];
    handles.chain(numbers.map(str::to_owned)).chain([status]).chain(functions.map(str::to_owned)).collect()
}

fn addresses() -> Vec<String> {
    vec![
        format!("#define MPI_IN_PLACE ((void *){})", abi::IN_PLACE as isize),
        format!("#define MPI_STATUS_IGNORE ((MPI_Status *){})", abi::STATUS_IGNORE),
        "#define MPI_STATUSES_IGNORE MPI_STATUS_IGNORE".to_owned(),
        "#define MPI_ARGV_NULL ((char **)0)".to_owned(),
        "#define MPI_ARGVS_NULL ((char ***)0)".to_owned(),
        "#define MPI_ERRCODES_IGNORE ((int *)0)".to_owned(),
    ]
}

fn error_classes() -> Vec<String> {
    Class::ALL.iter().map(|&class| format!("#define {} {}", class.name(), class as c_int)).collect()
}

#[test]
fn the_header_matches_the_declarations() {
    let sections = [
        ("Types", types()),
        ("Constants", abi::definitions()),
        ("Special addresses", addresses()),
        ("Predefined datatypes", crate::datatype::predefined::definitions()),
        ("Predefined operations", op::definitions()),
        ("Error classes", error_classes()),
        ("Environment", environment::prototypes()),
        ("Errors", errors::prototypes()),
        ("Info objects", info::prototypes()),
        ("Groups", group::prototypes()),
        ("Communicators", communicator::prototypes()),
        ("Dynamic processes", dynamic::prototypes()),
        ("Datatypes", datatype::prototypes()),
        ("Point-to-point", point_to_point::prototypes()),
        ("Completion", completion::prototypes()),
        ("Collectives", collective::prototypes()),
    ];
    let body = sections.map(|(title, lines)| format!("/* {title} */\n{}\n", lines.join("\n"))).join("\n");
    let header = format!(
        r#"/* Weft's MPI interface for C, binary compatible with MPICH and Intel MPI.
 * Every function declared here is implemented.
 *
 * Generated from mpi/src by `UPDATE_EXPECT=1 cargo test -p weft-mpi --lib`.
 */
#ifndef WEFT_MPI_H
#define WEFT_MPI_H

#ifdef __cplusplus
extern "C" {{
#endif

{body}
#ifdef __cplusplus
}}
#endif

#endif
"#
    );
    expect_test::expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/include/mpi.h")].assert_eq(&header);
}
