//! Weft's MPI runtime, binary compatible with MPICH and Intel MPI.
