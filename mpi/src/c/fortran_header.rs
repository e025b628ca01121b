//! Writes `mpif.h` and the source of the `mpi` module from the declarations, as tests that fail when they differ.

use super::header::{self, Argument, Constant, Function};
use crate::abi;
use crate::attribute::predefined;

const NOTICE: &str = "! Generated from mpi/src by `UPDATE_EXPECT=1 cargo test -p weft-mpi --lib`.";

/// The arguments that are `LOGICAL`, which C does not tell from integers.
const LOGICALS: &[&str] = &["commute", "flag", "high", "periods", "remain_dims", "reorder", "weighted"];

/// What is not a plain constant. Every line is valid in both fixed and free form.
const FIXED: &str = "      INTEGER MPI_STATUS_SIZE, MPI_SOURCE, MPI_TAG, MPI_ERROR
      PARAMETER (MPI_STATUS_SIZE=5)
      PARAMETER (MPI_SOURCE=3, MPI_TAG=4, MPI_ERROR=5)
      INTEGER MPI_INTEGER_KIND, MPI_ADDRESS_KIND
      PARAMETER (MPI_INTEGER_KIND=4, MPI_ADDRESS_KIND=8)
      INTEGER MPI_COUNT_KIND, MPI_OFFSET_KIND
      PARAMETER (MPI_COUNT_KIND=8, MPI_OFFSET_KIND=8)
      INTEGER MPI_FILE_NULL
      PARAMETER (MPI_FILE_NULL=0)
      LOGICAL MPI_SUBARRAYS_SUPPORTED, MPI_ASYNC_PROTECTS_NONBLOCKING
      PARAMETER (MPI_SUBARRAYS_SUPPORTED=.FALSE.)
      PARAMETER (MPI_ASYNC_PROTECTS_NONBLOCKING=.FALSE.)

      EXTERNAL MPI_DUP_FN, MPI_NULL_COPY_FN, MPI_NULL_DELETE_FN
      EXTERNAL MPI_COMM_DUP_FN, MPI_TYPE_DUP_FN, MPI_WIN_DUP_FN
      EXTERNAL MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN
      EXTERNAL MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN
      EXTERNAL MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN
      EXTERNAL MPI_CONVERSION_FN_NULL

      INTEGER MPI_BOTTOM, MPI_IN_PLACE, MPI_STATUS_IGNORE(5)
      INTEGER MPI_STATUSES_IGNORE(5,1), MPI_ERRCODES_IGNORE(1)
      CHARACTER MPI_ARGVS_NULL(1,1), MPI_ARGV_NULL(1)
      INTEGER MPI_UNWEIGHTED(1), MPI_WEIGHTS_EMPTY(1)
      COMMON /MPIPRIV1/ MPI_BOTTOM, MPI_IN_PLACE, MPI_STATUS_IGNORE
      COMMON /MPIPRIV2/ MPI_STATUSES_IGNORE, MPI_ERRCODES_IGNORE
      COMMON /MPIPRIVC/ MPI_ARGVS_NULL, MPI_ARGV_NULL
      COMMON /MPIFCMB5/ MPI_UNWEIGHTED
      COMMON /MPIFCMB9/ MPI_WEIGHTS_EMPTY
      SAVE /MPIPRIV1/, /MPIPRIV2/, /MPIPRIVC/, /MPIFCMB5/, /MPIFCMB9/
";

fn parameter(Constant { name, value, handle }: Constant) -> Option<String> {
    let (kind, value) = match name.as_str() {
        _ if name.starts_with("MPI_F_") => return None,
        "MPI_DISPLACEMENT_CURRENT" => ("(KIND=8)", value),
        // A string needs no room for a terminator.
        _ if name.starts_with("MPI_MAX_") => ("", value - 1),
        _ if handle.is_none() && predefined::key(value).is_some() => ("", value + 1),
        _ => ("", value),
    };
    Some(format!("      INTEGER{kind} {name}\n      PARAMETER ({name}={value})\n"))
}

fn functions() -> impl Iterator<Item = Function> {
    header::sections().into_iter().flat_map(|(_, functions)| functions)
}

/// Those that return a code are subroutines in Fortran.
fn external_function(function: Function) -> Option<String> {
    let value = function.value.filter(|value| value != "int" && function.fortran.is_some())?;
    let kind = if value == "double" { "DOUBLE PRECISION" } else { "INTEGER(KIND=8)" };
    let names = format!("MPI_{0}, PMPI_{0}", function.name.to_uppercase());
    Some(format!("      {kind} {names}\n      EXTERNAL {names}\n"))
}

