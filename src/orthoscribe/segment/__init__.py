"""Segmentation by a learned policy over image operators (MR ADORE). It works on arrays, and in pixels."""

from orthoscribe.segment.operator import Operator, operator
from orthoscribe.segment.operators import OPERATORS
from orthoscribe.segment.tokens import Token

__all__ = ["OPERATORS", "Operator", "Token", "operator"]
