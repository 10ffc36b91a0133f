"""Two-dimensional maps of patients: PCA with its loadings, and t-SNE for display only."""

import numpy as np

from cupula.errors import FitError
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.plans import Seed
from cupula.learn.svm import features_of
from cupula.models.predictor import Matrix, as_matrix
from cupula.models.svm import standardise
from cupula.records import Floats, Record

LOADINGS_SHOWN = 4


class Loading(Record, frozen=True):
    question: str
    level: str | None
    value: float


class Axis(Record, frozen=True):
    variance_share: float
    loadings: tuple[Loading, ...]
    """The largest, whatever their sign."""


class Cloud(Record, frozen=True):
    """Where one diagnosis's patients lie."""

    centre: tuple[float, ...]
    covariance: Matrix


class PatientMap(Record, frozen=True):
    axes: tuple[Axis, ...]
    clouds: dict[str, Cloud]


def pca_map(dataset: Dataset) -> tuple[PatientMap, Floats] | None:
    """The map and each row's point. None if the answers do not span two dimensions."""
    try:
        features = features_of(dataset.sheet)
    except FitError:
        return None
    if len(features) < 2 or len(dataset) < 4:
        return None
    inputs = standardise(features, dataset.sheet)
    inputs = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)  # the features' own are rounded
    variances, directions = np.linalg.eigh(inputs.T @ inputs)
    shares, components = variances[:-3:-1] / variances.sum(), directions.T[:-3:-1]
    axes = []
    for share, component in zip(shares, components, strict=True):
        largest = np.argsort(-np.abs(component), kind="stable")[:LOADINGS_SHOWN]
        component *= np.sign(component[largest[0]])
        loadings = (
            Loading(features[i].question, features[i].level, float(component[i])) for i in largest
        )
        axes.append(Axis(float(share), tuple(loadings)))
    points, clouds = inputs @ components.T, {}
    for label in np.unique(dataset.labels):
        own = points[dataset.labels == label]
        centre, covariance = own.mean(axis=0).round(2), np.cov(own.T).round(2)
        clouds[dataset.classes[label]] = Cloud(tuple(centre.tolist()), as_matrix(covariance))
    return PatientMap(tuple(axes), clouds), points


def tsne_points(dataset: Dataset, seed: Seed) -> Floats:
    from sklearn.manifold import TSNE  # it takes a second to load, and nothing else needs it

    inputs = standardise(features_of(dataset.sheet), dataset.sheet)
    tsne = TSNE(
        perplexity=min(30, (len(dataset) - 1) / 4),
        init="random",
        max_iter=500,
        random_state=int(seed.generate_state(1)[0]),
    )
    return np.asarray(tsne.fit_transform(inputs), float)
