"""Times the jobs and some calls of `ptxbench -calls` in eager PyTorch, and prints them in the same columns.

    python3 scripts/pytorch_calls.py bcsstk13.mtx > pytorch.tsv

The file is the symmetric matrix of job-cg, as `ptxbench -matrix` takes it. All is float64 but job-mmse, which is complex64.
"""

import functools
import math
import pathlib
import statistics
import sys
import time

import scipy.io
import torch

torch.set_default_dtype(torch.float64)
la = torch.linalg
randn, rand, eye = (functools.partial(make, device="cuda") for make in (torch.randn, torch.rand, torch.eye))


def report(op, shape, call, *operands):
    """Prints the median of the calls that fit in 0.1 s, and of at least three, after one to warm up."""
    times = []
    while len(times) < 4 or sum(times[1:]) < 0.1 and len(times) < 102:
        torch.cuda.synchronize()
        start = time.perf_counter()
        call(*operands)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    print(op, "c64" if op == "job-mmse" else "f64", shape, "", "", f"{1e3 * statistics.median(times[1:]):.4f}", sep="\t", flush=True)


def rbf(x, length):
    return torch.cdist(x, x).square_().mul_(-0.5 / length**2).exp_()


def gp(x, y):
    k = rbf(x, 1.5)
    k.diagonal().add_(0.01)
    factor = la.cholesky(k)
    z = la.solve_triangular(factor, y, upper=False)
    return (-0.5 * z.square().sum() - factor.diagonal().log().sum()).item() - len(x) / 2 * math.log(2 * math.pi)


def kalman(f, h, q, r, x, p, measurements):
    for z in measurements:
        x, p = f @ x, f @ p @ f.mT + q
        hp = h @ p
        gain = la.solve_ex(hp @ h.T + r, hp).result.mT
        x, p = x + gain @ (z - h @ x), p - gain @ hp
    return x, p


def mmse(h, y):
    gram = h.mH @ h
    gram.diagonal(dim1=1, dim2=2).add_(0.1)
    return la.solve(gram, h.mH @ y)


def spectral(x):
    k = rbf(x, 1)
    scale = k.sum(1).rsqrt()
    return la.eigh(k.mul_(scale).mul_(scale[:, None]))


def cg(a, diagonal):
    b = a @ torch.ones_like(diagonal)
    x, r, p, rho, goal = torch.zeros_like(b), b.clone(), torch.zeros_like(b), 1, 1e-8 * la.norm(b).item()
    while la.norm(r).item() > goal:
        for _ in range(10):  # between waits for the device
            z = r / diagonal
            rho, old = r @ z, rho
            p = z + rho / old * p
            q = a @ p
            alpha = rho / (p @ q)
            x.addcmul_(alpha, p)
            r.addcmul_(alpha, q, value=-1)
    return x


def kronsolve(factors, x):
    for a in factors:
        x = la.solve(a, x.reshape(len(a), -1)).T
    return x.reshape(-1)


def cpals(tensor, start):
    """Each MTTKRP is one pass over the tensor, by the Khatri-Rao product of the two modes on the other side."""
    factors, side = list(start), len(tensor)
    unfolded, grams = tensor.reshape(side**2, -1), [f.T @ f for f in start]
    for mode in list(range(4)) * 20:
        u, v = factors[2:] if mode < 2 else factors[:2]
        half = ((unfolded if mode < 2 else unfolded.T) @ (u[:, None] * v).flatten(0, 1)).unflatten(0, (side, side))
        m = (half * factors[mode - 1][:, None]).sum(0) if mode % 2 else (half * factors[mode + 1]).sum(1)
        normal = functools.reduce(torch.mul, grams[:mode] + grams[mode + 1 :])
        factors[mode] = la.solve_ex(normal, m.T).result.T
        grams[mode] = factors[mode].T @ factors[mode]
    return factors


def jobs(file):
    filters = 100_000
    report("job-gp", "1x8000x8", gp, randn(8000, 8), randn(8000, 1))
    report("job-kalman", "100000x100x6", kalman, 0.9 * eye(6) + 0.02 * randn(filters, 6, 6), randn(3, 6), 0.01 * eye(6), eye(3),
           randn(filters, 6, 1), eye(6).repeat(filters, 1, 1), randn(100, filters, 3, 1))
    report("job-mmse", "100000x16x16", mmse, randn(100_000, 16, 16, dtype=torch.complex64), randn(100_000, 16, 1, dtype=torch.complex64))
    report("job-spectral", "1x4000x3", spectral, randn(4000, 3))
    report("job-kronsolve", "4x64x1", kronsolve, randn(4, 64, 64), randn(64**4))
    report("job-cpals", "4x64x16", cpals, randn(64, 64, 64, 64), randn(4, 64, 16))
    a = torch.tensor(scipy.io.mmread(file, spmatrix=False).toarray(), device="cuda")
    report("job-cg", file.stem, cg, a.to_sparse_csr(), a.diagonal().clone())


def calls():
    for batch, n in (1_000_000, 4), (10_000, 32), (1, 64), (1, 2048):
        shape, a, b = f"{batch}x{n}x{n}", randn(batch, n, n).squeeze(0), randn(batch, n, 1).squeeze(0)
        definite = a @ a.mT + n * eye(n)
        report("solve", shape, la.solve, a, b)
        report("solve-triangular", shape, functools.partial(la.solve_triangular, upper=False), definite, b)
        report("inv", shape, la.inv, a)
        report("det", shape, lambda a: la.det(a).cpu(), a)
        report("cholesky", shape, la.cholesky, definite)
        report("matmul", shape, torch.matmul, a, definite)
        report("lstsq", shape, la.lstsq, a, b)
        if n in (32, 64):
            report("svd", shape, la.svd, a)
        if n > 4:
            report("eigh", shape, la.eigh, definite)
        if batch == 1:
            report("qr", shape, la.qr, a)
    for size in (1_000_000, 4, 4), (1, 8192, 4096):
        shape, a, b = "x".join(map(str, size)), rand(size), rand(size)
        report("add", shape, torch.add, a, b)
        report("sum", shape, lambda a: a.sum((1, 2)), a)
        report("mean-columns", shape, lambda a: a.mean(1), a)
        report("argmax", shape, lambda a: a.flatten(1).argmax(1), a)
        report("norm", shape, lambda a: la.matrix_norm(a).cpu(), a)
    report("exp", shape, torch.exp, a)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("op", "dtype", "shape", "launches", "kernels_ms", "call_ms", sep="\t")
    jobs(pathlib.Path(sys.argv[1]))
    calls()
