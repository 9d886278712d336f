"""The product Bayes factor: the evidence that a hypothesis holds in every one of several studies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfcheck.closed_form.informative.evaluation import Informative
from bfcheck.problems.hypotheses.hypothesis_set import labels_by_meaning
from bfcheck.support.display import exp, from_log
from bfcheck.support.errors import InputError
from bfcheck.support.tables import Parts, Printable, TextTable

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, repr=False)
class Product(Printable):
    """The product Bayes factor, as `product_bayes_factor` returns it.

    Attributes
    ----------
    table : DataFrame
        A row for each hypothesis that all studies tested.
    by_study : DataFrame
        Each study's ln BF.c.
    left_out : tuple of str
    """

    table: pd.DataFrame
    by_study: pd.DataFrame
    #: Hypotheses that some study did not test.
    left_out: tuple[str, ...]
    studies: tuple[Informative, ...]

    @property
    def subject(self) -> dict[str, object]:
        """What was analysed, which a cross-check must share."""
        return {"data": [study.subject for study in self.studies]}

    def to_dataset(self) -> "xr.Dataset":
        """Return the products and each study's share as a dataset over `row` and `study`."""
        dataset = self.table.rename_axis("row").to_xarray().assign_attrs(left_out="; ".join(self.left_out))
        return dataset.assign(log_bf_c=(("row", "study"), self.by_study.to_numpy()), study=list(self.by_study))

    def parts(self) -> Parts:
        rows = [
            [
                f"{label}: {row['hypothesis']}",
                *(from_log(value, 4) for value in (*self.by_study.loc[label], row["log_product"])),
            ]
            for label, row in self.table.iterrows()
        ]
        table = TextTable("Each study's Bayes factor, and their product", ["BF.c", *self.by_study, "product"], rows)
        return [
            "Product Bayes factor, against each complement",
            table,
            *(f"Not tested in every study: {text}" for text in self.left_out),
        ]


def product_bayes_factor(studies: Sequence[Informative] | Mapping[str, Informative]) -> Product:
    """Multiply BF.c over the results of `informative`, matching hypotheses by the values that satisfy them.

    Parameters
    ----------
    studies : list or dict of results of `informative`

    Returns
    -------
    Product
        A row for each hypothesis that every study tested.

    References
    ----------
    Van Lissa, Clapper and Kuiper (2024), A tutorial on aggregating evidence from conceptual replication studies using
    the product Bayes factor.

    Examples
    --------
    >>> import bfcheck as bf
    >>> first = bf.informative(bf.Estimates({"a": 1.0}, [[1.0]], n=30), "a > 0")
    >>> second = bf.informative(bf.Estimates({"a": -1.0}, [[1.0]], n=90), "a = 0; 0 < 2*a")
    >>> float(bf.product_bayes_factor([first, second]).table.loc["H1", "product"].round(6))
    1.0
    """
    named = (
        dict(studies) if isinstance(studies, Mapping) else {f"study {at}": each for at, each in enumerate(studies, 1)}
    )
    results = list(named.values())
    if not results or not all(isinstance(each, Informative) for each in results):
        raise InputError("product_bayes_factor takes a list or a dictionary of results of informative().")
    matches = labels_by_meaning([each.question.set for each in results])
    common = {region: labels for region, labels in matches.items() if len(labels) == len(results)}
    if not common:
        raise InputError("No hypothesis was tested in every study. Give the parameters the same names in each.")
    log_bf, errors = (
        np.array([[results[at].table[column][label] for at, label in labels.items()] for labels in common.values()])
        for column in ("log_bf_c", "rel_error")
    )
    index = [labels[0] for labels in common.values()]
    total = log_bf.sum(axis=1)
    columns = {"hypothesis": [region.text for region in common], "product": exp(total), "log_product": total}
    return Product(
        pd.DataFrame(columns | {"rel_error": errors.sum(axis=1)}, index),
        pd.DataFrame(log_bf, index, list(map(str, named))),
        tuple(region.text for region in matches if region not in common),
        tuple(results),
    )
