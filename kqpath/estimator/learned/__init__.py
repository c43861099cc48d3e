"""The default model: additive and joint terms with learned variances, finished by exact paths.

`fitting` runs the stages in order, and `model.whole` is what they return. The folders are layers.
"""
