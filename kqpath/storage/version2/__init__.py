"""Prediction from the default models in files of format version 2."""

from .model import Version2Model

__all__ = ["Version2Model"]
