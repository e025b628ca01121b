//! Writes `include/mpi.h` from the declarations, as a test that fails when the two differ.

use std::ffi::{c_char, c_int, c_void};

use super::fortran::Characters;
use super::parameter::Parameter;
use super::unsupported::{CALLBACKS, Callback, File, Offset};
use super::{
    attribute, collective, communicator, completion, conversion, datatype, dynamic, environment, errors,
    group, info, legacy, pack, point_to_point, send_modes, topology, unsupported, window, window_access,
};
use crate::attribute::{CopyFunction, DeleteFunction};
use crate::errhandler::HandlerFunction;
use crate::error::Class;
use crate::generalized::{CancelFunction, FreeFunction, QueryFunction};
use crate::handle::{self, CommHandle, DatatypeHandle, Handle, WinHandle};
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
    // No argument at all.
    () => "",
    [c_int; 3] => "int[3]",
    File => "MPI_File",
    Offset => "MPI_Offset",
    Option<HandlerFunction<CommHandle>> => "MPI_Comm_errhandler_function *",
    Option<HandlerFunction<WinHandle>> => "MPI_Win_errhandler_function *",
    Option<CopyFunction<CommHandle>> => "MPI_Comm_copy_attr_function *",
    Option<DeleteFunction<CommHandle>> => "MPI_Comm_delete_attr_function *",
    Option<CopyFunction<DatatypeHandle>> => "MPI_Type_copy_attr_function *",
    Option<DeleteFunction<DatatypeHandle>> => "MPI_Type_delete_attr_function *",
    Option<CopyFunction<WinHandle>> => "MPI_Win_copy_attr_function *",
    Option<DeleteFunction<WinHandle>> => "MPI_Win_delete_attr_function *",
    Option<op::UserFunction> => "MPI_User_function *",
    Option<op::UserFunction<i64>> => "MPI_User_function_c *",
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

impl<P: Spelled> Spelled for Characters<P> {
    fn spelling() -> String {
        P::spelling()
    }
}

impl<const KIND: usize> Spelled for Callback<KIND> {
    fn spelling() -> String {
        format!("{} *", CALLBACKS[KIND])
    }
}

/// A value that a constant can have.
pub trait Literal {
    /// Its bits, and its C type if it is a handle.
    fn literal(self) -> (c_int, Option<String>);
}

impl Literal for c_int {
    fn literal(self) -> (c_int, Option<String>) {
        (self, None)
    }
}

impl<H: Handle + Spelled> Literal for H {
    fn literal(self) -> (c_int, Option<String>) {
        (self.bits() as c_int, Some(H::spelling()))
    }
}

pub struct Constant {
    pub name: String,
    pub value: c_int,
    pub handle: Option<String>,
}

pub fn define(name: &str, value: impl Literal) -> Constant {
    let (value, handle) = value.literal();
    Constant { name: format!("MPI_{name}"), value, handle }
}

fn definition(Constant { name, value, handle }: Constant) -> String {
    match handle {
        Some(handle) => format!("#define {name} (({handle}){value:#010x})"),
        None if value < 0 => format!("#define {name} ({value})"),
        None => format!("#define {name} {value}"),
    }
}

#[derive(Clone)]
pub struct Argument {
    pub name: String,
    /// Its type in C.
    pub spelling: String,
    pub single: bool,
}

impl Argument {
    pub fn of<B, P: Parameter<B, Raw: Spelled>>(name: &str) -> Self {
        Self { single: P::SINGLE, ..Self::plain::<P::Raw>(name) }
    }

    pub fn plain<T: Spelled>(name: &str) -> Self {
        Self { name: name.trim_start_matches('_').into(), spelling: T::spelling(), single: false }
    }

    fn declaration(&self) -> String {
        match self.spelling.as_str() {
            "int[3] *" => format!("int {}[][3]", self.name),
            spelling => joined(spelling, &self.name),
        }
    }
}