#[test]
fn mpif_h_matches_the_declarations() {
    let constants: String =
        header::constants().into_iter().flat_map(|(_, all)| all).filter_map(parameter).collect();
    let functions: String = functions().filter_map(external_function).collect();
    let title = "! Weft's MPI interface for Fortran, binary compatible with MPICH's.";
    let text = format!("{title}\n{NOTICE}\n\n{constants}\n{functions}\n{FIXED}");
    expect_test::expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/include/mpif.h")].assert_eq(&text);
}

/// The type and attributes of a dummy argument, or `None` if it can be of any type and rank.
fn dummy_type(Argument { name, spelling, single }: &Argument, unchecked: bool) -> Option<String> {
    let (base, pointers) =
        (spelling.trim_start_matches("const ").trim_end_matches([' ', '*']), spelling.matches('*').count());
    let kind = match base {
        "void" => return None,
        _ if pointers > 0 && unchecked && base != "char" && !base.contains("_function") => return None,
        _ if base.contains("_function") => return Some("external".into()),
        "char" => "character(*)",
        "MPI_Aint" | "MPI_Count" | "MPI_Offset" => "integer(8)",
        _ if LOGICALS.contains(&name.as_str()) => "logical",
        _ => "integer",
    };
    let array = if base == "char" { pointers > 1 } else { pointers > 0 && !single };
    Some(if array { format!("{kind}, dimension(*)") } else { kind.into() })
}

fn interface(function: &Function) -> Option<String> {
    let arguments = function.fortran.as_ref().filter(|_| function.value.is_none())?;
    // Unsupported calls do not say which of their pointers are to arrays.
    let unchecked = function.name.starts_with("File_");
    let (mut groups, mut any): (Vec<(String, Vec<&str>)>, Vec<&str>) = Default::default();
    for argument in arguments {
        let name = argument.name.as_str();
        let kind = dummy_type(argument, unchecked).unwrap_or_else(|| {
            any.push(name);
            "type(*), dimension(*)".into()
        });
        match groups.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, names)) => names.push(name),
            None => groups.push((kind, vec![name])),
        }
    }
    let names: Vec<&str> =
        arguments.iter().map(|argument| argument.name.as_str()).chain(["ierror"]).collect();
    let mut text = format!("    subroutine MPI_{}({})\n", function.name, listed(&names));
    for compiler in ["GCC", "DEC"].into_iter().filter(|_| !any.is_empty()) {
        text += &format!("      !{compiler}$ ATTRIBUTES NO_ARG_CHECK :: {}\n", any.join(", "));
    }
    for (kind, names) in groups {
        text += &format!("      {kind} :: {}\n", listed(&names));
    }
    Some(text + "      integer, intent(out) :: ierror\n    end subroutine\n")
}

/// Fortran's lines hold 132 characters.
fn listed(names: &[&str]) -> String {
    let fits = |count: &usize| names.chunks(*count).all(|line| line.join(", ").len() <= 80);
    let count = (1..=names.len()).rev().find(fits).unwrap_or(1);
    names.chunks(count).map(|line| line.join(", ")).collect::<Vec<_>>().join(", &\n        ")
}

#[test]
fn the_module_matches_the_declarations() {
    let (mut interfaces, mut twins) = (String::new(), String::new());
    for function in functions() {
        if let Some(interface) = interface(&function) {
            interfaces += &interface;
            twins += &format!("  procedure(MPI_{0}) :: PMPI_{0}\n", function.name);
        }
    }
    let text = format!(
        "! Weft's `mpi` module, for MPI {}.{}. It holds no code, and `mpif90` compiles it when it is first needed.
{NOTICE}
module mpi
  implicit none
  include 'mpif.h'

  interface
    subroutine MPI_Sizeof(x, size, ierror) bind(c, name='weft_fortran_sizeof')
      use, intrinsic :: iso_c_binding, only: c_int
      type(*), dimension(..) :: x
      integer(c_int), intent(out) :: size, ierror
    end subroutine
{interfaces}  end interface

{twins}end module
",
        abi::VERSION,
        abi::SUBVERSION
    );
    expect_test::expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/include/mpi.f90")].assert_eq(&text);
}
