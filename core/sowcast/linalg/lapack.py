"""SciPy's BLAS and LAPACK, called in place on parts of matrices and without the GIL.

The wrappers of `scipy.linalg` copy any part of a matrix and hold the GIL, which would double the
memory of a large fit, and keep folds from running in parallel.

Every matrix here has contiguous columns (Fortran order). Of a symmetric or triangular one, only the
lower triangle is read and written. All are float64, or else all of one call are float32.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cython_blas, cython_lapack

from sowcast.arrays import Floats

LARGEST_EIGH = 32_000
"""Beyond this size, the workspace of the eigensolver overflows LAPACK's 32-bit integers."""


def cholesky(matrix: Floats) -> float:
    """Turn A into the L of A = LL', and return log det A. Raises `numpy.linalg.LinAlgError`."""
    _lapack("dpotrf", "L", len(matrix), matrix)
    return float(2 * np.log(matrix.diagonal()).sum())


def cholesky_solve(factor: Floats, columns: Floats) -> None:
    """Turn each column x into (LL')⁻¹x."""
    _lapack("dpotrs", "L", *columns.shape, factor, columns)


def cholesky_inverse(factor: Floats) -> None:
    """Turn L into (LL')⁻¹."""
    _lapack("dpotri", "L", len(factor), factor)


def triangular_inverse(factor: Floats) -> Floats:
    """Turn L into L⁻¹, and return it with zeros above the diagonal."""
    _lapack("dtrtri", "L", "N", len(factor), factor)
    return np.tril(factor)


def root(matrix: Floats) -> Floats:
    """Rank × size rows U with U'U = A, for a positive semidefinite A, which is used up."""
    size, info = len(matrix), np.zeros(1, np.intc)
    pivots, rank = np.empty(size, np.intc), np.zeros(1, np.intc)
    _call("dpstrf", "L", size, matrix, pivots, rank, -1.0, np.empty(2 * size), info)
    return np.tril(matrix[:, : rank[0]])[np.argsort(pivots)].T


def solve_rows(factor: Floats, rows: Floats) -> None:
    """Turn each row x into L⁻¹x. Matrix products do most of it, faster than ``dtrsm`` alone."""
    for start in range(0, len(factor), 1000):
        run = slice(start, start + 1000)
        solved, part = rows[:, :start], rows[:, run]
        add_product(part, -1.0, solved, factor[run, :start].T)
        _call("dtrsm", "R", "L", "T", "N", *part.shape, 1.0, factor[run, run], part)


def eigh(matrix: Floats) -> Floats:
    """Turn a symmetric matrix into its eigenvectors, and return the ascending eigenvalues."""
    size = len(matrix)
    values = np.empty(size)
    work, integers = np.empty(1 + 70 * size + 2 * size**2), np.empty(3 + 5 * size, np.intc)
    _lapack("dsyevd", "V", "L", size, matrix, values, work, len(work), integers, len(integers))
    return values


def add_product(matrix: Floats, weight: float, left: Floats, right: Floats) -> None:
    """Add weight × AB to a matrix, for A and B in either order."""
    ways, stored = zip(*map(_by_columns, (left, right)), strict=True)
    _call("dgemm", *ways, *matrix.shape, len(right), float(weight), *stored, 1.0, matrix)


def times_upper(matrix: Floats, triangle: Floats) -> None:
    """Turn A into AU, for an upper triangle U."""
    _call("dtrmm", "R", "U", "N", "N", *matrix.shape, 1.0, triangle, matrix)


def add_gram(matrix: Floats, weight: float, rows: Floats) -> None:
    """Add weight × X'X to a symmetric matrix, for X in either order."""
    way, stored = _by_columns(rows.T)
    _call("dsyrk", "L", way, len(matrix), len(rows), float(weight), stored, 1.0, matrix)


def subtract_outer(matrix: Floats, left: Floats, right: Floats) -> None:
    """Take AB' + BA' from a symmetric matrix."""
    pair = np.asfortranarray(left), np.asfortranarray(right)
    _call("dsyr2k", "L", "N", *left.shape, -1.0, *pair, 1.0, matrix)