/// A function's arguments in each binding that it has.
pub struct Function {
    pub name: &'static str,
    /// The C type that it returns, unless that is an error code.
    pub value: Option<String>,
    c: Vec<Argument>,
    large: Option<Vec<Argument>>,
    pub fortran: Option<Vec<Argument>>,
}

impl Function {
    pub fn new(
        name: &'static str,
        c: Vec<Argument>,
        large: Option<Vec<Argument>>,
        fortran: Option<Vec<Argument>>,
    ) -> Self {
        let passed = |all: Vec<Argument>| all.into_iter().filter(|one| !one.spelling.is_empty()).collect();
        Self { name, value: None, c: passed(c), large: large.map(passed), fortran: fortran.map(passed) }
    }

    pub fn returning<T: Spelled>(name: &'static str, arguments: Vec<Argument>, in_fortran: bool) -> Self {
        let fortran = in_fortran.then(|| arguments.clone());
        Self { value: Some(T::spelling()), ..Self::new(name, arguments, None, fortran) }
    }

    fn prototypes(self) -> Vec<String> {
        let Self { name, value, c, large, .. } = self;
        let value = value.unwrap_or("int".into());
        let mut lines = Vec::new();
        for (suffix, arguments) in [("", c)].into_iter().chain(large.map(|large| ("_c", large))) {
            let mut list: Vec<_> = arguments.iter().map(Argument::declaration).collect();
            list.extend((name == "Pcontrol").then(|| "...".into()));
            let list = if list.is_empty() { "void".into() } else { list.join(", ") };
            lines.extend(["MPI", "PMPI"].map(|prefix| format!("{value} {prefix}_{name}{suffix}({list});")));
        }
        lines
    }
}

fn declare<T: Spelled>(name: &str) -> String {
    joined(&T::spelling(), name)
}

fn joined(spelling: &str, name: &str) -> String {
    let gap = if spelling.ends_with('*') { "" } else { " " };
    format!("{spelling}{gap}{name}")
}

fn types() -> Vec<String> {
    let handles = handle::C_TYPES.iter().map(|name| format!("typedef int {name};"));
    let numbers = [
        "typedef struct weft_file *MPI_File;",
        "typedef long MPI_Aint;",
        "typedef long long MPI_Count;",
        "typedef long long MPI_Offset;",
        "typedef int MPI_Fint;",
    ];
    let fields: String = Status::C_FIELDS.iter().map(|name| format!("    int {name};\n")).collect();
    let status = format!("\ntypedef struct MPI_Status {{\n{fields}}} MPI_Status;");
    let functions = [
        "\ntypedef void MPI_Comm_errhandler_function(MPI_Comm *, int *, ...);",
        "typedef void MPI_Win_errhandler_function(MPI_Win *, int *, ...);",
        "typedef void MPI_File_errhandler_function(MPI_File *, int *, ...);",
        "typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn, MPI_Handler_function;",
        "typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;",
        "typedef MPI_File_errhandler_function MPI_File_errhandler_fn;",
        "typedef int MPI_Comm_copy_attr_function(MPI_Comm, int, void *, void *, void *, int *);",
        "typedef int MPI_Comm_delete_attr_function(MPI_Comm, int, void *, void *);",
        "typedef int MPI_Type_copy_attr_function(MPI_Datatype, int, void *, void *, void *, int *);",
        "typedef int MPI_Type_delete_attr_function(MPI_Datatype, int, void *, void *);",
        "typedef int MPI_Win_copy_attr_function(MPI_Win, int, void *, void *, void *, int *);",
        "typedef int MPI_Win_delete_attr_function(MPI_Win, int, void *, void *);",
        "typedef MPI_Comm_copy_attr_function MPI_Copy_function;",
        "typedef MPI_Comm_delete_attr_function MPI_Delete_function;",
        "typedef int MPI_Datarep_conversion_function(void *, MPI_Datatype, int, void *, MPI_Offset, void *);",
        "typedef int MPI_Datarep_extent_function(MPI_Datatype, MPI_Aint *, void *);",
        "typedef void MPI_User_function(void *, void *, int *, MPI_Datatype *);",
        "typedef void MPI_User_function_c(void *, void *, MPI_Count *, MPI_Datatype *);",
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
        "#define MPI_BOTTOM ((void *)0)".to_owned(),
        "#define MPI_FILE_NULL ((MPI_File)0)".to_owned(),
        "extern int *const MPI_UNWEIGHTED, *const MPI_WEIGHTS_EMPTY;".to_owned(),
        "extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;".to_owned(),
    ]
}

