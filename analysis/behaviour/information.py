"""Measures of what a message says."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2, vq

SHUFFLES = 200
CLUSTER_SAMPLE = 5000


class Information(NamedTuple):
    """Mutual information, beside what the same data give once their pairing is destroyed."""

    bits: float
    shuffled_bits: float
    shuffled_p95_bits: float
    subject_bits: float  # the subject's entropy, which no signal can exceed


def mutual_information(first: np.ndarray, second: np.ndarray) -> float:
    """The plug-in estimate in bits, for two arrays of small whole-number labels."""
    if not len(first):
        return 0.0
    columns = second.max() + 1
    cells = np.bincount(first * columns + second, minlength=(first.max() + 1) * columns)
    joint = cells.reshape(-1, columns)  # whole counts, so that a constant signal gives exactly 0
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    seen = joint > 0
    return max(0.0, float((joint[seen] * np.log2(len(first) * joint[seen] / independent[seen])).sum() / len(first)))


def information(signal: np.ndarray, subject: np.ndarray, tracks: np.ndarray, rng: np.random.Generator) -> Information:
    """What `signal` says about `subject`. The estimate is biased upwards, and the shuffles show by how much.

    `tracks` numbers each agent's episode, in rising order. A shuffle reorders whole tracks: neighbouring steps are
    alike, and dealing them out one by one would understate what chance alone can give.
    """
    signal, subject = labels(signal), labels(subject)
    _, starts, lengths = np.unique(tracks, return_index=True, return_counts=True)
    shuffled = []
    for _ in range(SHUFFLES):
        order = rng.permutation(len(starts))
        shifts = np.repeat(starts[order] - (lengths[order].cumsum() - lengths[order]), lengths[order])
        shuffled.append(mutual_information(signal[np.arange(len(signal)) + shifts], subject))
    bits, most = mutual_information(signal, subject), mutual_information(subject, subject)
    return Information(bits, float(np.mean(shuffled)), float(np.quantile(shuffled, 0.95)), most)


def labels(values: np.ndarray) -> np.ndarray:
    """Number the distinct values from 0."""
    return np.unique(values, return_inverse=True)[1]


def clusters(vectors: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Label each row with one of at most `count` k-means clusters, which are fitted to a sample of the rows."""
    vectors = vectors.astype(float)
    sample = vectors[rng.permutation(len(vectors))[:CLUSTER_SAMPLE]]
    if len(centres := np.unique(sample, axis=0)) > count:
        with warnings.catch_warnings(action="ignore"):  # a cluster that ends up empty does no harm
            centres = kmeans2(sample, count, iter=20, minit="++", seed=rng)[0]
    return vq(vectors, centres)[0]


def cosine_similarities(vectors: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The mean cosine between two different vectors, one from each group: [count, count], NaN without such a pair."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    units = np.divide(vectors, lengths, out=np.zeros(vectors.shape), where=lengths > 0)
    members = np.eye(count)[groups]
    sums, sizes = members.T @ units, members.sum(axis=0)
    totals = sums @ sums.T - np.diag(members.T @ (units**2).sum(axis=1))
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    return np.divide(totals, pairs, out=np.full(pairs.shape, np.nan), where=pairs > 0)
