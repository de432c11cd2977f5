"""The drop-in BLAS library, through the programs that would use it."""
