"""Ensembles that improve a base regressor round by round. They are scikit-learn estimators, and know no images."""

from orthoscribe.leverage.reslev import ResLev
from orthoscribe.leverage.squarelev import SquareLevR
from orthoscribe.leverage.valuelev import ValueLev

__all__ = ["ResLev", "SquareLevR", "ValueLev"]