def symmetric_times(matrix: Floats, columns: Floats) -> Floats:
    """A symmetric matrix times some columns."""
    columns, product = np.asfortranarray(columns), np.empty_like(columns, order="F")
    _call("dsymm", "L", "L", *columns.shape, 1.0, matrix, columns, 0.0, product)
    return product


def householder(panel: Floats, triangle: Floats) -> None:
    """QR: the panel becomes R over the reflectors V, and ``triangle`` the T of Q = I − VTV'."""
    count = min(panel.shape)
    work = np.empty(count * panel.shape[1], panel.dtype)
    _lapack("dgeqrt", *panel.shape, count, panel, triangle, work)


def reflect(reflectors: Floats, triangles: Floats, columns: Floats) -> None:
    """Turn each column x into Q'x, for `householder` panels that lie side by side."""
    block = min(len(triangles), len(reflectors))
    sizes = *columns.shape, len(reflectors), block
    work = np.empty(block * columns.shape[1], columns.dtype)
    _lapack("dgemqrt", "L", "T", *sizes, reflectors, triangles, columns, work)


def band_cholesky(diagonals: Floats) -> None:
    """`cholesky` of a band matrix, whose row k holds the k-th diagonal below the main one."""
    _lapack("dpbtrf", "L", diagonals.shape[1], len(diagonals) - 1, diagonals)


def band_solve(diagonals: Floats, columns: Floats) -> None:
    """Turn each column x into L⁻¹x, for the L of `band_cholesky`."""
    sizes = len(columns), len(diagonals) - 1, columns.shape[1]
    _lapack("dtbtrs", "L", "N", "N", *sizes, diagonals, columns)


def mirror(matrix: Floats) -> Floats:
    """Copy a square matrix's lower triangle over its upper one, and return it."""
    for start in range(0, len(matrix), 128):
        run, after = slice(start, start + 128), slice(start + 128, None)
        matrix[run, run] = np.tril(matrix[run, run]) + np.tril(matrix[run, run], -1).T
        matrix[run, after] = matrix[after, run].T
    return matrix


def _by_columns(matrix: Floats) -> tuple[str, Floats]:
    """Whether BLAS is to transpose, and what it is given."""
    return ("N", matrix) if matrix.strides[0] == matrix.itemsize else ("T", matrix.T)


def _lapack(name: str, *arguments: str | float | NDArray[Any]) -> None:
    info = np.zeros(1, np.intc)
    _call(name, *arguments, info)
    if info[0]:
        raise np.linalg.LinAlgError(f"{name} failed with code {info[0]}.")


def _call(name: str, *arguments: str | float | NDArray[Any]) -> None:
    """A matrix stands for itself and its leading dimension."""
    pointers: list[object] = []
    single = any(getattr(argument, "dtype", None) == np.float32 for argument in arguments)
    real = ctypes.c_float if single else ctypes.c_double
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            strided = (
                len(argument) > 1 and argument.size and argument.strides[0] != argument.itemsize
            )
            if strided or argument.dtype not in (np.dtype(real), np.intc):
                raise ValueError("LAPACK needs contiguous columns of one precision.")
            pointers.append(ctypes.c_void_p(argument.ctypes.data))
            if argument.ndim == 2:
                leading = max(argument.strides[1] // argument.itemsize, len(argument), 1)
                pointers.append(ctypes.byref(ctypes.c_int(leading)))
        elif isinstance(argument, str):
            pointers.append(argument.encode())
        elif isinstance(argument, float):
            pointers.append(ctypes.byref(real(argument)))
        else:
            pointers.append(ctypes.byref(ctypes.c_int(argument)))
    _routine(f"s{name[1:]}" if single else name)(*pointers)


@cache
def _routine(name: str) -> Callable[..., None]:
    capsule = (vars(cython_blas)["__pyx_capi__"] | vars(cython_lapack)["__pyx_capi__"])[name]
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    address = address_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)
    return ctypes.CFUNCTYPE(None)(address)
