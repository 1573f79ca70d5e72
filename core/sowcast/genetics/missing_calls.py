"""How much of a line its missing calls hide."""

import numpy as np

from sowcast.arrays import Floats
from sowcast.data.genotypes import Genotypes
from sowcast.genetics.dosages import Dosages


def missing_fractions(genotypes: Genotypes, variances: Floats) -> Floats:
    """Each line's share of the markers' ``variances`` that its missing calls hide."""
    hidden = Dosages(genotypes, np.zeros(len(variances))).missing_sums(variances / variances.sum())
    return hidden.round(5).clip(0, 1)