fn callbacks() -> Vec<String> {
    let mut lines = vec![
        "MPI_Copy_function MPIR_Dup_fn;".to_owned(),
        "#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function *)0)".to_owned(),
    ];
    // Every kind of handle is an `int`, so the types for communicators do for all.
    for prefix in ["MPI", "MPI_COMM", "MPI_TYPE", "MPI_WIN"] {
        lines.push(format!("#define {prefix}_DUP_FN MPIR_Dup_fn"));
        lines.push(format!("#define {prefix}_NULL_COPY_FN ((MPI_Copy_function *)0)"));
        lines.push(format!("#define {prefix}_NULL_DELETE_FN ((MPI_Delete_function *)0)"));
    }
    lines
}

pub fn constants() -> Vec<(&'static str, Vec<Constant>)> {
    let class = |&class: &Class| Constant { name: class.name().into(), value: class as c_int, handle: None };
    vec![
        ("Constants", abi::definitions()),
        ("Predefined datatypes", crate::datatype::predefined::definitions()),
        ("Predefined operations", op::definitions()),
        ("Error classes", Class::ALL.iter().map(class).collect()),
    ]
}

pub fn sections() -> Vec<(&'static str, Vec<Function>)> {
    vec![
        ("Environment", environment::prototypes()),
        ("Errors", errors::prototypes()),
        ("Info objects", info::prototypes()),
        ("Attributes", attribute::prototypes()),
        ("Groups", group::prototypes()),
        ("Communicators", communicator::prototypes()),
        ("Topologies", topology::prototypes()),
        ("Dynamic processes", dynamic::prototypes()),
        ("Datatypes", datatype::prototypes()),
        ("Packing", pack::prototypes()),
        ("Point-to-point", point_to_point::prototypes()),
        ("Other send modes", send_modes::prototypes()),
        ("Completion", completion::prototypes()),
        ("Collectives", collective::prototypes()),
        ("Windows", window::prototypes()),
        ("One-sided access", window_access::prototypes()),
        ("Reductions", super::reduction::prototypes()),
        ("Reduction operations", super::op::prototypes()),
        ("Neighbourhood collectives", super::neighbourhood::prototypes()),
        ("Between C and Fortran", conversion::prototypes()),
        ("Names from MPI-1", legacy::prototypes()),
        ("MPI-IO: each of these returns MPI_ERR_UNSUPPORTED_OPERATION", unsupported::prototypes()),
    ]
}

#[test]
fn the_header_matches_the_declarations() {
    let mut parts = vec![("Types", types()), ("Special addresses", addresses()), ("Callbacks", callbacks())];
    for (title, constants) in constants() {
        parts.push((title, constants.into_iter().map(definition).collect()));
    }
    for (title, functions) in sections() {
        parts.push((title, functions.into_iter().flat_map(Function::prototypes).collect()));
    }
    let parts = parts.into_iter().map(|(title, lines)| format!("/* {title} */\n{}\n", lines.join("\n")));
    let body = parts.collect::<Vec<_>>().join("\n");
    let header = format!(
        r#"/* Weft's MPI interface for C, binary compatible with MPICH and Intel MPI.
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
